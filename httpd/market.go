package httpd

import (
	"pact/actors/supervise"
	"pact/httpd/api"
)

func (s *Server) startMarket(_ *supervise.System, _ *api.API) error { return nil }
