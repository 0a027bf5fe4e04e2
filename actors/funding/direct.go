package funding

import (
	"cmp"
	"context"
	"errors"

	"pact/engine"
	"pact/engine/refusal"
	"pact/persistence"
	"pact/rails"
)

var errOtherSender = refusal.Field("railAddress", "is not the address that sent the transfer")

// takeTransfer takes a fund that comes with the proof of a direct transfer. Nothing is stored until
// that is final: a place is not held for it, and the proof stays good however often it is shown.
func (v *visit) takeTransfer(ctx context.Context, direct rails.DirectIntake, proof *rails.Proof, err error) (*persistence.Snapshot, error) {
	if err == nil {
		var snapshot *persistence.Snapshot
		if snapshot, err = v.resume(proof); snapshot != nil || err != nil {
			return snapshot, err
		}
		if snapshot, err = v.credit(ctx, direct, proof); errors.Is(err, persistence.ErrClaimed) {
			return v.resume(proof)
		} else if err == nil {
			return snapshot, nil
		}
	}
	rejection, rejected := errors.AsType[*rails.Rejection](err)
	switch {
	case !rejected:
		return nil, err
	case v.Barred != nil:
		return nil, v.Barred
	}
	return v.reject(ctx, rejection)
}

// resume answers for a transfer that was taken before. It returns nothing for a new one.
func (v *visit) resume(proof *rails.Proof) (*persistence.Snapshot, error) {
	claim, err := v.Store.Claim(v.Pact.Rail, proof.Payment)
	if claim == nil {
		return nil, err
	}
	if claim.Pact != v.bill.Pact || claim.Party != v.bill.Party {
		return nil, persistence.ErrClaimed
	}
	// From the store, since the claim may be there a moment before its pact is published.
	snapshot, err := v.Store.Load(v.bill.Pact)
	if err != nil {
		return nil, err
	}
	if snapshot.Pact.Returned(engine.Origin{Sender: proof.Sender, Reference: proof.Reference}) {
		return nil, refusal.New(refusal.PaymentReturned, "this transfer could not fund the pact, and goes back to its sender")
	}
	if place := snapshot.Pact.Party(v.bill.Party); snapshot.Pact.Receipt(v.bill.Call) == nil && (place == nil || !place.Confirmed) {
		return nil, persistence.ErrClaimed // it paid for an earlier fund, and was withdrawn
	}
	return snapshot, nil
}

func (v *visit) credit(ctx context.Context, direct rails.DirectIntake, proof *rails.Proof) (*persistence.Snapshot, error) {
	if proof.Unsigned != nil {
		return nil, proof.Unsigned
	}
	// An address that is malformed or missing can be put right. One that the party has bound cannot.
	if !errors.Is(v.unfitAddress, persistence.ErrAddressBound) && v.unfitAddress != nil {
		return nil, v.unfitAddress
	}
	if err := v.mayCharge(); err != nil {
		return nil, err
	}
	amount, err := direct.AwaitTransfer(ctx, v.bill, proof)
	switch _, rejected := errors.AsType[*rails.Rejection](err); {
	case rejected:
		return nil, err
	case err != nil && ctx.Err() != nil:
		return nil, errUnknown
	case err != nil:
		return nil, v.unreachable(err)
	}
	transfer := engine.DirectTransfer{
		Fund: v.Call, Arrival: engine.Arrival{Sender: proof.Sender, Amount: amount, Reference: proof.Reference},
		Barred: cmp.Or(v.Barred, v.unfitAddress), Foreign: proof.Sender != v.bill.Payer,
	}
	if transfer.Barred == nil && transfer.Foreign {
		transfer.Barred = errOtherSender
	}
	call := v.call
	call.Input, call.Claim = transfer, &persistence.Claim{Payment: proof.Payment, Pact: v.bill.Pact, Party: v.bill.Party}
	return v.Pacts.Submit(v.bill.Pact, call)
}
