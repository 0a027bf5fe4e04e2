package api

func (a *API) onboardingRoutes() []Route { return nil }
