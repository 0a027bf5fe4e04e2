package evaluator

import (
	"cmp"
	"math"

	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
)

// State is where a job stands.
type State string

// The states.
const (
	Queued   State = "queued"
	Running  State = "running"
	Retrying State = "retrying" // after an outage
	Referred State = "referred" // to the operator
)

// Dispute is a pact that waits for a verdict, as the operator sees it.
type Dispute struct {
	ID          wire.PactID          `json:"id"`
	Rail        wire.Rail            `json:"rail"`
	Pot         money.Amount         `json:"pot"`
	VerdictBy   wire.Millis          `json:"verdictBy"`
	State       State                `json:"state"`
	Reason      string               `json:"reason,omitzero"` // for the referral, or the retry
	ChecksToRun int                  `json:"checksToRun,omitzero"`
	Checks      []engine.CheckResult `json:"checks"`
	Dossier     wire.Digest          `json:"dossier,omitzero"`
}

type try struct {
	state  State
	outage string
}

func (e *Evaluator) note(id wire.PactID, latest try) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	latest.outage = cmp.Or(latest.outage, e.tries[id].outage)
	e.tries[id] = latest
}

func (e *Evaluator) forget(id wire.PactID) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	delete(e.tries, id)
}

func (e *Evaluator) latestTry(id wire.PactID) try {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.tries[id]
}

// Dispute returns nil for a pact that does not wait for a verdict.
func (e *Evaluator) Dispute(id wire.PactID) (*Dispute, error) {
	latest := e.latestTry(id)
	kept, err := e.Store.Case(id)
	if err != nil {
		return nil, err
	}
	snapshot, err := e.Pacts.Read(id)
	if err != nil || !snapshot.Pact.Judging() {
		return nil, err
	}
	pact := snapshot.Pact
	dispute := &Dispute{
		ID: id, Rail: pact.Rail, Pot: pact.Pot(), VerdictBy: pact.VerdictBy, State: cmp.Or(latest.state, Queued), Reason: latest.outage,
		ChecksToRun: len(pact.Checks) - len(kept.Checks), Checks: kept.Checks, Dossier: kept.Dossier,
	}
	if kept.Referred() {
		dispute.State, dispute.Reason = Referred, kept.Referral
	}
	return dispute, nil
}

// EachDispute visits the pacts that wait for a verdict, oldest first.
func (e *Evaluator) EachDispute(visit func(*Dispute) error) error {
	for ticket, err := range persistence.EachDue(e.Store, engine.QueueVerdicts, math.MaxInt64) {
		if err != nil {
			return err
		}
		dispute, err := e.Dispute(ticket.Pact)
		if dispute != nil {
			err = visit(dispute)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Overrule gives the operator's verdict, with the checks and the dossier if they are frozen.
func (e *Evaluator) Overrule(id wire.PactID, verdict engine.Verdict) (*persistence.Snapshot, error) {
	kept, err := e.Store.Case(id)
	if err != nil {
		return nil, err
	}
	snapshot, err := e.Pacts.Current(id)
	if err != nil {
		return nil, err
	}
	verdict.Checks, verdict.Dossier = kept.Checks, kept.Dossier
	input, err := e.sign(snapshot.Pact, verdict)
	if err != nil {
		return nil, err
	}
	return e.Pacts.Submit(id, pacts.Call{Input: input})
}
