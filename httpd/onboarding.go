package httpd

import (
	"fmt"
	"os"

	"pact/engine/access"
	"pact/httpd/api"
	"pact/httpd/onboarding"
)

func (s *Server) prepareOnboarding(handlers *api.API) error {
	path, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find the server's own binary, which /install serves: %w", err)
	}
	binary, err := onboarding.OpenBinary(path)
	if err != nil {
		return fmt.Errorf("read the server's own binary, which /install serves: %w", err)
	}
	s.stops = append(s.stops, binary.Close)
	handlers.Site = onboarding.New(onboarding.Facts{
		URL: s.settings.PublicURL, Version: Version, Rails: s.settings.Rails,
		InviteOnly: s.settings.AccessMode == string(access.Invite), MailsCodes: s.settings.SMTP.IsSet(),
		Evaluator: handlers.Policy.Evaluator, MaxBlobBytes: s.settings.MaxBlobBytes,
	}, binary)
	return nil
}
