package simulation_test

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

// check is a promise that the simulation holds the server to.
type check string

const (
	checkAnswers     check = "no answered call is lost"
	checkStoredFirst check = "nothing is sent before it is stored"
	checkPaidOnce    check = "nothing is paid twice"
	checkConserved   check = "money is conserved at every commit"
	checkEnds        check = "every pact ends and is paid"
	checkModel       check = "each party ends up with what the model says"
	checkDeadlines   check = "deadlines hold"
	checkOutages     check = "an outage picks no winner"
	checkNoPanic     check = "no actor panics"
)

func (t *trial) historyHas(text string) bool {
	part := []byte(text)
	return slices.ContainsFunc(t.history, func(entry jsontext.Value) bool { return bytes.Contains(entry, part) })
}

func (t *trial) checkAnswer(call *wire.SignedCall, answer *engine.Pact) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !slices.ContainsFunc(t.versions, func(p *engine.Pact) bool { return p.Head == answer.Head }) {
		t.fail(checkAnswers, "%s is answered with version %d, which is not on disk", call.Action, answer.Version)
	}
	if !t.historyHas(`"sig":"` + call.Sig.String()[:8]) {
		t.fail(checkAnswers, "%s is answered, and is not in the stored history", call.Action)
	}
}

// checkRefusal knows that each planned call is valid, unless a deadline came first.
func (t *trial) checkRefusal(err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if code := refusal.CodeOf(err); code != refusal.WrongState && code != refusal.PaymentReturned || !t.historyHas(`"fact":"deadline"`) {
		t.fail(checkModel, "a valid call is refused: %v", err)
	}
}

// checkCommit holds the new record against the chain.
func (t *trial) checkCommit(change *persistence.Change) {
	before, after := t.stored(), change.After.Pact
	if int(after.Version) != len(t.history)+len(change.Entries) {
		t.fail(checkAnswers, "version %d is written over a history of %d entries", after.Version, len(t.history))
	}
	if at := after.Memory.LastAt; at > t.world.latestTime() || before != nil && at < before.Memory.LastAt {
		t.fail(checkDeadlines, "an entry is dated %d, which is in the future or before the last", at)
	}
	for _, posting := range change.Postings {
		if posting.Kind == ledger.Deposit || posting.Kind == ledger.Bond {
			t.world.paymentOf(wire.PaymentID(posting.Reference)).booked += int64(posting.Amount)
		}
	}
	var in, held int64
	for _, p := range t.payments {
		if in += p.booked; p.booked != 0 && (p.booked != p.amount || !p.landed()) {
			t.fail(checkConserved, "the payment %s of %d is booked as %d; landed: %v", p.id, p.amount, p.booked, p.landed())
		}
	}
	for _, party := range after.Parties {
		if after.ClosedAt == 0 {
			held += int64(party.PaidPot + party.PaidBond)
		}
	}
	for _, payout := range after.Payouts {
		held += int64(payout.Amount)
		if sent := t.transferOf(payout.SettlementID); payout.Status == engine.Paid && (sent == nil || time.Now().Before(sent.final)) {
			t.fail(checkConserved, "%s is booked as paid, and the chain has not paid it", payout.SettlementID)
		}
	}
	if in != held {
		t.fail(checkConserved, "%d came in, and the record accounts for %d", in, held)
	}
}

// checkTransfer wants a stored payout of its own behind each transfer.
func (t *trial) checkTransfer(payout engine.Payout) {
	var owed, paid int64
	known := false
	for _, stored := range t.stored().Payouts {
		if stored.Party == payout.Party {
			owed += int64(stored.Amount)
			known = known || stored.SettlementID == payout.SettlementID
		}
	}
	for _, sent := range t.transfers {
		if sent.to == addressOf(payout.Party) {
			paid += sent.amount
		}
	}
	if paid > owed && owed > 0 {
		t.fail(checkPaidOnce, "%s is owed %d in all, and is paid %d", addressOf(payout.Party), owed, paid)
	}
	if !known {
		t.fail(checkStoredFirst, "%s is paid, and is not on disk", payout.SettlementID)
	}
}

