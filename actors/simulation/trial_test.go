package simulation_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// trial is one pact: its plan, and what the disk, the chain and the clients have seen of it.
type trial struct {
	plan
	world   *world
	number  int
	turns   [kinds]atomic.Uint64
	signed  byte
	outcome course // as the clients were answered

	mutex     sync.Mutex
	versions  []*engine.Pact // each that was committed
	history   []jsontext.Value
	payments  []*payment
	transfers []transfer
	trace     []event
}

// event is a line of a trace, which is put into words only after a failure.
type event struct {
	at     time.Duration
	what   string
	detail any
}

func (t *trial) next(kind kind) operation {
	return operation{kind: kind, subject: uint64(t.number), turn: t.turns[kind].Add(1), trial: t}
}

func (t *trial) nextSignature() wire.Signature {
	t.signed++
	return wire.Signature{t.signed, 0xca, 0x11}
}

func (t *trial) stored() *engine.Pact {
	if len(t.versions) == 0 {
		return nil
	}
	return t.versions[len(t.versions)-1]
}

// commit holds the mutex throughout, so that no check finds the disk ahead of the trial.
func (t *trial) commit(disk persistence.Store, change *persistence.Change) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err := disk.Commit(change); err != nil {
		t.record("a commit is refused", err)
		return err
	}
	t.record("commit", change)
	t.checkCommit(change)
	t.versions, t.history = append(t.versions, change.After.Pact), append(t.history, change.Entries...)
	for _, claim := range change.Claims {
		t.world.paymentOf(claim.Payment).stored = true
	}
	return nil
}

func (t *trial) paymentsBy(party int) (count int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, p := range t.payments {
		if p.from == addressOf(t.parties[party]) {
			count++
		}
	}
	return count
}

func (t *trial) note(what string, detail any) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.record(what, detail)
}

// record is note for one who holds the mutex.
func (t *trial) record(what string, detail any) {
	t.trace = append(t.trace, event{t.world.elapsed(), what, detail})
}

// fail is for one who holds the mutex.
func (t *trial) fail(broken check, format string, args ...any) {
	var trace strings.Builder
	fmt.Fprintf(&trace, "plan: %+v\n", t.plan)
	events := append(t.world.events(), t.trace...)
	slices.SortStableFunc(events, func(a, b event) int { return int(a.at - b.at) })
	for _, e := range events {
		fmt.Fprintf(&trace, "%9.3fs  %s %s\n", e.at.Seconds(), e.what, describe(e.detail))
	}
	t.world.fail(broken, fmt.Sprintf("pact %d: ", t.number)+fmt.Sprintf(format, args...), trace.String())
}

func (t *trial) failUnlocked(broken check, format string, args ...any) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.fail(broken, format, args...)
}

func describe(detail any) string {
	switch detail := detail.(type) {
	case nil:
		return "(ok)"
	case engine.Payout:
		return fmt.Sprintf("%d to %s as %s", detail.Amount, addressOf(detail.Party), detail.SettlementID)
	case *persistence.Change:
		pact := detail.After.Pact
		text := fmt.Sprintf("of version %d, %s %s", pact.Version, pact.State, pact.Settlement.Reason)
		for _, posting := range detail.Postings {
			text += fmt.Sprintf("; %s %d %s", posting.Kind, posting.Amount, addressOf(posting.Party))
		}
		return text
	}
	return fmt.Sprint(detail)
}
