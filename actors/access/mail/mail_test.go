package mail

import (
	"crypto/x509"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/actors/access/mail/mailtest"
)

func senderFor(t *testing.T, url string, roots *x509.CertPool) *Sender {
	var relay Relay
	require.NoError(t, relay.UnmarshalText([]byte(url)))
	require.NotContains(t, fmt.Sprintf("%v %+v", relay, relay), "s3cret")
	sender, err := NewSender(relay, "Pact <pact@example.com>", roots)
	require.NoError(t, err)
	return sender
}

func TestSendsOverTLSWithALoginAndKeepsSecretsOutOfErrors(t *testing.T) {
	for _, scheme := range []string{"smtp", "smtps"} {
		server, roots := mailtest.Start(t, scheme), x509.NewCertPool()
		certificate, err := os.ReadFile(server.CAFile)
		require.NoError(t, err)
		roots.AppendCertsFromPEM(certificate)
		send := func(s *Sender) error { return s.Send("buyer@example.com", "Hello", "A line.\n") }

		require.NoError(t, send(senderFor(t, server.URL, roots)))
		require.Equal(t, []string{"buyer@example.com"}, server.Next().To)

		require.ErrorContains(t, send(senderFor(t, server.URL, nil)), "certificate")
		err = send(senderFor(t, strings.Replace(server.URL, "s3cret", "s3cret2", 1), roots))
		require.ErrorContains(t, err, "535")
		require.NotContains(t, err.Error(), "s3cret")
		server.Refusing.Store(true)
		err = send(senderFor(t, server.URL, roots))
		require.ErrorContains(t, err, "550")
		require.NotContains(t, err.Error(), "buyer")
		require.Empty(t, server.Inbox)
	}
}

func TestOnlyLoopbackMayGoWithoutTLS(t *testing.T) {
	for host, policy := range map[string]string{
		"127.0.0.1": "TLSOpportunistic", "[::1]": "TLSOpportunistic", "localhost": "TLSOpportunistic",
		"mail.example.com": "TLSMandatory", "localhost.example.com": "TLSMandatory", "192.0.2.1": "TLSMandatory",
	} {
		client, err := senderFor(t, "smtp://pact:s3cret@"+host, nil).client() // connects to nothing
		require.NoError(t, err)
		require.Equal(t, policy, client.TLSPolicy(), host)
		require.True(t, strings.HasSuffix(client.ServerAddr(), ":587"))
	}
}
