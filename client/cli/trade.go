package cli

import (
	"context"
	"fmt"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
)

type tradeCommands struct {
	Quickstart quickstartCmd `cmd:"" help:"Print the spec of a two-party job, to edit." example:"pact quickstart > spec.json\npact quickstart --provider $SELLER --spec 'A haiku about escrow' | pact create"`
	Create     createCmd     `cmd:"" help:"Make a pact from a spec." example:"pact create --file spec.json"`
	Fund       fundCmd       `cmd:"" help:"Pay your deposit and bond into a pact." example:"pact fund $ID\npact fund $ID --payer mppx --account main --max-amount 1.50\npact fund $ID --tx-hash $TX --account main"`
	Withdraw   withdrawCmd   `cmd:"" help:"Take your stake back before the pact is active." example:"pact withdraw $ID"`
	Propose    proposeCmd    `cmd:"" help:"Claim that the work is done, and split the pot." example:"pact propose $ID --dist \"$SELLER:10000\" --blob $HASH"`
	Cosign     cosignCmd     `cmd:"" help:"Agree to the proposal." example:"pact cosign $ID"`
	Object     objectCmd     `cmd:"" help:"Dispute the proposal, at the risk of your bond." example:"pact object $ID --reason 'Half of the rows are missing'"`
	Cancel     cancelCmd     `cmd:"" help:"Sign a cancellation, or submit every party's." example:"pact cancel $ID --expires-at $MS | jq '[.signature]' > signatures.json\npact cancel $ID --expires-at $MS --signatures-stdin < signatures.json"`
	Poke       pokeCmd       `cmd:"" help:"Apply the deadlines that are due." example:"pact poke $ID"`
}

type withdrawCmd struct{ PactArg }

func (cmd *withdrawCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		return c.Withdraw(ctx, cmd.ID)
	})
}

type proposeCmd struct {
	PactArg
	Dist     Distribution  `required:"" placeholder:"PARTY:BP,..." help:"Each party's share of the pot, in basis points that sum to 10000."`
	Evidence evidenceFlags `embed:""`
}

func (cmd *proposeCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		return c.Propose(ctx, cmd.ID, engine.ProposeCall{Evidence: cmd.Evidence.evidence(), Distribution: cmd.Dist})
	})
}

type cosignCmd struct{ PactArg }

func (cmd *cosignCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		return c.Cosign(ctx, cmd.ID)
	})
}

type objectCmd struct {
	PactArg
	Reason   string        `required:"" placeholder:"TEXT" help:"What is wrong. The evaluator reads it."`
	Evidence evidenceFlags `embed:""`
}

func (cmd *objectCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		return c.Object(ctx, cmd.ID, engine.ObjectCall{Reason: cmd.Reason, Evidence: cmd.Evidence.evidence()})
	})
}

type pokeCmd struct{ PactArg }

func (cmd *pokeCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Reader, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		return c.Poke(ctx, cmd.ID)
	})
}

type cancelCmd struct {
	PactArg
	ExpiresAt       wire.Millis `required:"" placeholder:"MS" help:"When the signatures lapse, in Unix milliseconds. Every party gives the same."`
	SignaturesStdin bool        `help:"Read the others' signatures from stdin, as a JSON array, add yours, and submit."`
}

func (cmd *cancelCmd) Run(ctx context.Context, s *Session) error {
	if cmd.SignaturesStdin {
		return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (engine.Record, error) {
			consents, err := s.readConsents(ctx)
			if err != nil {
				return engine.Record{}, err
			}
			return c.Cancel(ctx, cmd.ID, cmd.ExpiresAt, consents...)
		})
	}
	c, err := s.Signer()
	if err != nil {
		return err
	}
	if now := c.Clock(); cmd.ExpiresAt <= now {
		return fmt.Errorf("--expires-at has passed; give a time in Unix milliseconds, such as %d for an hour from now", now+3_600_000)
	}
	consent, err := c.CancelConsent(ctx, cmd.ID, cmd.ExpiresAt)
	if err != nil {
		return err
	}
	return s.Print(struct {
		client.CancelConsent
		NextStep string `json:"nextStep"`
	}{consent, "Nothing is cancelled yet. One party pipes a JSON array of the others' signatures into this command with --signatures-stdin."})
}

func (s *Session) readConsents(ctx context.Context) ([]engine.Consent, error) {
	raw, err := s.readJSON(ctx, "the list of signatures", "")
	if err != nil {
		return nil, err
	}
	var consents []engine.Consent
	if err := wire.DecodeKnown(raw, "signatures", &consents); err != nil {
		return nil, err
	}
	for i, consent := range consents {
		if consent.Signer == "" || consent.Sig == (wire.Signature{}) {
			return nil, fmt.Errorf("signatures[%d] must be {signer, sig}: the member `signature` of what `pact cancel` prints", i)
		}
	}
	return consents, nil
}
