package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
)

type readCommands struct {
	Get      getCmd      `cmd:"" help:"Print a pact, and what can be done next." example:"pact get $ID"`
	List     listCmd     `cmd:"" help:"Print pacts, newest first." example:"pact list --mine --state ACTIVE"`
	Wait     waitCmd     `cmd:"" help:"Wait until a pact is in a state." example:"pact wait $ID --state SETTLED,CANCELLED --timeout 10m"`
	Outcomes outcomesCmd `cmd:"" help:"Print what you pay, and can get under each ending." example:"pact outcomes $ID"`
	History  historyCmd  `cmd:"" help:"Print a pact's signed history." example:"pact history $ID > history.json"`
	Audit    auditCmd    `cmd:"" help:"Check a history: signatures, chain, rules, payouts." example:"pact audit $ID\npact audit history.json"`
}

type getCmd struct{ PactArg }

func (cmd *getCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Reader, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		return c.Get(ctx, cmd.ID)
	})
}

type listCmd struct {
	Mine    bool     `xor:"party" help:"Only pacts that you are a party of."`
	Party   partyArg `xor:"party" placeholder:"PARTY" help:"Only pacts of this party."`
	Creator partyArg `placeholder:"PARTY" help:"Only pacts that this party created."`
	State   stateArg `placeholder:"STATE" help:"Only pacts in this state."`
	Group   string   `placeholder:"GROUP" help:"Only pacts with this groupId."`
	Limit   int      `placeholder:"N" help:"At most this many. Default: 200."`
	Cursor  string   `placeholder:"CURSOR" help:"Go on after an earlier page."`
}

func (cmd *listCmd) Run(ctx context.Context, s *Session) error {
	connect := s.Reader
	if cmd.Mine {
		connect = s.Signer
	}
	c, err := connect()
	if err != nil {
		return err
	}
	filter := client.Filter{
		Party: wire.PartyID(cmd.Party), Creator: wire.PartyID(cmd.Creator), State: engine.State(cmd.State),
		GroupID: cmd.Group, Limit: cmd.Limit, Cursor: cmd.Cursor,
	}
	if cmd.Mine {
		filter.Party = c.Party()
	}
	var answer jsontext.Value
	page, err := c.List(client.Capture(ctx, &answer), filter)
	if err != nil {
		return err
	}
	if page.NextCursor != "" {
		defer s.Notef("There are more: add --cursor=%s", page.NextCursor)
	}
	return s.printMember(answer, "pacts")
}

type waitCmd struct {
	PactArg
	State   []stateArg    `required:"" placeholder:"STATE" help:"The state, or several of which any will do."`
	Paid    bool          `help:"If the pact has then ended, also wait until no payout is pending."`
	Timeout time.Duration `placeholder:"DURATION" help:"Give up after this long, such as 90s. Default: never."`
}

func (cmd *waitCmd) Run(ctx context.Context, s *Session) error {
	c, err := s.Reader()
	if err != nil {
		return err
	}
	states := make([]engine.State, len(cmd.State))
	for i, state := range cmd.State {
		states[i] = engine.State(state)
	}
	if cmd.Timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, cmd.Timeout, fmt.Errorf("gave up waiting for %v after %s", states, cmd.Timeout))
		defer cancel()
	}
	var answer jsontext.Value
	ctx = client.Capture(ctx, &answer)
	record, err := c.Wait(ctx, cmd.ID, states...)
	if err == nil && cmd.Paid && record.Pact.State.Ended() {
		_, err = c.WaitUntil(ctx, cmd.ID, client.PaidOut)
	}
	if err != nil && !errors.Is(err, client.ErrUnreachableState) {
		return err
	}
	return errors.Join(err, s.Print(answer))
}

type outcomesCmd struct {
	PactArg
	Party partyArg `placeholder:"PARTY" help:"Whose outcomes. Default: yours."`
}

func (cmd *outcomesCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Reader, func(ctx context.Context, c *client.Client) (engine.Outlook, error) {
		party := cmp.Or(wire.PartyID(cmd.Party), c.Party())
		if party == "" {
			return engine.Outlook{}, errors.New("name a party with --party, or make an identity with `pact init`")
		}
		return c.Outcomes(ctx, cmd.ID, party)
	})
}

type historyCmd struct{ PactArg }

func (cmd *historyCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Reader, func(ctx context.Context, c *client.Client) (engine.History, error) {
		return c.History(ctx, cmd.ID)
	})
}
