package api

func (a *API) marketRoutes() []Route { return nil }
