package evaluator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"pact/actors/evaluator/dossier"
	"pact/actors/evaluator/judge"
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/blobs"
	"pact/sandbox"
)

var errNoSandbox = errors.New("the pact has checks, and this server has no sandbox to run them")

// DossierReserve is how far dossiers may overdraw the budget of mock blobs. Uploads may not, so they cannot stop a judgment.
const DossierReserve = 256 << 20

const noRoom judge.Referral = "the room for the dossiers of mock pacts is used up; raise PACT_MOCK_BLOB_BUDGET"

// freeze runs the checks and stores the dossier. From then on the facts of the case never change.
func (e *Evaluator) freeze(ctx context.Context, pact *engine.Pact) (kept persistence.Case, err error) {
	if !pact.Rail.Live() && e.Store.Tally().MockBlobBytes-DossierReserve >= e.MockBlobBudget {
		return kept, noRoom
	}
	from := dossier.Sources{Open: e.openBlob, Fetch: e.Fetcher}
	if from.Checks, from.Unpacking, err = e.runChecks(ctx, pact); err != nil {
		return kept, err
	}
	from.Now = e.Clock()
	file, err := dossier.Build(ctx, pact, from)
	// A check or a fetch that our own stop cut short says nothing about the parties.
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return kept, fmt.Errorf("build the dossier: %w", err)
	}
	staged, err := e.stageDossier(file)
	if err == nil {
		defer staged.Discard()
		err = staged.KeepForPact(e.Store, e.Clock())
	}
	if err != nil {
		return kept, fmt.Errorf("store the dossier: %w", err)
	}
	kept = persistence.Case{Dossier: staged.Hash, Size: staged.Size, Checks: from.Checks}
	return kept, e.Store.SaveCase(pact, kept)
}

func (e *Evaluator) runChecks(ctx context.Context, pact *engine.Pact) (results []engine.CheckResult, problems []string, err error) {
	if len(pact.Checks) == 0 {
		return nil, nil, nil
	}
	if e.Runner == nil {
		return nil, nil, errNoSandbox
	}
	workspace, err := sandbox.Prepare(ctx, pact, e.openBlob)
	if err != nil {
		return nil, nil, fmt.Errorf("unpack the deliverables: %w", err)
	}
	defer workspace.Close()
	for i, check := range pact.Checks {
		result, err := e.Runner.Run(ctx, check, workspace)
		if err != nil {
			return nil, nil, fmt.Errorf("run check %d: %w", i+1, err)
		}
		result.Output = fitOutput(result.Output, len(pact.Checks))
		results = append(results, result)
	}
	return results, workspace.Problems, nil
}

func (e *Evaluator) openBlob(hash wire.Digest) (io.ReadCloser, error) {
	body, _, err := e.Blobs.Open(hash)
	return body, err
}

func (e *Evaluator) stageDossier(file *dossier.Dossier) (*blobs.Staged, error) {
	encoded, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	return e.Blobs.Stage(bytes.NewReader(encoded))
}

// readDossier serves the first try too, so that the judge sees just what the parties can download.
func (e *Evaluator) readDossier(hash wire.Digest) (*dossier.Dossier, error) {
	body, err := e.openBlob(hash)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	file := new(dossier.Dossier)
	return file, json.UnmarshalRead(body, file)
}
