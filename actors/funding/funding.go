// Package funding joins a pact's rules to its rail: it asks for a payment, admits it, and binds payout addresses.
package funding

import (
	"cmp"
	"errors"
	"fmt"

	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
)

// Desk takes funding calls. It has no state of its own, and runs on the caller's goroutine.
type Desk struct {
	Pacts *pacts.Registry
	Store persistence.Store
	Rails map[wire.Rail]rails.Rail
	Clock wire.Clock
}

// Challenge is the answer to a fund that lacks only a good payment. Nothing was stored.
type Challenge struct {
	Refusal     *refusal.Error     `json:",embed"`
	Requirement engine.Requirement `json:"requirement"`
}

func (c *Challenge) Error() string { return c.Refusal.Message }

// Unwrap makes a Challenge a refusal.
func (c *Challenge) Unwrap() error { return c.Refusal }

// Fund takes the signer's place in a pact, or fails with a *Challenge.
func (d *Desk) Fund(id wire.PactID, fund engine.Fund, headers rails.Headers) (*persistence.Snapshot, error) {
	snapshot, err := d.Pacts.Read(id)
	if err != nil {
		return nil, err
	}
	pact := snapshot.Pact
	rail, enabled := d.Rails[pact.Rail]
	if !enabled {
		return nil, refusal.New(refusal.Unavailable, "this pact's rail is switched off on this server")
	}

	// The rules are pure, so a trial on the published pact gives the price without waking its actor.
	trial, trialErr := engine.Step(pact, fund, d.Clock())
	due, owes := errors.AsType[engine.PaymentDue](trialErr)
	call := pacts.Call{Input: fund}
	if fund.RailAddress != "" {
		// The binding goes along even after a refused trial, since the pact may take the call after all.
		binding, _, err := d.bindingFor(fund.Signer, pact.Rail, "railAddress", fund.RailAddress)
		if err == nil {
			call.Binding = &binding
		} else if owes || trialErr == nil && len(trial.Entries) > 0 {
			return nil, err
		}
	}
	if !owes {
		snapshot, err = d.Pacts.Submit(id, call)
		if _, owes := errors.AsType[engine.PaymentDue](err); owes {
			return d.Fund(id, fund, headers) // the pact moved on between the trial and the call
		}
		return snapshot, err
	}

	bill := rails.Bill{Pact: id, Party: fund.Signer, Amount: due.Amount, Call: fund.Digest()}
	if fund.Payment, err = rail.Admit(bill, headers); err != nil || fund.Payment == nil {
		return nil, &Challenge{
			Refusal: refusal.New(refusal.PaymentRequired, "%v", cmp.Or(err, fmt.Errorf("%w; send the same body again with a payment header", due))),
			Requirement: engine.Requirement{
				Rail: pact.Rail, Amount: money.Units(due.Amount), Asset: money.USDC, PayTo: pact.EscrowAccount, RailData: rail.Challenge(bill),
			},
		}
	}
	call.Input = fund
	return d.Pacts.Submit(id, call)
}

// Bind sets the signer's payout address on a rail. The first binding wins.
func (d *Desk) Bind(railName wire.Rail, call *wire.SignedCall) (wire.Binding, error) {
	var wanted wire.Binding
	if err := wire.Decode(call.Call, "", &wanted); err != nil {
		return wanted, err
	}
	if wanted.Rail != railName {
		return wanted, refusal.Field("rail", "must be the rail in the route's path")
	}
	if _, enabled := d.Rails[railName]; !enabled {
		return wanted, engine.ErrRailDisabled
	}
	binding, bound, err := d.bindingFor(call.Signer, railName, "address", wanted.Address)
	if err != nil || bound {
		return binding.Binding, err
	}
	if err := wire.CheckFresh(call.IssuedAt, d.Clock()); err != nil {
		return wanted, err
	}
	return binding.Binding, d.Store.Bind(binding)
}

// bindingFor refuses an address that is unfit, or that is not the one that the party has bound.
func (d *Desk) bindingFor(party wire.PartyID, rail wire.Rail, field string, address wire.Address) (_ persistence.Binding, bound bool, _ error) {
	address, err := d.Rails[rail].CheckAddress(address)
	if err != nil {
		return persistence.Binding{}, false, refusal.Field(field, "%v", err)
	}
	existing, err := d.Store.Address(rail, party)
	if err == nil && existing != "" && existing != address {
		err = persistence.ErrAddressBound
	}
	return persistence.Binding{Party: party, Binding: wire.Binding{Rail: rail, Address: address}}, existing != "", err
}
