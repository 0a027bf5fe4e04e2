package engine

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/offers"
	"pact/engine/wire"
)

// Audit checks a history with no server: it verifies every signature, replays
// each input under the rules, and demands the same entries and the same head.
// It returns the pact that the history leads to, also with an OperatorDecided error.
func Audit(history History) (*Pact, error) {
	p, err := Replay(history.Entries)
	switch {
	case err != nil:
		return nil, err
	case p.Head != history.Head:
		return nil, errors.New("the head is not the hash of the last entry: entries are missing")
	case !wire.Verify(p.Evaluator.Pubkey, wire.HeadDigest(p.ID.String(), p.Head), history.Sig):
		return nil, errors.New("the head is not signed by the evaluator key that the pact pinned")
	}
	var decided OperatorDecided
	for seq, raw := range history.Entries {
		if kind := factOf(raw).Fact; kind == factRecovered || kind == factWithdrawalRecovered {
			decided.Entries = append(decided.Entries, seq)
		}
	}
	if decided.Entries != nil {
		return p, decided
	}
	return p, nil
}

// OperatorDecided fails the audit of a history that is intact, but moves money on the operator's word alone.
type OperatorDecided struct{ Entries []int }

func (d OperatorDecided) Error() string {
	return fmt.Sprintf("the operator, not the rules, decided who got this pact's money: the entries %v claim a restore from a backup, "+
		"and no party signed them. Only their sums are checked, so compare the payouts with what you agreed and with the chain", d.Entries)
}

// Replay is Audit without the signature over the head, and it takes the operator's decisions.
func Replay(entries []jsontext.Value) (*Pact, error) {
	if len(entries) == 0 {
		return nil, errors.New("the history has no entries")
	}
	whole, err := Retrace(nil, entries)
	return whole.Pact, err
}

// Retrace replays entries on p, and returns the transition that made them.
func Retrace(p *Pact, entries []jsontext.Value) (Transition, error) {
	return wire.VerifyTogether(func(verify wire.Verifier) (Transition, error) { return retrace(p, entries, verify) })
}

func retrace(p *Pact, entries []jsontext.Value, verify wire.Verifier) (Transition, error) {
	whole := Transition{Pact: p}
	for _, raw := range entries {
		next, err := replayEntry(whole.Pact, raw, verify)
		if err != nil {
			return Transition{}, fmt.Errorf("entry %d: %w", p.entryCount()+len(whole.Entries), err)
		}
		whole = whole.Then(next)
	}
	return whole, nil
}

func (p *Pact) entryCount() int {
	if p == nil {
		return 0
	}
	return int(p.Version)
}

func replayEntry(p *Pact, raw jsontext.Value, verify wire.Verifier) (none Transition, _ error) {
	var entry Entry
	if err := wire.Decode(raw, "", &entry); err != nil {
		return none, err
	}
	if p != nil && entry.At < p.Memory.LastAt {
		return none, errors.New("its time is before that of the entry before it")
	}
	s := begin(p, entry.At)
	// A due deadline comes before anything else. The entry can claim only an outage, which the rules then weigh.
	if p != nil && s.due() {
		var claim struct {
			Outage Outage `json:"outage"`
		}
		if err := wire.DecodeKnown(entry.Input, "input", &claim); err != nil {
			return none, err
		}
		s.meetDeadline([]Outage{claim.Outage})
	} else {
		input, err := inputOf(p, entry, verify)
		if err != nil {
			return none, err
		}
		if err := s.take(input); err != nil {
			return none, fmt.Errorf("the rules refuse it: %w", err)
		}
	}
	claimed, err := wire.Canonical(raw)
	if err != nil {
		return none, err
	}
	if len(s.entries) != 1 || !bytes.Equal(s.entries[0], claimed) {
		return none, errors.New("it is not the entry that the rules give here: the hash chain or the order of events was altered")
	}
	return s.finish()
}

// inputOf rebuilds an entry's input, and checks its signatures.
func inputOf(p *Pact, entry Entry, verify wire.Verifier) (Input, error) {
	if p == nil {
		return firstInput(entry, verify)
	}
	var kind struct {
		Action wire.Action `json:"action"`
		fact
	}
	if err := wire.DecodeKnown(entry.Input, "input", &kind); err != nil {
		return nil, err
	}
	switch {
	case kind.Fact == factPaymentConfirmed:
		return PaymentConfirmed{Party: kind.Party, Attempt: kind.Attempt, Reference: kind.Reference}, nil
	case kind.Fact == factPaymentFailed:
		return PaymentFailed{Party: kind.Party, Attempt: kind.Attempt}, nil
	case kind.Fact == factPayerShort:
		return PayerShort{Party: kind.Party, Attempt: kind.Attempt}, nil
	case kind.Fact == factTransferReturned:
		return returnedTransfer{party: kind.Party, Arrival: Arrival{kind.Sender, kind.Amount, kind.Reference}}, nil
	case kind.Fact == factRecovered && kind.Recovery != nil:
		return *kind.Recovery, nil
	case kind.Fact == factWithdrawalRecovered && kind.Withdrawal != nil:
		return *kind.Withdrawal, nil
	case kind.Fact == factPayouts:
		return kind.Payouts, nil
	case kind.Fact != "":
		return nil, fmt.Errorf("the fact %q cannot occur at this time", kind.Fact)
	case kind.Action == wire.ActionPut:
		var u uploadEntry
		if err := wire.Decode(entry.Input, "input", &u); err != nil {
			return nil, err
		}
		return u.Upload, wire.CheckSignature(verify, "sig", u.Signer, wire.PutDigest(p.ID.String(), u.Hash, u.IssuedAt), u.Sig)
	}
	envelope, err := wire.OpenCall(entry.Input, kind.Action, p.ID.String(), verify)
	if err != nil {
		return nil, err
	}
	input, err := ParseCall(envelope, verify)
	if fund, ok := input.(Fund); ok {
		fund.Payment = &Payment{} // its outcome is a later entry
		return fund, err
	}
	return input, err
}

func firstInput(entry Entry, verify wire.Verifier) (Input, error) {
	if entry.Pinned == nil {
		return nil, errors.New("it does not say what the server pinned")
	}
	if entry.Pinned.Offer != nil {
		return acceptance(entry, verify)
	}
	envelope, err := wire.OpenCall(entry.Input, wire.ActionCreate, "", verify)
	if err != nil {
		return nil, err
	}
	return parseCreate(envelope, *entry.Pinned)
}

// acceptance checks that the seller signed the offer, and the buyer a call on that very offer.
func acceptance(entry Entry, verify wire.Verifier) (Input, error) {
	offer, _, err := offers.Open(entry.Pinned.Offer, verify)
	if err != nil {
		return nil, fmt.Errorf("its offer: %w", err)
	}
	envelope, err := wire.OpenCall(entry.Input, offers.ActionAccept, offer.ID.String(), verify)
	if err != nil {
		return nil, err
	}
	return parseAccept(envelope, offer, *entry.Pinned)
}
