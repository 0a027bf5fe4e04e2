package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"pact/engine"
	"pact/engine/wire"
)

// Audit checks a pact's history, and that the server's record is the one that
// the history leads to. It returns the replayed pact, also with an engine.OperatorDecided error.
func (c *Client) Audit(ctx context.Context, id wire.PactID) (*engine.Pact, error) {
	// The record is read first, so that it belongs to a prefix of the history even if the pact moves on.
	record, err := c.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	history, err := c.History(ctx, id)
	if err != nil {
		return nil, err
	}
	latest, finding := engine.Audit(history)
	if latest == nil {
		return nil, finding
	}
	if latest.ID != id {
		return nil, fmt.Errorf("the server sent the history of another pact, %s", latest.ID)
	}
	replayed := latest
	if record.Pact.Version < latest.Version {
		if replayed, err = engine.Replay(history.Entries[:record.Pact.Version]); err != nil {
			return nil, err
		}
	}
	if !bytes.Equal(wire.MustCanonical(replayed), wire.MustCanonical(record.Pact)) {
		return nil, errors.New("the server's record is not the one that its history leads to")
	}
	return latest, finding
}
