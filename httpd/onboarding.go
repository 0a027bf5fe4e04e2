package httpd

import "pact/httpd/api"

func (s *Server) prepareOnboarding(_ *api.API) error { return nil }
