package scenarios

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
)

// Only the window whose deadline a scenario waits for is short.
const (
	instant wire.Millis = 200  // nothing has to happen within it
	brief   wire.Millis = 3000 // a few calls do
)

// stage is a server of its own for one scenario.
type stage struct {
	t        *testing.T
	ctx      context.Context
	url      string
	judge    *client.Client
	treasury wire.PartyID
}

func newStage(t *testing.T, change ...func(*httpd.Settings)) *stage {
	t.Parallel()
	server := httpdtest.Start(t, change...)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return &stage{t, ctx, server.URL, client.New(server.URL, server.Settings.EvaluatorKey), server.Settings.Treasury}
}

func (s *stage) agent() *client.Client { return client.New(s.url, wire.NewKey()) }

func (s *stage) agents(count int) []*client.Client {
	agents := make([]*client.Client, count)
	for i := range agents {
		agents[i] = s.agent()
	}
	return agents
}

func (s *stage) must(record engine.Record, err error) *engine.Pact {
	s.t.Helper()
	require.NoError(s.t, err)
	return record.Pact
}

func place(agent *client.Client, deposit, bond money.Amount) engine.PartySpec {
	return engine.PartySpec{Party: agent.Party(), Deposit: engine.StakeOf(deposit), Bond: engine.StakeOf(bond)}
}

func specOf(terms string, proposer wire.PartyID, parties ...engine.PartySpec) engine.Spec {
	return engine.Spec{Rail: wire.Mock, Parties: parties, Proposer: proposer, Terms: wire.MustCanonical(engine.Terms{Spec: terms})}
}

func allTo(agent *client.Client) []engine.Share {
	return []engine.Share{{Party: agent.Party(), BP: money.Whole}}
}

// deal is one pact on a stage. Its Pact is the latest answer.
type deal struct {
	*stage
	*engine.Pact
}

func (s *stage) create(creator *client.Client, spec engine.Spec) *deal {
	s.t.Helper()
	return &deal{s, s.must(creator.Create(s.ctx, spec))}
}

func (d *deal) fund(agents ...*client.Client) {
	d.t.Helper()
	for _, agent := range agents {
		d.Pact = d.must(agent.Fund(d.ctx, d.ID))
	}
}

func (d *deal) upload(agent *client.Client, content string) engine.Evidence {
	d.t.Helper()
	stored, err := agent.Upload(d.ctx, d.ID, strings.NewReader(content))
	require.NoError(d.t, err)
	return engine.Evidence{Blob: stored.Hash}
}

func (d *deal) download(agent *client.Client, evidence engine.Evidence) string {
	d.t.Helper()
	var content strings.Builder
	_, err := agent.Download(d.ctx, d.ID, evidence.Blob, &content)
	require.NoError(d.t, err)
	return content.String()
}

func (d *deal) propose(agent *client.Client, shares []engine.Share, evidence ...engine.Evidence) {
	d.t.Helper()
	d.Pact = d.must(agent.Propose(d.ctx, d.ID, engine.ProposeCall{Distribution: shares, Evidence: evidence}))
}

func (d *deal) cosign(agents ...*client.Client) {
	d.t.Helper()
	for _, agent := range agents {
		d.Pact = d.must(agent.Cosign(d.ctx, d.ID))
	}
}

func (d *deal) object(agent *client.Client, reason string, evidence ...engine.Evidence) {
	d.t.Helper()
	d.Pact = d.must(agent.Object(d.ctx, d.ID, engine.ObjectCall{Reason: reason, Evidence: evidence}))
}

func (d *deal) rule(ruling engine.Ruling, award engine.Award) {
	d.t.Helper()
	d.Pact = d.must(d.judge.Verdict(d.ctx, d.ID, engine.Verdict{Objection: ruling, Distribution: award, Reasoning: "The evidence decides it."}))
}

// await only reads, so a deadline that it waits for must fire by the pact's own timer.
func (d *deal) await(done func(*engine.Pact) bool) {
	d.t.Helper()
	d.Pact = d.must(d.judge.WaitUntil(d.ctx, d.ID, done))
}

type paid map[wire.PartyID]money.Amount

// ends waits for the payouts, audits the history, and checks what each recipient got.
func (d *deal) ends(state engine.State, reason engine.Reason, want paid) {
	d.t.Helper()
	d.await(client.PaidOut)
	audited, err := d.judge.Audit(d.ctx, d.ID)
	require.NoError(d.t, err)
	require.Equal(d.t, state, audited.State)
	require.Equal(d.t, reason, audited.Settlement.Reason)
	got := paid{}
	for _, payout := range audited.Payouts {
		require.Equal(d.t, engine.Paid, payout.Status)
		got[payout.Party] += payout.Amount
	}
	require.Equal(d.t, want, got)
}

func (s *stage) refused(status int, code refusal.Code, err error) {
	s.t.Helper()
	require.Equal(s.t, status, client.StatusOf(err), "%v", err)
	require.Equal(s.t, code, refusal.CodeOf(err))
}
