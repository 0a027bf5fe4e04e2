package x402

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/sender"
)

// maxSendRounds bounds the tries to settle. The pauses double, so on Base they outlast any authorization.
const maxSendRounds = 8

var errNotLanded = errors.New("the facilitator has not landed the payment in time")

// Send implements rails.Intake.
func (r *Intake) Send(ctx context.Context, credential rails.Credential) error {
	var s stored
	if err := json.Unmarshal(credential, &s); err != nil {
		return err
	}
	if r.facilitator != nil {
		return r.settleUntilSpent(ctx, s.Signed)
	}
	return r.relayUntilSigned(ctx, s.Signed)
}

// relayUntilSigned asks again after a refusal, which may pass: an authorization that
// was admitted may be good only from the next block on, or the node may lag for a moment.
func (r *Intake) relayUntilSigned(ctx context.Context, signed signedAuthorization) (failure error) {
	a := signed.Authorization
	call := sender.Authorization{Payment: r.paymentID(a), Data: signed.callData(), Amount: a.Value, ValidBefore: a.expiry()}
	for round := range maxSendRounds {
		if failure = r.relay(ctx, call); failure == nil || pause(ctx, r.Poll<<round) != nil || r.now() >= a.ValidBefore {
			break
		}
	}
	return failure
}

// settleUntilSpent asks again whenever the nonce is unspent while the authorization lives, since a
// facilitator's word proves nothing and a reorg can drop the payment. The token takes it once at most.
func (r *Intake) settleUntilSpent(ctx context.Context, signed signedAuthorization) error {
	a := signed.Authorization
	spentAt := func(read func(context.Context) (evm.Block, error)) (spent bool) {
		if block, err := read(ctx); err == nil {
			spent, _ = r.spent(ctx, a, block.Number) // a node that is down is no reason not to settle
		}
		return spent
	}
	var failure error
	for round := range maxSendRounds {
		if !spentAt(r.chain.Head) {
			if r.now() >= a.ValidBefore {
				break
			}
			failure = r.facilitator.settle(ctx, signed)
		}
		if err := pause(ctx, r.Poll<<(round+1)); err != nil {
			return cmp.Or(failure, err)
		}
		if spentAt(r.chain.Confirmed) {
			return nil
		}
	}
	return cmp.Or(failure, errNotLanded)
}
