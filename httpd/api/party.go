package api

func (a *API) partyRoutes() []Route { return nil }
