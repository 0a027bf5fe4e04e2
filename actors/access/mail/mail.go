// Package mail sends plain text over SMTP. Its errors hold no password and no recipient, so they may be logged.
package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/textproto"
	"net/url"
	"strconv"
	"time"

	gomail "github.com/wneessen/go-mail"
)

const timeout = 8 * time.Second

// Relay is a mail server and the way in. It prints without its password.
type Relay struct {
	host        string
	port        int
	implicitTLS bool
	login       *url.Userinfo
}

var errRelayURL = errors.New("must be smtp://USER:PASSWORD@HOST:PORT or the same with smtps, with any odd character of the password percent-encoded")

// UnmarshalText reads an smtp or smtps URL.
func (r *Relay) UnmarshalText(text []byte) error {
	u, err := url.Parse(string(text))
	if err != nil || u.Hostname() == "" || u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "" {
		return errRelayURL // the parser's own error quotes the URL
	}
	usualPort, known := map[string]string{"smtp": "587", "smtps": "465"}[u.Scheme]
	port, err := strconv.ParseUint(cmp.Or(u.Port(), usualPort), 10, 16)
	if !known || err != nil || port == 0 {
		return errRelayURL
	}
	*r = Relay{u.Hostname(), int(port), u.Scheme == "smtps", u.User}
	return nil
}

func (r Relay) String() string { return net.JoinHostPort(r.host, strconv.Itoa(r.port)) }

// IsSet is false for the zero Relay.
func (r Relay) IsSet() bool { return r.host != "" }

func (r Relay) onLoopback() bool {
	address, _ := netip.ParseAddr(r.host) // a name gives the zero address
	return r.host == "localhost" || address.IsLoopback()
}

// Sender sends through one relay, from one address.
type Sender struct {
	relay Relay
	from  string
	roots *x509.CertPool
}

// NewSender fails if from is not an address. With nil roots it trusts the system's.
func NewSender(relay Relay, from string, roots *x509.CertPool) (*Sender, error) {
	return &Sender{relay, from, roots}, gomail.NewMsg().From(from)
}

func (s *Sender) client() (*gomail.Client, error) {
	options := []gomail.Option{
		gomail.WithTimeout(timeout), gomail.WithTLSPolicy(gomail.TLSMandatory),
		gomail.WithTLSConfig(&tls.Config{ServerName: s.relay.host, RootCAs: s.roots, MinVersion: tls.VersionTLS12}),
	}
	auth := gomail.SMTPAuthAutoDiscover
	if s.relay.implicitTLS {
		options = append(options, gomail.WithSSL())
	} else if s.relay.onLoopback() {
		options, auth = append(options, gomail.WithTLSPolicy(gomail.TLSOpportunistic)), gomail.SMTPAuthPlainNoEnc
	}
	if login := s.relay.login; login != nil {
		password, _ := login.Password()
		options = append(options, gomail.WithSMTPAuth(auth), gomail.WithUsername(login.Username()), gomail.WithPassword(password))
	}
	return gomail.NewClient(s.relay.host, append(options, gomail.WithPort(s.relay.port))...)
}

// Send returns once the relay has taken the mail.
func (s *Sender) Send(to, subject, body string) error {
	message := gomail.NewMsg()
	if message.From(s.from) != nil || message.To(to) != nil {
		return errors.New("an address is unfit for a mail")
	}
	message.Subject(subject)
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(gomail.TypeTextPlain, body)

	client, err := s.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	// A relay's own words may quote the login or the recipient, so only its codes are passed on.
	if err := client.DialWithContext(ctx); err != nil {
		if reply, ok := errors.AsType[*textproto.Error](err); ok {
			return fmt.Errorf("%s refused the connection or the login, with SMTP code %d", s.relay, reply.Code)
		}
		return fmt.Errorf("connect to %s: %w", s.relay, err)
	}
	defer client.Close()
	if err := client.Send(message); err != nil && !message.IsDelivered() {
		if refused, ok := errors.AsType[*gomail.SendError](err); ok {
			return fmt.Errorf("%s did not take the mail: %s, SMTP code %d", s.relay, refused.Reason, refused.ErrorCode())
		}
		return fmt.Errorf("%s did not take the mail", s.relay)
	}
	return nil
}
