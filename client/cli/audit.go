package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"pact/engine"
	"pact/engine/wire"
)

type auditCmd struct {
	Source string `arg:"" name:"id-or-file" help:"A pact's id, or a file from 'pact history' (- for stdin), which needs no server."`
}

type auditReport struct {
	OK            bool            `json:"ok"`
	PactID        wire.PactID     `json:"pactId"`
	State         engine.State    `json:"state"`
	Reason        engine.Reason   `json:"reason,omitzero"`
	Entries       uint64          `json:"entries"`
	Head          wire.Digest     `json:"head"`
	Evaluator     wire.PartyID    `json:"evaluator"` // the key that vouches for the head
	MatchesServer bool            `json:"matchesServer,omitzero"`
	Payouts       []engine.Payout `json:"payouts"`
	// OperatorDecided has the entries that move money on the operator's word alone.
	OperatorDecided []int `json:"operatorDecided,omitempty"`
}

func (cmd *auditCmd) Run(ctx context.Context, s *Session) error {
	var id wire.PactID
	online := id.UnmarshalText([]byte(cmd.Source)) == nil
	audit := func() (*engine.Pact, error) { return s.auditFile(ctx, cmd.Source) }
	if online {
		audit = func() (*engine.Pact, error) { return s.auditServer(ctx, id) }
	}
	p, err := audit()
	if err != nil {
		err = fmt.Errorf("the audit failed: %w", err)
	}
	if p == nil {
		return err
	}
	decided, _ := errors.AsType[engine.OperatorDecided](err)
	report := auditReport{err == nil, p.ID, p.State, p.Settlement.Reason, p.Version, p.Head, p.Evaluator.Pubkey, online, p.Payouts, decided.Entries}
	return errors.Join(err, s.Print(report))
}

func (s *Session) auditFile(ctx context.Context, path string) (*engine.Pact, error) {
	raw, err := s.readJSON(ctx, "the history", path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is neither a file nor a pact id", path)
	}
	if err != nil {
		return nil, err
	}
	var history engine.History
	if err := wire.Decode(raw, "", &history); err != nil {
		return nil, fmt.Errorf("%s is not what `pact history` prints: %w", path, err)
	}
	return engine.Audit(history)
}

func (s *Session) auditServer(ctx context.Context, id wire.PactID) (*engine.Pact, error) {
	c, err := s.Reader()
	if err != nil {
		return nil, err
	}
	return c.Audit(ctx, id)
}
