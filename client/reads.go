package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"pact/engine"
	"pact/engine/wire"
)

const maxLongPoll wire.Millis = 25_000

func (c *Client) pactPath(id wire.PactID) string { return "/pacts/" + c.subject(id) }

func (c *Client) record(ctx context.Context, r request) (engine.Record, error) {
	record, err := exchange[engine.Record](ctx, c, r)
	if err == nil && (record.Pact == nil || record.Pact.Charter == nil) {
		err = c.foreign(errors.New("it holds no pact"))
	}
	return record, err
}

// Get reads a pact.
func (c *Client) Get(ctx context.Context, id wire.PactID) (engine.Record, error) {
	return c.record(ctx, c.get(c.pactPath(id)))
}

// WaitUntil long-polls a pact until done is true of it, or ctx ends.
func (c *Client) WaitUntil(ctx context.Context, id wire.PactID, done func(*engine.Pact) bool) (engine.Record, error) {
	record, err := c.Get(ctx, id)
	for err == nil && !done(record.Pact) {
		record, err = c.record(ctx, c.get(fmt.Sprintf("%s?afterVersion=%d&waitMs=%d", c.pactPath(id), record.Pact.Version, maxLongPoll)))
	}
	return record, err
}

// Wait returns once the pact is in one of states. If it no longer can be,
// Wait returns the record with an error that wraps ErrUnreachableState.
func (c *Client) Wait(ctx context.Context, id wire.PactID, states ...engine.State) (engine.Record, error) {
	record, err := c.WaitUntil(ctx, id, func(p *engine.Pact) bool {
		return slices.Contains(states, p.State) || p.State.Ended() ||
			!slices.ContainsFunc(states, func(wanted engine.State) bool { return follows(wanted, p.State) })
	})
	if err == nil && !slices.Contains(states, record.Pact.State) {
		err = fmt.Errorf("%w: the pact is %s", ErrUnreachableState, record.Pact.State)
	}
	return record, err
}

// follows relies on a pact only ever moving forward through engine.States.
func follows(later, earlier engine.State) bool {
	return slices.Index(engine.States[:], later) > slices.Index(engine.States[:], earlier)
}

// PaidOut is a condition for WaitUntil: the pact has ended, and no payout is pending.
func PaidOut(p *engine.Pact) bool { return p.State.Ended() && len(p.PendingPayouts()) == 0 }

// Filter selects pacts. Its zero value selects the newest of all.
type Filter struct {
	Party   wire.PartyID
	Creator wire.PartyID
	State   engine.State
	GroupID string
	Limit   int
	Cursor  string // the NextCursor of the page before
}

// List reads one page of pacts, newest first.
func (c *Client) List(ctx context.Context, filter Filter) (engine.PactPage, error) {
	query := url.Values{
		"party": {string(filter.Party)}, "creator": {string(filter.Creator)}, "state": {string(filter.State)},
		"groupId": {filter.GroupID}, "cursor": {filter.Cursor},
	}
	if filter.Limit != 0 {
		query.Set("limit", strconv.Itoa(filter.Limit))
	}
	return exchange[engine.PactPage](ctx, c, c.get(withQuery("/pacts", query)))
}

// withQuery leaves out the parameters that are empty.
func withQuery(path string, query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// Outcomes tells what party pays, and what it gets at best and worst under each ending.
func (c *Client) Outcomes(ctx context.Context, id wire.PactID, party wire.PartyID) (engine.Outlook, error) {
	return exchange[engine.Outlook](ctx, c, c.get(withQuery(c.pactPath(id)+"/outcomes", url.Values{"party": {string(party)}})))
}

// History reads a pact's log, which engine.Audit checks.
func (c *Client) History(ctx context.Context, id wire.PactID) (engine.History, error) {
	return exchange[engine.History](ctx, c, c.get(c.pactPath(id)+"/history"))
}

// Health is a server's report on itself.
type Health struct {
	OK          bool             `json:"ok"`
	Time        wire.Millis      `json:"time"`
	Version     string           `json:"version"`
	AccessMode  string           `json:"accessMode"`
	Rails       []wire.Rail      `json:"rails"`
	Evaluator   engine.Evaluator `json:"evaluator"`
	DurableKeys bool             `json:"durableKeys"`
	Pending     struct {
		Payouts         int `json:"payouts"`
		EvaluatorJobs   int `json:"evaluatorJobs"`
		FundingAttempts int `json:"fundingAttempts"`
	} `json:"pending"`
}

// Health reads /health. An unhealthy server gives an error with status 503.
func (c *Client) Health(ctx context.Context) (Health, error) {
	return exchange[Health](ctx, c, c.get("/health"))
}
