package client

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"pact/engine"
	"pact/engine/wire"
)

// Profile reads a party's track records and payout addresses.
func (c *Client) Profile(ctx context.Context, party wire.PartyID) (engine.Profile, error) {
	return exchange[engine.Profile](ctx, c, c.get(withQuery("/parties/"+string(party), nil)))
}

// Statement reads one page of a party's postings, newest first. The first page has the cursor "".
func (c *Client) Statement(ctx context.Context, party wire.PartyID, cursor string) (engine.Statement, error) {
	query := url.Values{"cursor": {cursor}, "limit": {"1000"}}
	return exchange[engine.Statement](ctx, c, c.get(withQuery("/parties/"+string(party)+"/ledger", query)))
}

// Feed reads the changes to a party's pacts after cursor, or from the beginning if it is "".
// If there are none, it waits for one for up to wait, and at most 25 seconds.
func (c *Client) Feed(ctx context.Context, party wire.PartyID, cursor string, wait time.Duration) (engine.Feed, error) {
	query := url.Values{"cursor": {cursor}, "waitMs": {strconv.FormatInt(min(wait, maxLongPoll.Duration()).Milliseconds(), 10)}}
	return exchange[engine.Feed](ctx, c, c.get(withQuery("/parties/"+string(party)+"/feed", query)))
}
