package api

func (a *API) accessRoutes() []Route { return nil }
