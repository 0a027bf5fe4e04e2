package admin

import (
	"context"
	"math"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
)

const (
	// Attempts lists the payments whose outcome is not known yet, oldest pact first. It reads no chain.
	Attempts Call[struct{}, Attempt] = "/attempts"
	// ExplainAttempts gives those of one pact, with what the chain says of them now.
	ExplainAttempts Call[wire.PactID, Attempt] = "/attempts/explain"
)

// Attempt is an open funding attempt as the operator sees it. It leaves out the credential, with which anyone could move the money.
type Attempt struct {
	Pact       wire.PactID  `json:"pact"`
	Rail       wire.Rail    `json:"rail"`
	Party      wire.PartyID `json:"party"`
	Payer      wire.Address `json:"payer"`
	Amount     money.Amount `json:"amount"`
	Seq        uint64       `json:"attempt"`
	Since      wire.Millis  `json:"since"`
	HoldsPlace bool         `json:"holdsPlace"` // if not, a payment that lands is refunded
	Chain      string       `json:"chain,omitzero"`
	Reference  string       `json:"reference,omitzero"`
	Advice     string       `json:"advice,omitzero"`
}

func (o *Office) attempts(_ context.Context, _ struct{}, send func(*Attempt) error) error {
	for ticket, err := range persistence.EachDue(o.Store, engine.QueueAttempts, math.MaxInt64) {
		if err == nil {
			err = o.attemptsOf(ticket.Pact, send)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *Office) attemptsOf(id wire.PactID, send func(*Attempt) error) error {
	snapshot, err := o.Pacts.Read(id)
	if err != nil {
		return err
	}
	pact := snapshot.Pact
	for _, funder := range pact.Memory.Funders {
		open := funder.Attempt
		if open == nil {
			continue
		}
		payer, err := o.Store.Address(pact.Rail, funder.Party)
		if err == nil {
			err = send(&Attempt{
				Pact: id, Rail: pact.Rail, Party: funder.Party, Payer: payer, Amount: open.Deposit + open.Bond,
				Seq: open.Seq, Since: open.Since, HoldsPlace: pact.State == engine.Created && !open.Released,
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var attemptAdvice = map[rails.Progress]string{
	rails.Unknown: "Wait: it ends by itself once the payment is confirmed, or has expired by the chain's clock. The party must not pay again.",
	rails.Short:   "Wait: the payer lacks the balance. It ends by itself when the payment expires, and is refunded if it lands first.",
	rails.Paid:    "Nothing: it is paid, and is being booked. If it stays listed, see whether /health says that the server can store writes.",
	rails.Failed:  "Nothing: it can never land, and is being closed. The party may then pay afresh.",
}

func (o *Office) explainAttempts(ctx context.Context, id wire.PactID, send func(*Attempt) error) error {
	ctx, cancel := context.WithTimeout(ctx, chainTimeout)
	defer cancel()
	return o.attemptsOf(id, func(attempt *Attempt) error {
		rail, enabled := o.Rails[attempt.Rail]
		if !enabled {
			return engine.ErrRailDisabled
		}
		credential, err := o.Store.Credential(id, attempt.Seq)
		if err != nil {
			return err
		}
		if outcome, err := rail.Look(ctx, credential); err != nil {
			attempt.Chain, attempt.Advice = "unknown: "+err.Error(), "Put the rail's node right. The attempt stays open until the chain can be read."
		} else {
			attempt.Chain, attempt.Reference, attempt.Advice = outcome.Detail, outcome.Reference, attemptAdvice[outcome.Progress]
		}
		return send(attempt)
	})
}
