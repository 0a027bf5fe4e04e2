package persistence

import (
	"errors"

	"pact/engine"
	"pact/engine/wire"
)

// Cases keeps what the evaluator has found out about disputes.
type Cases interface {
	// SaveCase fails with ErrCaseClosed if the pact no longer waits for a verdict.
	SaveCase(pact *engine.Pact, c Case) error
	// Case returns the zero Case if none was saved. The commit that ends a pact leaves only Dossier and Size.
	Case(id wire.PactID) (Case, error)
	// Referrals counts the disputes that wait for the operator.
	Referrals() int64
	// LiveReferrals counts those of them that are on a live rail.
	LiveReferrals() int64
	// MockHearings is how often a model was asked about play money on a day.
	MockHearings(day int64) (int, error)
	// CountMockHearing adds one to that, unless it has reached the limit.
	CountMockHearing(day int64, limit int) (counted bool, err error)
}

// ErrCaseClosed refuses news of a dispute that is over.
var ErrCaseClosed = errors.New("the pact no longer waits for a verdict")

// Case is how far the judging of a dispute has come.
type Case struct {
	Dossier  wire.Digest          `json:"dossier,omitzero"` // a blob
	Size     int64                `json:"size,omitzero"`    // of the dossier; for a mock pact it counts in Tally.MockBlobBytes
	Checks   []engine.CheckResult `json:"checks,omitempty"`
	Referral string               `json:"referral,omitzero"` // why the operator must rule
}

// Frozen reports whether the checks have run and the dossier is stored.
func (c Case) Frozen() bool { return c.Dossier != wire.Digest{} }

// Referred reports whether the dispute is left to the operator.
func (c Case) Referred() bool { return c.Referral != "" }
