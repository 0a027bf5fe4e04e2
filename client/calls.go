package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// maxSignings bounds how often one call is signed while others keep moving the pact.
const maxSignings = 10

func (c *Client) needKey() error {
	if c.Party() == "" {
		return ErrNoKey
	}
	return nil
}

// signed wraps call in an envelope, ready to post to path.
func (c *Client) signed(path string, action wire.Action, call any, subject string, nonce uint64) (request, error) {
	if err := c.needKey(); err != nil {
		return request{}, err
	}
	envelope, err := wire.SignCall(c.key, action, call, subject, nonce, c.Clock())
	if err != nil {
		return request{}, err
	}
	return c.post(path, envelope.Canonical()), nil
}

func (c *Client) signedOnPact(id wire.PactID, action wire.Action, call any, nonce uint64) (request, error) {
	return c.signed(c.pactPath(id)+"/"+strings.TrimPrefix(string(action), "pacts."), action, call, c.subject(id), nonce)
}

// act signs call at the pact's present nonce and hands it to deliver, again if the nonce has gone stale.
func (c *Client) act(ctx context.Context, id wire.PactID, action wire.Action, call any,
	deliver func(context.Context, request) (engine.Record, error),
) (engine.Record, error) {
	for signings := 1; ; signings++ {
		present, err := c.Get(ctx, id)
		if err != nil {
			return engine.Record{}, err
		}
		r, err := c.signedOnPact(id, action, call, present.Pact.StateNonce)
		if err != nil {
			return engine.Record{}, err
		}
		record, err := deliver(ctx, r)
		if refusal.CodeOf(err) != refusal.StaleNonce || signings == maxSignings {
			return record, err
		}
	}
}

// Create makes a pact. Its id derives from the signed call, so the same spec
// signed in the same millisecond names the same pact.
func (c *Client) Create(ctx context.Context, spec engine.Spec) (engine.Record, error) {
	return c.create(ctx, spec)
}

// CreateJSON is Create for a spec that is JSON already. The server judges it as it is.
func (c *Client) CreateJSON(ctx context.Context, spec jsontext.Value) (engine.Record, error) {
	return c.create(ctx, spec)
}

func (c *Client) create(ctx context.Context, spec any) (engine.Record, error) {
	r, err := c.signed("/pacts", wire.ActionCreate, spec, "", 0)
	if err != nil {
		return engine.Record{}, err
	}
	return c.record(ctx, r)
}

// Withdraw takes the stake back from a pact that is not active yet.
func (c *Client) Withdraw(ctx context.Context, id wire.PactID) (engine.Record, error) {
	return c.act(ctx, id, wire.ActionWithdraw, struct{}{}, c.record)
}

// Evidence lists uploaded files, pages and, unless it is empty, a note.
func Evidence(blobs []wire.Digest, urls []string, note string) (items []engine.Evidence) {
	for _, hash := range blobs {
		items = append(items, engine.Evidence{Blob: hash})
	}
	for _, page := range urls {
		items = append(items, engine.Evidence{URL: page})
	}
	if note != "" {
		items = append(items, engine.Evidence{Note: note})
	}
	return items
}

// Propose claims that the work is done, and says how to split the pot.
func (c *Client) Propose(ctx context.Context, id wire.PactID, proposal engine.ProposeCall) (engine.Record, error) {
	return c.act(ctx, id, wire.ActionPropose, proposal, c.record)
}

// Cosign agrees to the proposal.
func (c *Client) Cosign(ctx context.Context, id wire.PactID) (engine.Record, error) {
	return c.act(ctx, id, wire.ActionCosign, struct{}{}, c.record)
}

// Object disputes the proposal.
func (c *Client) Object(ctx context.Context, id wire.PactID, objection engine.ObjectCall) (engine.Record, error) {
	return c.act(ctx, id, wire.ActionObject, objection, c.record)
}

// Verdict rules on a dispute. The client's key must be the evaluator's that the pact pinned.
func (c *Client) Verdict(ctx context.Context, id wire.PactID, verdict engine.Verdict) (engine.Record, error) {
	return c.act(ctx, id, wire.ActionVerdict, verdict, c.record)
}

// Poke applies the deadlines that are due.
func (c *Client) Poke(ctx context.Context, id wire.PactID) (engine.Record, error) {
	return c.record(ctx, request{method: http.MethodPost, url: c.server + c.pactPath(id) + "/poke"})
}

// CancelConsent is one party's agreement to cancel. It holds until ExpiresAt, or until the pact moves on.
type CancelConsent struct {
	PactID     wire.PactID    `json:"pactId"`
	StateNonce uint64         `json:"stateNonce"`
	ExpiresAt  wire.Millis    `json:"expiresAt"`
	Signature  engine.Consent `json:"signature"`
}

// CancelConsent signs an agreement to cancel the pact as it stands now. It sends nothing.
func (c *Client) CancelConsent(ctx context.Context, id wire.PactID, expiresAt wire.Millis) (CancelConsent, error) {
	if err := c.needKey(); err != nil {
		return CancelConsent{}, err
	}
	present, err := c.Get(ctx, id)
	if err != nil {
		return CancelConsent{}, err
	}
	nonce := present.Pact.StateNonce
	sig := c.key.Sign(wire.CancelDigest(c.subject(id), nonce, expiresAt))
	return CancelConsent{id, nonce, expiresAt, engine.Consent{Signer: c.Party(), Sig: sig}}, nil
}

// Cancel submits the parties' consents, and adds the client's own if it is missing.
// It never signs again: the others' consents hold for one nonce only.
func (c *Client) Cancel(ctx context.Context, id wire.PactID, expiresAt wire.Millis, consents ...engine.Consent) (engine.Record, error) {
	own, err := c.CancelConsent(ctx, id, expiresAt)
	if err != nil {
		return engine.Record{}, err
	}
	if !slices.ContainsFunc(consents, func(consent engine.Consent) bool { return consent.Signer == c.Party() }) {
		consents = append(slices.Clip(consents), own.Signature)
	}
	r, err := c.signedOnPact(id, wire.ActionCancel, engine.CancelCall{ExpiresAt: expiresAt, Sigs: consents}, own.StateNonce)
	if err != nil {
		return engine.Record{}, err
	}
	return c.record(ctx, r)
}

// BindAddress sets where this party is paid on a rail. The first binding wins.
func (c *Client) BindAddress(ctx context.Context, rail wire.Rail, address wire.Address) (wire.Binding, error) {
	path := "/rails/" + url.PathEscape(string(rail)) + "/address"
	r, err := c.signed(path, wire.ActionBindAddress, wire.Binding{Rail: rail, Address: address}, "", 0)
	if err != nil {
		return wire.Binding{}, err
	}
	return exchange[wire.Binding](ctx, c, r)
}
