package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"pact/client"
	"pact/engine/wire"
)

type identityCommands struct {
	Init          initCmd          `cmd:"" help:"Make this agent's key, in ~/.pact or PACT_HOME." example:"pact init --server http://127.0.0.1:8402"`
	Whoami        whoamiCmd        `cmd:"" help:"Print this agent's party id and server." example:"pact whoami"`
	BindAddress   bindAddressCmd   `cmd:"" help:"Set where you are paid on a rail. The first binding wins." example:"pact bind-address --rail x402 --address $ADDRESS"`
	ChangeAddress changeAddressCmd `cmd:"" help:"Ask the operator to pay you at another address." example:"pact change-address --rail x402 --address $ADDRESS"`
}

type identitySummary struct {
	Party  wire.PartyID `json:"partyId"`
	Server string       `json:"server"`
	Config string       `json:"config,omitzero"`
}

type initCmd struct {
	Server string `placeholder:"URL" help:"The server to use. Default: PACT_SERVER, or else the local one."`
	Force  bool   `help:"Replace the present key, and lose all that is owed to it."`
}

func (cmd *initCmd) Run(s *Session) error {
	identity := client.Identity{Key: wire.NewKey(), Server: cmp.Or(cmd.Server, s.Server, client.DefaultServer)}
	path, err := s.identityPath()
	if err := cmp.Or(err, checkServer(identity.Server)); err != nil {
		return err
	}
	save := identity.Save
	if cmd.Force {
		save = identity.Replace
	}
	switch err := save(path); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("an identity already exists at %s; set PACT_HOME to make another, "+
			"or use --force to replace it and lose all that is owed to it", path)
	case err != nil:
		return err
	}
	return s.Print(identitySummary{identity.Key.Party(), identity.Server, path})
}

type whoamiCmd struct{}

func (whoamiCmd) Run(s *Session) error {
	c, err := s.Signer()
	if err != nil {
		return err
	}
	return s.Print(identitySummary{Party: c.Party(), Server: c.Server()})
}

type bindAddressCmd struct {
	Rail    wire.Rail    `default:"x402" help:"The rail."`
	Address wire.Address `required:"" xor:"address" placeholder:"ADDRESS" help:"Your address on that rail."`
	Account accountName  `required:"" xor:"address" placeholder:"NAME" help:"The wallet's account whose address to bind."`
}

func (cmd *bindAddressCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (wire.Binding, error) {
		if cmd.Account != "" {
			account, _, err := s.account(cmd.Account, passphraseFlag{})
			if err != nil {
				return wire.Binding{}, err
			}
			cmd.Address = account.Address()
		}
		return c.BindAddress(ctx, cmd.Rail, cmd.Address)
	})
}
