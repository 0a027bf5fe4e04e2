package society

import (
	"context"
	"fmt"
	"math/rand/v2"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// deal is one agent's part in one pact.
type deal struct {
	*engine.Pact // as last seen
	me           *agent
	terms        terms
	dice         *rand.Rand
}

func (a *agent) dealOf(p *engine.Pact, dice *rand.Rand) (d *deal, ours bool) {
	t, ours := a.world.read(p.Terms)
	return &deal{p, a, t, dice}, ours
}

func (a *agent) create(ctx context.Context, dice *rand.Rand, t terms, spec engine.Spec) (*deal, error) {
	spec.Rail, spec.Terms, spec.Windows = wire.Mock, a.world.write(t), a.world.windows()
	record, err := a.Create(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("creating a %s: %w", t.Kind, err)
	}
	return &deal{record.Pact, a, t, dice}, nil
}

func place(party wire.PartyID, deposit, bond money.Amount) engine.PartySpec {
	return engine.PartySpec{Party: party, Deposit: engine.StakeOf(deposit), Bond: engine.StakeOf(bond)}
}

// play acts a role and, however that goes, waits for the pact to pay out and books what it paid.
func (d *deal) play(ctx context.Context, role func(context.Context) error) error {
	me := d.me
	me.books.open(d.ID)
	me.note(d.explain(role(ctx)))
	if d.Party(me.Party()) == nil { // another took the slot
		me.books.close(d.ID, 0)
		return nil
	}
	stuck := !me.world.judged() && !me.world.mayLapse
	err := d.await(ctx, func(p *engine.Pact) bool { return client.PaidOut(p) || stuck && p.State == engine.Disputed })
	if client.PaidOut(d.Pact) {
		me.books.close(d.ID, payoutTo(d.Pact, me.Party()))
	}
	return d.explain(err)
}

func (d *deal) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s, last seen %s: %w", d.terms.Kind, d.ID, d.State, err)
}

// see keeps the pact that a call answered with.
func (d *deal) see(record engine.Record, err error) error {
	if err == nil {
		d.Pact = record.Pact
	}
	return err
}

func (d *deal) await(ctx context.Context, done func(*engine.Pact) bool) error {
	if done(d.Pact) {
		return nil
	}
	return d.see(d.me.WaitUntil(ctx, d.ID, done))
}

func (d *deal) awaitActivation(ctx context.Context) error {
	return d.await(ctx, func(p *engine.Pact) bool { return p.State != engine.Created })
}

// drifts reports whether the agent goes silent at this step.
func (d *deal) drifts() bool { return d.me.strategy == Ghost && d.dice.IntN(3) == 0 }

// fund pays the agent's stake, if it can afford it and has not drifted off.
func (d *deal) fund(ctx context.Context) (funded bool, err error) {
	stake := d.OpenSlots.Deposit.Amount + d.OpenSlots.Bond.Amount
	if named := d.Party(d.me.Party()); named != nil {
		stake = named.Stake()
	}
	if d.drifts() || !d.me.books.stake(d.ID, stake) {
		return false, nil
	}
	if err := d.see(d.me.Fund(ctx, d.ID)); err != nil {
		d.me.books.stake(d.ID, -stake)
		return false, err
	}
	return true, nil
}

// enter funds the pact, and reports whether it then became active.
func (d *deal) enter(ctx context.Context) (active bool, err error) {
	if funded, err := d.fund(ctx); !funded {
		return false, err
	}
	err = d.awaitActivation(ctx)
	return err == nil && d.ActiveAt != 0, err
}

// claim proposes the fair shares, unless the agent's strategy says otherwise.
func (d *deal) claim(ctx context.Context, fair []engine.Share, evidence ...engine.Evidence) error {
	switch d.me.strategy {
	case Shirker:
		return nil
	case Forger:
		fair = allTo(d.me.Party())
	}
	return d.see(d.me.Propose(ctx, d.ID, engine.ProposeCall{Distribution: fair, Evidence: evidence}))
}

// inspect waits for another party's proposal and reads its evidence. It reports whether one came.
func (d *deal) inspect(ctx context.Context) (exhibits []string, found bool, err error) {
	err = d.await(ctx, func(p *engine.Pact) bool { return p.Proposal != nil || p.State.Ended() })
	if err != nil || d.Proposal == nil || d.Proposal.By == d.me.Party() {
		return nil, false, err
	}
	exhibits, err = exhibitsOf(ctx, d.me.Client, d.ID, d.Proposal.Evidence)
	return exhibits, err == nil, err
}

// review answers the proposal, in the light of its evidence and of the agent's own notes.
func (d *deal) review(ctx context.Context, notes ...string) error {
	exhibits, found, err := d.inspect(ctx)
	if !found {
		return err
	}
	return d.respond(ctx, d.terms.fair(d.Pact, append(exhibits, notes...)), notes...)
}

func (d *deal) respond(ctx context.Context, fair []engine.Share, notes ...string) error {
	switch {
	case d.me.strategy == Ghost:
		return nil
	case proposed(d.Pact, fair) && (d.me.strategy != Griefer || !d.refundPays()):
		return d.see(d.me.Cosign(ctx, d.ID))
	}
	return d.see(d.me.Object(ctx, d.ID, engine.ObjectCall{Reason: "The proposal is not what the terms give.", Evidence: asNotes(notes)}))
}

func asNotes(notes []string) (evidence []engine.Evidence) {
	for _, note := range notes {
		evidence = append(evidence, engine.Evidence{Note: note})
	}
	return evidence
}

// refundPays reports whether the agent has paid into the pot and is proposed none of it.
func (d *deal) refundPays() bool {
	for _, share := range d.Proposal.Distribution {
		if share.Party == d.me.Party() {
			return false
		}
	}
	return d.Party(d.me.Party()).PaidPot > 0
}
