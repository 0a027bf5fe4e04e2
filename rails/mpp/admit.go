package mpp

import (
	"bytes"
	"context"
	"crypto/hmac"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/tempo"
)

// How many seconds ahead a transaction's validBefore may be. Nodes refuse
// less, and a transaction that never lands holds its party's place until then.
const minValidity, maxValidity = 3, 90

// Admit implements rails.Intake.
func (in *Intake) Admit(ctx context.Context, bill rails.Bill, header rails.Headers) (*rails.Admission, error) {
	token, found := cutScheme(string(header(CredentialHeader)))
	if !found {
		return nil, nil
	}
	return in.admit(ctx, in.charge(bill), common.HexToAddress(string(bill.Payer)), token)
}

func (in *Intake) admit(ctx context.Context, charge charge, payer common.Address, token string) (*rails.Admission, error) {
	echoed, signed, err := parseCredential(token)
	if err != nil {
		return nil, err
	}
	expires, err := in.checkChallenge(charge, echoed)
	if err != nil {
		return nil, err
	}
	p := payment{Payer: payer, Payee: in.Account, Amount: charge.amount, Memo: memoOf(echoed), Hash: signed.Hash, ValidBefore: signed.ValidBefore}
	if err := checkTransfer(charge, p, signed); err != nil {
		return nil, err
	}

	// The block comes first, so that its state is from before the payment if there is no receipt.
	head, err := in.chain.Head(ctx)
	if err != nil {
		return nil, err
	}
	mined, err := in.chain.Receipt(ctx, signed.Hash)
	if err != nil {
		return nil, err
	}
	if mined != nil {
		// Its payer has broadcast it. A refusal would strand the money, however late
		// this is, and the payment's id keeps it from being credited twice.
		if in.find(p, mined.Logs) == nil {
			return nil, rails.Reject(rails.Unverified, "the transaction is on chain already, and paid nothing")
		}
		p.Searched = mined.Block - 1
		return p.admission(), nil
	}
	if err := checkTimes(signed, expires, chainTime(in.clock, head)); err != nil {
		return nil, err
	}
	if err := checkMinable(ctx, in.chain, head, signed, charge.amount); err != nil {
		return nil, err
	}
	p.Raw, p.Searched = signed.Raw, head.Number
	return p.admission(), nil
}

func (in *Intake) checkChallenge(charge charge, echoed challenge) (expires time.Time, _ error) {
	if !hmac.Equal([]byte(echoed.ID), []byte(in.idOf(echoed))) {
		return expires, rails.Reject(rails.BadChallenge, "this server did not issue the challenge, or it was altered")
	}
	due := charge.challenge(echoed.ID, echoed.Expires)
	due.Description = echoed.Description // it binds nothing, and a client may leave it out
	if name := echoed.differsFrom(due); name != "" {
		return expires, rails.Reject(rails.BadChallenge, "the challenge is for another call: its %s differs; send the very bytes that it answered", name)
	}
	return time.Parse(time.RFC3339, echoed.Expires)
}

// checkTransfer makes sure that a transaction makes the payment, and does nothing else.
func checkTransfer(charge charge, p payment, signed *tempo.Signed) error {
	due := charge.transfer(p.Memo)
	if signed.ChainID != charge.escrow.ChainID {
		return rails.Reject(rails.Unverified, "the transaction is for chain %d, not %d", signed.ChainID, charge.escrow.ChainID)
	}
	if len(signed.Calls) != 1 {
		return rails.Reject(rails.Unverified, "the transaction must make one call, not %d", len(signed.Calls))
	}
	call := signed.Calls[0]
	if !call.Value.IsZero() || len(call.Data) != len(due) || !bytes.HasPrefix(call.Data, evm.TransferWithMemo[:]) {
		return rails.Reject(rails.Unverified, "the call must be transferWithMemo, with no value")
	}
	argument := func(i int) common.Hash { return common.Hash(call.Data[len(evm.TransferWithMemo)+i*common.HashLength:]) }
	payee, amount, memo := argument(0), argument(1), argument(2)
	switch {
	case call.To != charge.escrow.Token:
		return rails.Reject(rails.Unverified, "the token must be %s, not %s", charge.escrow.Token, call.To)
	case payee != evm.Word(p.Payee):
		return rails.Reject(rails.Unverified, "the payee must be the escrow, %s", p.Payee)
	case amount.Cmp(evm.Units(p.Amount)) < 0:
		return rails.Reject(rails.Insufficient, "the amount must be %d units, not %d", p.Amount, amount.Big())
	case amount != evm.Units(p.Amount):
		return rails.Reject(rails.Unverified, "the amount must be %d units, not %d", p.Amount, amount.Big())
	case withoutClient(memo) != p.Memo:
		return rails.Reject(rails.Unverified, "the memo is not that of this challenge")
	case signed.Sender != p.Payer:
		return rails.Reject(rails.Unverified, "the signer is %s, not the party's railAddress %s", signed.Sender, p.Payer)
	}
	return nil
}

// chainTime is the time, in seconds, that the next block will have at least. The head may be old on a lagging node.
func chainTime(clock wire.Clock, head evm.Block) uint64 {
	return max(uint64(clock()/1000), uint64(head.Time))
}

func checkTimes(signed *tempo.Signed, expires time.Time, now uint64) error {
	end := uint64(expires.Unix())
	switch {
	case now >= end:
		return rails.Reject(rails.Expired, "the challenge has expired")
	case signed.ValidBefore == 0:
		return rails.Reject(rails.Unverified, "the transaction must have a validBefore")
	case signed.ValidBefore <= now+minValidity:
		return rails.Reject(rails.Expired, "the transaction's validBefore must be over %d s ahead; the time is %d", minValidity, now)
	case signed.ValidBefore > min(now+maxValidity, end+1): // some clients round up
		return rails.Reject(rails.Unverified, "the transaction's validBefore must be at most %d s ahead, and within the challenge's life; the time is %d", maxValidity, now)
	case signed.ValidAfter > now:
		return rails.Reject(rails.Unverified, "the transaction's validAfter is in the future; the time is %d", now)
	}
	return nil
}
