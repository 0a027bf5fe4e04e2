package engine

import (
	"maps"

	"pact/engine/ledger"
	"pact/engine/wire"
)

// Tally sums up every pact of a server, so that no question about the whole needs a scan.
type Tally struct {
	Pacts         map[State]int64           `json:"pacts"`
	Books         map[wire.Rail]ledger.Book `json:"books"`
	OpenByJudge   map[wire.PartyID]int64    `json:"openByJudge"` // open pacts for each pinned evaluator key
	Pending       Backlog                   `json:"pending"`
	MockBlobBytes int64                     `json:"mockBlobBytes"`
}

// Backlog counts the work that is not done yet.
type Backlog struct {
	Payouts         int64 `json:"payouts"`
	BlockedPayouts  int64 `json:"blockedPayouts"` // of those
	EvaluatorJobs   int64 `json:"evaluatorJobs"`
	FundingAttempts int64 `json:"fundingAttempts"`
}

// NewTally returns the tally of no pacts.
func NewTally() *Tally {
	return &Tally{Pacts: map[State]int64{}, Books: map[wire.Rail]ledger.Book{}, OpenByJudge: map[wire.PartyID]int64{}}
}

// Clone returns a copy that Apply may change.
func (t *Tally) Clone() *Tally {
	clone := *t
	clone.Pacts, clone.Books, clone.OpenByJudge = maps.Clone(t.Pacts), maps.Clone(t.Books), maps.Clone(t.OpenByJudge)
	return &clone
}

// Apply adds one change of a pact. If its postings would unbalance the rail's book, nothing changes.
func (t *Tally) Apply(before, after *Pact, postings []ledger.Posting) error {
	book, err := t.Books[after.Rail].PostAll(postings)
	if err != nil {
		return err
	}
	t.Books[after.Rail] = book
	if before != nil {
		t.count(before, -1)
	}
	t.count(after, +1)
	return nil
}

func (t *Tally) count(p *Pact, sign int64) {
	t.Pacts[p.State] += sign
	if !p.State.Ended() {
		t.OpenByJudge[p.Evaluator.Pubkey] += sign
	}
	if p.Judging() {
		t.Pending.EvaluatorJobs += sign
	}
	for i := range p.Payouts {
		if p.Payouts[i].Status.Owed() {
			t.Pending.Payouts += sign
		}
		if p.Payouts[i].Status == Blocked {
			t.Pending.BlockedPayouts += sign
		}
	}
	for i := range p.Memory.Funders {
		if p.Memory.Funders[i].Attempt != nil {
			t.Pending.FundingAttempts += sign
		}
	}
	if !p.Rail.Live() {
		for i := range p.Blobs {
			t.MockBlobBytes += sign * p.Blobs[i].Size
		}
	}
}
