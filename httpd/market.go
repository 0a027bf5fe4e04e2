package httpd

import (
	"pact/actors/market"
	"pact/actors/supervise"
	"pact/httpd/api"
)

func (s *Server) startMarket(system *supervise.System, handlers *api.API) error {
	handlers.Market = market.Start(system, handlers.Store, handlers.Pacts, handlers.Policy, handlers.Clock)
	s.onStop(handlers.Market.Stop)
	return nil
}
