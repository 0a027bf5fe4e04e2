package admin

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"pact/actors/evaluator"
	"pact/engine"
	"pact/engine/wire"
)

const (
	// Disputes lists the pacts that wait for a verdict.
	Disputes Call[struct{}, evaluator.Dispute] = "/disputes"
	// Verdict has the server sign the operator's ruling, with the key that the pact pinned.
	Verdict Call[Ruling, Ruled] = "/verdict"
)

// Ruling is the operator's verdict on a pact.
type Ruling struct {
	Pact    wire.PactID    `json:"pact"`
	Verdict engine.Verdict `json:"verdict"`
}

// Ruled is the pact after a verdict.
type Ruled struct {
	Record      jsontext.Value `json:"record"`
	ChecksUnrun bool           `json:"checksUnrun"`
}

func (o *Office) disputes(_ context.Context, _ struct{}, send func(*evaluator.Dispute) error) error {
	return o.Evaluator.EachDispute(send)
}

func (o *Office) verdict(_ context.Context, ruling Ruling, send func(*Ruled) error) error {
	snapshot, err := o.Evaluator.Overrule(ruling.Pact, ruling.Verdict)
	if err != nil {
		return err
	}
	pact := snapshot.Pact
	return send(&Ruled{snapshot.AppendRecord(nil), pact.Verdict != nil && len(pact.Verdict.Checks) < len(pact.Checks)})
}
