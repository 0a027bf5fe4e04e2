package client_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd/httpdtest"
)

func createAlone(t *testing.T, c *client.Client, work string) wire.PactID {
	record, err := c.Create(t.Context(), engine.Spec{
		Rail: wire.Mock, Proposer: c.Party(), Terms: wire.MustCanonical(engine.Terms{Spec: work}),
		Parties: []engine.PartySpec{{Party: c.Party(), Deposit: engine.StakeOf(5), Bond: engine.StakeOf(1)}},
	})
	require.NoError(t, err)
	return record.Pact.ID
}

// beforeSending is a transport that lets a test act between two requests of one call.
type beforeSending func(*http.Request)

func (hook beforeSending) RoundTrip(r *http.Request) (*http.Response, error) {
	hook(r)
	return http.DefaultTransport.RoundTrip(r)
}

func TestWaitRidesOutARestart(t *testing.T) {
	server := httpdtest.Start(t)
	agent, watcher := client.New(server.URL, wire.NewKey()), client.New(server.URL, wire.Key{})
	id := createAlone(t, agent, "work")
	polling, done := make(chan struct{}, 1), make(chan error, 1)
	watcher.HTTP = &http.Client{Transport: beforeSending(func(r *http.Request) {
		if r.URL.Query().Has("afterVersion") && len(polling) == 0 {
			polling <- struct{}{}
		}
	})}
	go func() {
		_, err := watcher.Wait(t.Context(), id, engine.Active)
		done <- err
	}()
	<-polling
	server.Restart()
	_, err := agent.Fund(t.Context(), id)
	require.NoError(t, err)
	require.NoError(t, <-done)
}

func TestAnAuditHoldsWhileThePactMovesOn(t *testing.T) {
	server := httpdtest.Start(t)
	agent, auditor := client.New(server.URL, wire.NewKey()), client.New(server.URL, wire.Key{})
	id := createAlone(t, agent, "work")
	auditor.HTTP = &http.Client{Transport: beforeSending(func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/history") {
			_, err := agent.Fund(t.Context(), id)
			assert.NoError(t, err)
		}
	})}
	replayed, err := auditor.Audit(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, engine.Active, replayed.State)
}

func TestListGoesOnFromItsCursor(t *testing.T) {
	c := client.New(httpdtest.Start(t).URL, wire.NewKey())
	created := []wire.PactID{createAlone(t, c, "one"), createAlone(t, c, "two")}
	first, err := c.List(t.Context(), client.Filter{Limit: 1})
	require.NoError(t, err)
	rest, err := c.List(t.Context(), client.Filter{Cursor: first.NextCursor})
	require.NoError(t, err)
	require.Len(t, rest.Pacts, 1)
	assert.Empty(t, rest.NextCursor)
	assert.ElementsMatch(t, created, []wire.PactID{first.Pacts[0].ID, rest.Pacts[0].ID})
}

func TestHealthNamesTheEvaluator(t *testing.T) {
	server := httpdtest.Start(t)
	health, err := client.New(server.URL, wire.Key{}).Health(t.Context())
	require.NoError(t, err)
	assert.True(t, health.OK)
	assert.Equal(t, server.Settings.EvaluatorKey.Party(), health.Evaluator.Pubkey)
}
