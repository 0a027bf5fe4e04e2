// Package funding joins a pact's rules to its rail: it asks for a payment, admits it, and binds payout addresses.
package funding

import (
	"context"
	"errors"
	"log/slog"

	"pact/actors/pacts"
	"pact/engine"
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
	Log   *slog.Logger
	// Bound, if set, hears of each address that Bind has stored. It must not block.
	Bound func(persistence.Binding)
}

// Request is a fund as it came over HTTP.
type Request struct {
	Pact    *engine.Pact // as last published
	Call    engine.Fund
	Body    []byte
	Headers rails.Headers
	// Barred is why the signer may not fund. Money that it has sent already still goes back.
	Barred error
}

// Funded is the answer to a fund that took effect, now or before.
type Funded struct {
	Snapshot *persistence.Snapshot
	Receipt  []rails.Header
}

var (
	errRailOff   = refusal.New(refusal.Unavailable, "this pact's rail is switched off on this server")
	errNoAddress = refusal.Field("railAddress", "is required on a live rail, unless the party has bound an address")
	errOldEscrow = refusal.New(refusal.WrongState, "this pact names an escrow account that the server no longer uses; pay nothing, and create the pact afresh")
	errUnknown   = refusal.New(refusal.PaymentPending, "the payment is not confirmed yet; do not pay again, but send the same bytes later")
)

// visit is one request while the desk works on it.
type visit struct {
	*Desk
	Request
	rail rails.Rail
	bill rails.Bill
	call pacts.Call
	// unfitAddress refuses a call only if that would change something.
	unfitAddress error
}

// Fund takes the signer's place in a pact, or fails with a *Challenge. On a
// live rail it waits for the payment to be confirmed, until ctx ends.
func (d *Desk) Fund(ctx context.Context, request Request) (Funded, error) {
	pact, fund := request.Pact, request.Call
	rail, enabled := d.Rails[pact.Rail]
	if !enabled {
		return Funded{}, errRailOff
	}
	if err := d.Store.Held(pact.Rail); err != nil {
		return Funded{}, err
	}
	v := visit{Desk: d, Request: request, rail: rail, call: pacts.Call{Input: fund}, bill: rails.Bill{
		Pact: pact.ID, CreatedAt: pact.CreatedAt, Party: fund.Signer, Call: fund.Digest(), Body: request.Body,
	}}
	v.unfitAddress = v.findPayer()
	snapshot, err := v.take(ctx)
	if err != nil {
		return Funded{}, err
	}
	funded := Funded{Snapshot: snapshot}
	if receipt := snapshot.Pact.Receipt(v.bill.Call); receipt != nil {
		funded.Receipt = rail.Receipt(v.bill, *receipt)
	}
	return funded, nil
}

func (v *visit) findPayer() (err error) {
	switch {
	case v.Call.RailAddress != "":
		binding, _, err := v.bindingFor(v.bill.Party, v.Pact.Rail, "railAddress", v.Call.RailAddress)
		if v.bill.Payer = binding.Address; err == nil {
			v.call.Binding = &binding
		}
		return err
	case v.Pact.Rail.Live():
		v.bill.Payer, err = v.Store.Address(v.Pact.Rail, v.bill.Party)
	}
	return err
}

func (v *visit) take(ctx context.Context) (*persistence.Snapshot, error) {
	if direct, ok := v.rail.Intake.(rails.DirectIntake); ok {
		if proof, err := direct.ReadProof(v.bill, v.Headers); proof != nil || err != nil {
			return v.takeTransfer(ctx, direct, proof, err)
		}
	}
	if v.Barred != nil {
		return nil, v.Barred
	}
	return v.takeCredential(ctx, nil)
}

