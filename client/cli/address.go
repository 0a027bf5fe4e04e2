package cli

import (
	"context"

	"pact/client"
	"pact/engine/wire"
)

type changeAddressCmd struct {
	Rail    wire.Rail    `required:"" placeholder:"RAIL" help:"The rail."`
	Address wire.Address `required:"" placeholder:"ADDRESS" help:"Your new address. The present one withdraws your request."`
}

func (cmd *changeAddressCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (wire.AddressChange, error) {
		change, err := c.ChangeAddress(ctx, cmd.Rail, cmd.Address)
		if change.Requested != "" {
			s.Notef("You are paid at %s until the server's operator approves the change. Ask them to; `pact party` shows when they have.", change.Address)
		}
		return change, err
	})
}