// checkEnding runs once the world is at rest, and returns the model's reason.
func (t *trial) checkEnding(disk persistence.Store) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	pact := t.stored()
	if kept, err := disk.Load(pact.ID); err != nil || kept.Pact.Head != pact.Head {
		t.fail(checkAnswers, "the disk lacks version %d: %v", pact.Version, err)
	}
	if pact.ClosedAt == 0 || slices.ContainsFunc(pact.Payouts, func(p engine.Payout) bool { return p.Status != engine.Paid }) {
		t.fail(checkEnds, "it is %s, with the payouts %+v", pact.State, pact.Payouts)
	}

	t.outcome.ruled = t.historyHas(`"action":"pacts.verdict"`)
	end := t.ending(t.outcome)
	want := map[wire.Address]int64{addressOf(treasury): end.fee}
	got := map[wire.Address]int64{addressOf(treasury): 0}
	for i, party := range t.parties {
		want[addressOf(party)], got[addressOf(party)] = end.gains[i], 0
	}
	for _, p := range t.payments {
		if !p.lands.IsZero() {
			got[p.from] -= p.amount
		}
	}
	for _, sent := range t.transfers {
		got[sent.to] += sent.amount
	}
	if string(pact.Settlement.Reason) != end.reason || !maps.Equal(want, got) {
		t.fail(checkModel, "it ended as %s with %v, and the model says %s with %v", pact.Settlement.Reason, got, end.reason, want)
	}
	if planned := t.ending(t.intent); t.world.asPlanned(t) && (planned.reason != end.reason || !slices.Equal(planned.gains, end.gains)) {
		t.fail(checkModel, "it ended as %+v, and the plan was %+v", end, planned)
	}
	t.checkTimes(pact)
	t.checkOutages(pact)
	return end.reason
}

// checkTimes wants each call taken before its deadline, and no deadline early.
func (t *trial) checkTimes(p *engine.Pact) {
	inTime := func(at, deadline wire.Millis) bool { return at == 0 || at < deadline }
	fullWindow := func(from, deadline wire.Millis) bool { return from == 0 || deadline >= from+t.millis() }
	closedRight := map[engine.Reason]bool{
		engine.ReasonUnfunded:    p.ClosedAt >= p.FundBy,
		engine.ReasonUndelivered: p.ClosedAt >= p.PerformBy,
		engine.ReasonSilence:     p.ClosedAt >= p.ObjectBy,
		engine.ReasonNoVerdict:   p.ClosedAt >= p.VerdictBy,
		engine.ReasonCosigned:    p.ClosedAt < p.ObjectBy,
		engine.ReasonVerdict:     p.ClosedAt < p.VerdictBy,
		engine.ReasonMutual:      p.ClosedAt < max(p.PerformBy, p.ObjectBy),
	}[p.Settlement.Reason]
	if !closedRight || !inTime(p.ActiveAt, p.FundBy) || !inTime(p.ProposedAt, p.PerformBy) || !inTime(p.DisputedAt, p.ObjectBy) ||
		!fullWindow(p.CreatedAt, p.FundBy) || !fullWindow(p.ActiveAt, p.PerformBy) || !fullWindow(p.ProposedAt, p.ObjectBy) || !fullWindow(p.DisputedAt, p.VerdictBy) {
		t.fail(checkDeadlines, "a step is on the wrong side of its deadline: %s", wire.MustCanonical(p))
	}
}

// checkOutages spares a world whose clock has stepped, where a restarted server cannot know how long it was down.
func (t *trial) checkOutages(p *engine.Pact) {
	decisive := map[engine.Reason]wire.Millis{
		engine.ReasonUndelivered: p.PerformBy, engine.ReasonSilence: p.ObjectBy, engine.ReasonNoVerdict: p.VerdictBy,
	}[p.Settlement.Reason]
	for _, down := range t.world.outages {
		if stepped := t.world.latest.Load() != 0; !stepped && down.from < decisive && decisive <= down.to {
			t.fail(checkOutages, "it ended as %s by a deadline that fell in an outage", p.Settlement.Reason)
		}
	}
}