// takeCredential takes a fund that is paid, if at all, by a credential. Given a
// rejection, it looks at no credential, and answers with that if money is still due.
func (v *visit) takeCredential(ctx context.Context, rejection *rails.Rejection) (*persistence.Snapshot, error) {
	// The rules are pure, so a trial on the published pact gives the price without waking its actor.
	trial, err := engine.Step(v.Pact, v.Call, v.Clock())
	due, owes := errors.AsType[engine.PaymentDue](err)
	if v.unfitAddress != nil && (owes || trial.Took) {
		return nil, v.unfitAddress
	}
	if !owes {
		return v.submit(ctx, v.call)
	}
	if err := v.mayCharge(); err != nil {
		return nil, err
	}
	if v.bill.Amount = due.Amount; rejection != nil {
		return nil, v.challenge(rejection)
	}

	admission, err := v.rail.Admit(ctx, v.bill, v.Headers)
	switch rejection, rejected := errors.AsType[*rails.Rejection](err); {
	case rejected:
		return v.reject(ctx, rejection)
	case err != nil:
		return nil, v.unreachable(err)
	case admission == nil:
		return nil, v.challenge(rails.Reject(rails.NoPayment, "%v; send the same body again with a payment header", due))
	}
	paid, call := v.Call, v.call
	paid.Payment = &engine.Payment{Reference: admission.Reference}
	if call.Input = paid; admission.Reference == "" {
		call.Claim = &persistence.Claim{Payment: admission.Payment, Pact: v.bill.Pact, Party: v.bill.Party, Credential: admission.Credential}
	}
	return v.submit(ctx, call)
}

func (v *visit) mayCharge() error {
	if v.Pact.Rail.Live() && v.bill.Payer == "" {
		return errNoAddress
	}
	if v.Pact.Rail.Live() && v.Pact.EscrowAccount != v.rail.EscrowAccount() {
		return errOldEscrow
	}
	if err := v.rail.Ready(); err != nil {
		return refusal.New(refusal.Unavailable, "this rail takes no new money while it could not pay it out: %v", err)
	}
	return nil
}

func (v *visit) unreachable(err error) error {
	v.Log.Warn("cannot check a payment", "rail", v.Pact.Rail, "pact", v.bill.Pact, "error", err)
	return refusal.New(refusal.Unavailable, "the chain cannot be read now, and nothing was sent; send the same bytes again later")
}

// reject looks at the pact afresh before it asks for another payment: the same request, sent twice, may have used this one.
func (v *visit) reject(ctx context.Context, rejection *rails.Rejection) (*persistence.Snapshot, error) {
	snapshot, err := v.Pacts.Read(v.bill.Pact)
	if err != nil {
		return nil, err
	}
	v.Pact = snapshot.Pact
	return v.takeCredential(ctx, rejection)
}

// submit hands the call to the pact, and waits for the outcome of its payment if that is under way.
func (v *visit) submit(ctx context.Context, call pacts.Call) (*persistence.Snapshot, error) {
	snapshot, err := v.Pacts.Submit(v.bill.Pact, call)
	if errors.Is(err, persistence.ErrClaimed) {
		return v.reject(ctx, rails.Reject(rails.Unverified, "%v", err))
	}
	if _, owes := errors.AsType[engine.PaymentDue](err); owes {
		v.Pact = snapshot.Pact // it moved on between the trial and the call
		return v.takeCredential(ctx, nil)
	}
	if snapshot == nil {
		return nil, err
	}
	if attempt := snapshot.Pact.Attempt(v.bill.Party); attempt != nil && attempt.Call == v.bill.Call {
		return v.await(ctx, snapshot, attempt.Seq)
	}
	return snapshot, err
}

func (v *visit) await(ctx context.Context, snapshot *persistence.Snapshot, seq uint64) (_ *persistence.Snapshot, err error) {
	for {
		if snapshot.Pact.Receipt(v.bill.Call) != nil {
			return snapshot, nil
		}
		if attempt := snapshot.Pact.Attempt(v.bill.Party); attempt == nil || attempt.Seq != seq {
			return v.reject(ctx, rails.Reject(rails.Unverified, "the payment did not land and never can; no money has moved"))
		}
		if ctx.Err() != nil {
			return nil, errUnknown
		}
		if snapshot, err = v.Pacts.Await(ctx, v.bill.Pact, snapshot.Pact.Version); err != nil {
			return nil, err
		}
	}
}
