package x402

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
)

const (
	// minLife is the seconds that facilitators demand of an authorization, so that it can reach a block.
	minLife = 6
	// maxLife bounds how many seconds an authorization can hold a place. It allows for a payer's fast clock.
	maxLife = 300
	// reorgMargin is how many blocks below the head at admission a reorg may still put the payment.
	reorgMargin = 256
)

// stored is the rails.Credential of x402.
type stored struct {
	Signed     signedAuthorization `json:"signed"`
	SearchFrom hexutil.Uint64      `json:"searchFrom"` // the first block that could hold the payment
}

// Admit implements rails.Intake.
func (r *Intake) Admit(ctx context.Context, bill rails.Bill, header rails.Headers) (*rails.Admission, error) {
	text := header(HeaderSignature)
	if len(text) == 0 {
		return nil, nil
	}
	payment, err := r.order(bill).read(text, bill.Payer)
	if err != nil {
		return nil, err
	}
	a := payment.Payload.Authorization
	if err := a.checkExpiry(r.now()); err != nil {
		return nil, err
	}
	head, err := r.chain.Head(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.checkWindow(max(r.now(), uint64(head.Time))); err != nil {
		return nil, err
	}
	s := stored{Signed: payment.Payload, SearchFrom: head.Number - min(head.Number, reorgMargin)}
	if err := r.checkPayable(ctx, s, payment.Extensions.Binding.Route.Salt != "", head); err != nil {
		return nil, err
	}
	credential, err := json.Marshal(s)
	return &rails.Admission{Payment: r.paymentID(a), Credential: credential}, err
}

// paymentID is the same for all that a payer signs with one nonce, since the token takes only one of them.
func (r *Intake) paymentID(a authorization) wire.PaymentID {
	return wire.PaymentID(fmt.Sprintf("%s/authorization/%x/%x/%x", r.CAIP2(), r.Token, a.From, a.Nonce))
}

// read decodes a PAYMENT-SIGNATURE header, and makes every check that needs neither clock nor chain.
func (o Order) read(header []byte, payer wire.Address) (paymentPayload, error) {
	payment, err := decodeHeader[paymentPayload](HeaderSignature, header)
	switch {
	case err != nil:
		return payment, rails.Reject(rails.Malformed, "%v", err)
	case payment.Version == 0 || len(payment.Payload.Signature) == 0:
		return payment, rails.Reject(rails.Malformed, "the %s header needs x402Version, accepted and a payload with a signature", HeaderSignature)
	case payment.Version != version || payment.Accepted.Scheme != scheme:
		return payment, rails.Reject(rails.Unsupported, "only the scheme %s of x402 version %d is taken", scheme, version)
	}
	if err := o.checkEcho(payment); err != nil {
		return payment, err
	}
	return payment, o.checkAuthorization(payment.Payload, payer)
}

// checkEcho compares a payment with the challenge for this request. A payer that sends no salt may leave the route out.
func (o Order) checkEcho(payment paymentPayload) error {
	if difference := payment.Accepted.differsFrom(o.price()); difference != "" {
		return rails.Reject(rails.BadChallenge, "the accepted %s", difference)
	}
	if payment.Resource != (resource{}) && payment.Resource.URL != o.URL {
		return rails.Reject(rails.BadChallenge, "the payment's resource must be %s", o.URL)
	}
	echoed := payment.Extensions.Binding.Route
	if echoed != (route{}) && echoed != o.extensions(echoed.Salt).Binding.Route {
		return rails.Reject(rails.BadChallenge, "the payment answers the challenge of another request; send the same bytes that were challenged")
	}
	if echoed.Salt == "" {
		return nil
	}
	if nonce, err := o.routeNonce(echoed.Salt); err != nil || nonce != payment.Payload.Authorization.Nonce {
		return rails.Reject(rails.BadChallenge, "the authorization's nonce does not derive from this request and its salt")
	}
	return nil
}

func (o Order) checkAuthorization(signed signedAuthorization, payer wire.Address) error {
	a := signed.Authorization
	switch {
	case a.To != o.PayTo:
		return rails.Reject(rails.Unverified, "the authorization must pay the escrow, %s", o.PayTo)
	case a.Value < o.Amount:
		return rails.Reject(rails.Insufficient, "the authorization is for %s, and %s is due", a.Value, o.Amount)
	case a.Value > o.Amount:
		return rails.Reject(rails.Unverified, "the authorization is for %s, and only %s is due", a.Value, o.Amount)
	case evm.Spell(a.From) != payer:
		return rails.Reject(rails.Unverified, "the authorization must be from the party's railAddress, %s", payer)
	case len(signed.Signature) > crypto.SignatureLength:
		return rails.Reject(rails.Unsupported, "contract wallets cannot pay here; sign with an ordinary key")
	}
	signer, err := evm.Signer(a.digest(o.Network), signed.Signature)
	switch {
	case err != nil:
		return rails.Reject(rails.Unverified, "%v; contract wallets cannot pay here", err)
	case signer != a.From:
		return rails.Reject(rails.Unverified, "the authorization is not signed by the key of %s for this token and chain; contract wallets cannot pay here", payer)
	}
	return nil
}

func (a authorization) checkExpiry(now uint64) error {
	if a.ValidBefore < now+minLife {
		return rails.Reject(rails.Expired, "the authorization's validBefore must be at least %d s ahead, and the time is %d", minLife, now)
	}
	return nil
}

func (a authorization) checkWindow(now uint64) error {
	switch {
	case a.ValidBefore > now+maxLife:
		return rails.Reject(rails.Unverified, "the authorization's validBefore must be at most %d s ahead, and the time is %d", maxLife, now)
	case a.ValidAfter > now:
		return rails.Reject(rails.Unverified, "the authorization's validAfter must have passed, and the time is %d", now)
	}
	return a.checkExpiry(now)
}

// checkPayable reads everything at one block by its number, so a node that lags behind fails instead of answering for an older one.
func (r *Intake) checkPayable(ctx context.Context, s stored, routeBound bool, head evm.Block) error {
	a := s.Signed.Authorization
	spent, err := r.spent(ctx, a, head.Number)
	if err != nil {
		return err
	}
	if spent {
		// Whoever submitted a route-bound authorization, it was made for this request. Any other may have been read off the chain.
		if routeBound {
			if used, err := r.findUse(ctx, s, head.Number); err != nil || used != nil && used.paid {
				return err
			}
		}
		return rails.Reject(rails.Unverified, "the authorization's nonce is already used or cancelled")
	}
	if short, err := r.lacksBalance(ctx, a, head.Number); err != nil {
		return err
	} else if short {
		return rails.Reject(rails.Insufficient, "%s holds less than the %s that is due", a.From, a.Value)
	}
	if a.ValidAfter >= uint64(head.Time) {
		return nil // it is good only from the next block on, so a trial would fail
	}
	_, err = r.chain.Call(ctx, r.Account, r.Token, s.Signed.callData(), head.Number)
	if evm.IsRevert(err) {
		return rails.Reject(rails.Unverified, "the token refuses this transfer: it may be paused, or %s may be blacklisted or a contract wallet", a.From)
	}
	return err
}
