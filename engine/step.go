package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// Input is a signed call or a fact that the server has observed. The set is closed.
type Input interface {
	// apply makes every check before its first change, and calls s.record if it changed anything.
	apply(s *step) error
}

// Transition is the result of one or more steps. The caller must store all of
// it in one atomic write, and only then answer or act on them.
type Transition struct {
	Pact     *Pact
	Entries  []jsontext.Value // new history entries; none means that nothing changed
	Postings []ledger.Posting
	Notices  []Notice
	Took     bool // the input of the last step made an entry, and not only a deadline
}

// Then returns t followed by next, which must have started from t.Pact.
func (t Transition) Then(next Transition) Transition {
	return Transition{next.Pact, append(t.Entries, next.Entries...), append(t.Postings, next.Postings...), append(t.Notices, next.Notices...), next.Took}
}

// Step applies the deadlines that are due and then input to p, which is nil for
// a pact that does not exist yet. It never changes p. A deadline that fell in one of the
// outages moves instead.
//
// The transition is valid even when there is an error: a late call is refused,
// but the deadline that it missed still takes effect.
func Step(p *Pact, input Input, now wire.Millis, outages ...Outage) (Transition, error) {
	s := begin(p, now)
	for s.Pact != nil && s.due() {
		s.meetDeadline(outages)
		s.announce()
	}
	deadlines := len(s.entries)
	refused := s.take(input)
	transition, err := s.finish()
	transition.Took = len(transition.Entries) > deadlines
	return transition, cmp.Or(err, refused)
}

func begin(p *Pact, now wire.Millis) *step {
	if p == nil {
		return &step{now: now}
	}
	return &step{Pact: p.clone(), origin: p, now: max(now, p.Memory.LastAt), announced: p.State, awaited: p.lastToFund()}
}

func (s *step) finish() (Transition, error) {
	if len(s.entries) == 0 {
		return Transition{Pact: s.origin}, nil
	}
	if err := checkBooks(s.origin, s.Pact, s.postings); err != nil {
		return Transition{Pact: s.origin}, err
	}
	s.announce()
	return Transition{Pact: s.Pact, Entries: s.entries, Postings: s.postings, Notices: s.notices}, nil
}

// Poke asks for nothing but the deadlines that are due.
type Poke struct{}

func (Poke) apply(*step) error { return nil }

// ErrNoPact refuses an id that names no pact.
var ErrNoPact = refusal.New(refusal.NotFound, "there is no pact with this id on this server")

// step is a private copy of a pact while inputs are applied to it.
type step struct {
	*Pact
	now      wire.Millis
	entries  []jsontext.Value
	postings []ledger.Posting
	notices  []Notice

	origin    *Pact // as it was before
	announced State
	awaited   wire.PartyID
}

// signed is embedded by the inputs that arrive in an envelope.
type signed struct{ *wire.SignedCall }

func (c signed) envelope() *wire.SignedCall { return c.SignedCall }

func (s *step) take(input Input) error {
	if _, creates := input.(*Create); s.Pact == nil && !creates {
		return ErrNoPact
	}
	if call, ok := input.(interface{ envelope() *wire.SignedCall }); ok {
		envelope := call.envelope()
		if s.Pact != nil && s.tookEffect(idOf(envelope.Signer, envelope.Digest())) {
			return nil
		}
		if err := wire.CheckFresh(envelope.IssuedAt, s.now); err != nil {
			return err
		}
	}
	return input.apply(s)
}

// callID tells one call from the other few thousand at most that a pact takes.
// It covers the signer because the digest of an upload does not.
type callID [16]byte

func idOf(signer wire.PartyID, digest wire.Digest) callID {
	sum := wire.Sum(append(append(make([]byte, 0, 96), digest[:]...), signer...))
	return callID(sum[:])
}

func (p *Pact) tookEffect(id callID) bool {
	for known := range slices.Chunk(p.Memory.Calls, len(id)) {
		if callID(known) == id {
			return true
		}
	}
	return false
}

func (s *step) remember(id callID) { s.Memory.Calls = append(s.Memory.Calls, id[:]...) }

// advance records a call as a step of the lifecycle.
func (s *step) advance(call signed) {
	s.StateNonce++
	s.remember(idOf(call.Signer, call.Digest()))
	s.record(call.Canonical(), nil)
}

func (s *step) post(kind ledger.Kind, party wire.PartyID, amount money.Amount, reference string) {
	if amount != 0 {
		s.postings = append(s.postings, ledger.Posting{Kind: kind, Party: party, Amount: amount, Reference: reference})
	}
}

// Book is the pact's own money, read from its record.
func (p *Pact) Book() ledger.Book {
	var book ledger.Book
	if p == nil {
		return book
	}
	var escrowed money.Amount
	for i := range p.Parties {
		escrowed += p.Parties[i].PaidPot + p.Parties[i].PaidBond
	}
	if !p.State.Ended() {
		book.Escrowed = money.TotalOf(escrowed)
	}
	for i := range p.Payouts {
		if payout := &p.Payouts[i]; payout.Status.Owed() {
			book.Owed = book.Owed.Plus(money.TotalOf(payout.Amount))
		} else {
			book.PaidOut = book.PaidOut.Plus(money.TotalOf(payout.Amount))
		}
	}
	book.PaidIn = book.Liabilities().Plus(book.PaidOut)
	return book
}

// checkBooks stops a step whose postings and record disagree before it can be stored.
func checkBooks(before, after *Pact, postings []ledger.Posting) error {
	posted, err := before.Book().PostAll(postings)
	if err != nil {
		return fmt.Errorf("pact %s: %w", after.ID, err)
	}
	if recorded := after.Book(); posted != recorded {
		return fmt.Errorf("pact %s: the postings give %+v but the record gives %+v", after.ID, posted, recorded)
	}
	return nil
}
