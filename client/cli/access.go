package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"pact/client"
	"pact/engine/access"
	"pact/engine/wire"
)

type accessCommands struct {
	Access        accessCmd        `cmd:"" help:"Show whether the server lets you trade." example:"pact access"`
	RequestAccess requestAccessCmd `cmd:"" help:"Have an access code mailed to you." example:"pact request-access --email you@example.com --use-case 'Buying translations'"`
	Verify        verifyCmd        `cmd:"" help:"Hand in the mailed code, on stdin." example:"pact verify"`
	Admin         adminCmd         `cmd:"" help:"Decide who is invited. For the server's admin." example:"PACT_HOME=pact-data/operator pact admin pending\npact admin allow $PARTY\npact admin allow-email @example.com"`
}

type accessCmd struct {
	Party partyArg `arg:"" optional:"" help:"The party to ask about. Default: you."`
}

func (cmd *accessCmd) Run(ctx context.Context, s *Session) error {
	connect := s.Reader
	if cmd.Party == "" {
		connect = s.Signer
	}
	return Relay(ctx, s, connect, func(ctx context.Context, c *client.Client) (access.Standing, error) {
		return c.Access(ctx, cmp.Or(wire.PartyID(cmd.Party), c.Party()))
	})
}

type requestAccessCmd struct {
	Email   string `required:"" placeholder:"ADDRESS" help:"Where to mail the code. Only the server's admin sees it."`
	UseCase string `placeholder:"TEXT" help:"What you want to do, for the admin to read."`
}

func (cmd *requestAccessCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (access.Requested, error) {
		requested, err := c.RequestAccess(ctx, cmd.Email, cmd.UseCase)
		if requested.Status == access.Allowed {
			s.Notef("This server is open to all, so it mailed no code.")
		} else if err == nil {
			s.Notef("A code is on its way. Within 10 minutes, hand it in with `pact verify`.")
		}
		return requested, err
	})
}

type verifyCmd struct{}

func (verifyCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (access.Verified, error) {
		code, err := s.readCode(ctx)
		if err != nil {
			return access.Verified{}, fmt.Errorf("cannot read the code: %w", err)
		}
		verified, err := c.VerifyAccess(ctx, code)
		if verified.Status == access.Pending {
			s.Notef("The address is verified. You get a mail when the admin approves; `pact access` shows it too.")
		}
		return verified, err
	})
}

func (s *Session) readCode(ctx context.Context) (string, error) {
	if file, ok := s.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return s.askHidden(file, "Code: ")
	}
	saved, err := s.readStdin(ctx)
	if err != nil {
		return "", err
	}
	text, err := client.DecodeText(saved)
	if text = bytes.TrimSpace(text); err == nil && len(text) == 0 {
		err = errors.New("stdin is empty; pipe the 6 digits in, or run this on a terminal")
	}
	return string(text), err
}

// askHidden reads in raw mode, where Ctrl-C ends the read and so the terminal is always restored.
func (s *Session) askHidden(terminal *os.File, prompt string) (line string, err error) {
	before, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(int(terminal.Fd()), before)) }()
	line, err = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{terminal, s.Stderr}, "").ReadPassword(prompt)
	if errors.Is(err, io.EOF) {
		err = errors.New("interrupted")
	}
	return line, err
}

type adminCmd struct {
	Action access.Verb `arg:"" enum:"allow,revoke,allow-email,deny-email,pending" help:"One of: ${enum}."`
	Target string      `arg:"" optional:"" help:"A party id for allow and revoke; an address or @domain for allow-email and deny-email."`
	Note   string      `placeholder:"TEXT" help:"A note to keep with the decision."`
}

func (cmd *adminCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (access.AdminAnswer, error) {
		return c.Administer(ctx, access.AdminCall{Action: cmd.Action, Target: cmd.Target, Note: cmd.Note})
	})
}
