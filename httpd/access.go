package httpd

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"pact/actors/access"
	"pact/actors/access/mail"
	"pact/actors/supervise"
	rules "pact/engine/access"
	"pact/engine/wire"
	"pact/httpd/api"
	"pact/httpd/limits"
)

func (s *Server) startAccess(system *supervise.System, handlers *api.API) error {
	settings := &s.settings
	sender, err := settings.mailSender()
	if err != nil {
		return err
	}
	mode := rules.Mode(settings.AccessMode)
	if mode == rules.Invite && sender == nil {
		settings.Log.Warn("no codes can be mailed without PACT_SMTP_URL; let parties in with `pact admin allow`")
	}
	handlers.Access = access.Start(system, access.Config{
		Mode: mode, Admin: settings.Admin, Store: handlers.Store, Clock: settings.Clock, Mail: sender, PublicURL: settings.PublicURL,
		CodeSecret: wire.Sum([]byte("access codes " + settings.EvaluatorKey.Seed())),
	})
	s.onStop(handlers.Access.Stop)
	handlers.Limits = limits.New(settings.limits())
	return nil
}

func (s *Settings) limits() limits.Config {
	return limits.Config{
		On: s.RateLimit == "on", AddressRate: s.AddressRate, SignerRate: s.SignerRate,
		MaxBlobBytes: s.MaxBlobBytes, TrustedProxies: s.TrustedProxies, Clock: s.Clock,
	}
}

// mailSender returns nil if there are no mail settings.
func (s *Settings) mailSender() (*mail.Sender, error) {
	if !s.SMTP.IsSet() {
		return nil, nil
	}
	var roots *x509.CertPool
	if s.SMTPCA != "" {
		certificates, err := os.ReadFile(s.SMTPCA)
		if err != nil {
			return nil, fmt.Errorf("PACT_SMTP_CA: %w", err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(certificates) {
			return nil, errors.New("PACT_SMTP_CA must name a file of PEM certificates")
		}
	}
	sender, err := mail.NewSender(s.SMTP, s.MailFrom, roots)
	if err != nil {
		return nil, errors.New("PACT_MAIL_FROM must be an address, such as pact@example.com or Pact <pact@example.com>")
	}
	return sender, nil
}
