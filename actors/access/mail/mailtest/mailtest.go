// Package mailtest starts a real SMTP server for tests, which demands TLS and a login.
package mailtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// Password has characters that a URL must encode.
const Password = "s3cret/p@ss word"

// Mail is one that the server took.
type Mail struct {
	To     []string // of the envelope
	Header mail.Header
	Body   string
}

// Server is an SMTP server on loopback.
type Server struct {
	URL    string // with the login
	CAFile string
	Inbox  chan Mail
	// Refusing makes it refuse each recipient, and quote it as real servers do.
	Refusing atomic.Bool

	t testing.TB
}

// Start starts a server that stops with the test. Its scheme is smtp, for STARTTLS, or smtps.
func Start(t testing.TB, scheme string) *Server {
	t.Helper()
	s := &Server{CAFile: filepath.Join(t.TempDir(), "ca.pem"), Inbox: make(chan Mail, 1000), t: t}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{server: s}, nil }))
	server.TLSConfig, server.ErrorLog = s.certify(), log.New(io.Discard, "", 0)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	if scheme == "smtps" {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	s.URL = (&url.URL{Scheme: scheme, User: url.UserPassword("pact", Password), Host: listener.Addr().String()}).String()
	go func() { _ = server.Serve(listener) }() // ends with Close
	t.Cleanup(func() { _, _ = server.Close(), listener.Close() })
	return s
}

func (s *Server) certify() *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(s.t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
}

// Next waits for a mail.
func (s *Server) Next() Mail {
	s.t.Helper()
	select {
	case received := <-s.Inbox:
		return received
	case <-time.After(30 * time.Second):
		s.t.Fatal("no mail came")
		return Mail{}
	}
}

type session struct {
	server   *Server
	loggedIn bool
	to       []string
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.loggedIn = user == "pact" && password == Password; !s.loggedIn {
			return &smtp.SMTPError{Code: 535, Message: "wrong password " + password}
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.server.Refusing.Load() {
		return &smtp.SMTPError{Code: 550, Message: "no mailbox " + to}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(data io.Reader) error {
	message, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	s.server.Inbox <- Mail{s.to, message.Header, string(body)}
	return err
}

func (s *session) Reset()        { s.to = nil }
func (s *session) Logout() error { return nil }
