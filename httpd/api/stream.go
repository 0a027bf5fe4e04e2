package api

func (a *API) streamRoutes() []Route { return nil }
