package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/stream"
	"pact/engine/wire"
)

// Parties that have only these tools hand each other their consents on the Agent Stream.
// All must sign the same expiry, so each takes the deadline of the pact's present state.

const (
	consentKind     = "cancel-consent"
	maxConsentPulls = 20
)

type consents map[wire.PartyID]engine.Consent

func (a *agent) addCancelTool(s *Server) {
	addAgentTool(s, tool{"pact_cancel", "Agree to cancel a pact",
		"agree to cancel an ACTIVE or PROPOSED pact, which returns every stake. Every party must call this; the last call cancels. " +
			"Until then the pact and its deadline go on, and the others see your request in pact_get. " +
			"Your consent cannot be taken back, but lapses when the pact takes its next step, such as a proposal.", commits}, a.cancel)
}

func (a *agent) cancel(ctx context.Context, in pactArgument) (pactView, error) {
	record, err := a.client.Get(ctx, in.ID)
	view, err := a.view(record, err)
	if err != nil || view.Ending == engine.ReasonMutual {
		return view, err
	}
	if !slices.Contains(view.YouCan, engine.VerbCancel) {
		return view, fmt.Errorf("only a party of an ACTIVE or PROPOSED pact can cancel it; this one is %s, and you can %v", view.State, view.YouCan)
	}
	p := record.Pact
	given, err := a.consent(ctx, p)
	if err != nil {
		return view, err
	}
	if len(given) < len(p.Parties) {
		view.Notice = a.cancelNotice(p, given)
		return view, nil
	}
	cancelled, err := a.client.Cancel(ctx, p.ID, view.Deadline, slices.Collect(maps.Values(given))...)
	if err != nil {
		if present, _ := a.client.Get(ctx, p.ID); present.Pact != nil && present.Pact.Settlement.Reason == engine.ReasonMutual {
			return a.view(present, nil) // another party was quicker
		}
	}
	return a.view(cancelled, err)
}

// consent adds this party's consent to the others', and posts it unless it is the last.
func (a *agent) consent(ctx context.Context, p *engine.Pact) (consents, error) {
	given, err := a.postedConsents(ctx, p)
	if _, posted := given[a.client.Party()]; err != nil || posted {
		return given, err
	}
	_, deadline := p.Deadline()
	own, err := a.client.CancelConsent(ctx, p.ID, deadline)
	if err != nil {
		return nil, err
	}
	if own.StateNonce != p.StateNonce {
		return nil, fmt.Errorf("the pact has just moved on from %s; read it, and call again if you still want to cancel", p.State)
	}
	if given[a.client.Party()] = own.Signature; len(given) == len(p.Parties) {
		return given, nil
	}
	if _, err := a.client.PublishEvent(ctx, stream.Event{
		Channel: consentChannel(p), Kind: consentKind, Body: wire.MustCanonical(own), ExpiresAt: stream.TimeOf(min(deadline, a.client.Clock()+stream.MaxLife)),
	}); err != nil {
		return nil, err
	}
	return a.postedConsents(ctx, p) // of two that post at once, at least one sees the other
}

func consentChannel(p *engine.Pact) string { return fmt.Sprintf("%s/%d", p.ID, p.StateNonce) }

// postedConsents returns the parties' valid consents to cancel p as it stands. Anyone can post anything, so all else is passed over.
func (a *agent) postedConsents(ctx context.Context, p *engine.Pact) (consents, error) {
	_, deadline := p.Deadline()
	digest := wire.CancelDigest(p.ID.String(), p.StateNonce, deadline)
	var parties []wire.PartyID
	for _, party := range p.Parties {
		parties = append(parties, party.Party)
	}
	given := consents{}
	for publishers := range slices.Chunk(parties, stream.MaxListItems) {
		pull := stream.Pull{Filter: stream.Filter{
			Public:     &stream.PublicFilter{Channels: []string{consentChannel(p)}, Kinds: []string{consentKind}},
			Publishers: stream.Publishers{Allow: publishers},
		}}
		for range maxConsentPulls {
			found, err := a.client.PullEvents(ctx, pull)
			if err != nil {
				return nil, err
			}
			for _, event := range found.Events {
				var body struct {
					Signature engine.Consent `json:"signature"`
				}
				if json.Unmarshal(event.Body, &body) == nil && wire.Verify(event.Publisher, digest, body.Signature.Sig) {
					given[event.Publisher] = engine.Consent{Signer: event.Publisher, Sig: body.Signature.Sig}
				}
			}
			if pull.Cursor = found.NextCursor; !found.More {
				break
			}
		}
	}
	return given, nil
}

func (a *agent) cancelNotice(p *engine.Pact, given consents) string {
	next := "If you agree too, call pact_cancel."
	if _, own := given[a.client.Party()]; own {
		next = "You are one of them. Each of the others must call pact_cancel."
	}
	return fmt.Sprintf("Not cancelled yet: %d of %d parties have agreed to cancel. %s", len(given), len(p.Parties), next)
}
