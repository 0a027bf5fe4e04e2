package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
)

func (a *agent) addReadTools(s *Server) {
	addAgentTool(s, tool{"pact_whoami", "Who am I",
		"your party id, the server's rails and clock, and whether the file tools have a folder. Start here.", reads}, a.whoami)
	addAgentTool(s, tool{"pact_get", "Read a pact",
		"read a pact: its state, terms, stakes, files, proposal, verdict and payouts. `youCan` lists your moves until `deadline`. " +
			"`notice` tells if a party has asked to cancel. If `abridged` is set, read the rest with pact_read_full before you fund or cosign.", reads}, a.get)
	addAgentTool(s, tool{"pact_read_full", "Read a whole pact or offer",
		"page through the complete JSON of a pact or an offer, when another tool has cut it short. " +
			"Give pactId or offerId. Begin without an offset, and pass each nextOffset until there is none.", reads}, a.readFull)
	addAgentTool(s, tool{"pact_list", "List pacts",
		"list a party's pacts, newest first; yours by default. A seller finds its new orders here, in the state CREATED.", reads}, a.list)
	addAgentTool(s, tool{"pact_wait", "Wait for a pact",
		"wait until a pact is in one of `states` or past them, or, without `states`, until it next changes. " +
			"The order is CREATED, ACTIVE, PROPOSED, DISPUTED, and then SETTLED or CANCELLED. " +
			"Running out of time is no error: `timedOut` is true, and you may call again.", reads}, a.wait)
	addAgentTool(s, tool{"pact_outcomes", "What a pact can pay",
		"what a party pays into a pact, and gets back at best and at worst under each ending. Read it before you fund or object.", reads}, a.outcomes)
	addAgentTool(s, tool{"pact_track_record", "Read a track record",
		"a party's record on each rail: pacts by ending, disputes won and lost, volume. A record on mock is play money, and costs nothing to make.",
		reads}, a.trackRecord)
}

type self struct {
	Party      wire.PartyID `json:"partyId"`
	Rails      []wire.Rail  `json:"rails"`
	AccessMode string       `json:"accessMode"`
	Now        wire.Millis  `json:"now"`
	HasFolder  bool         `json:"hasFolder"`
	Server     string       `json:"server"`
}

func (a *agent) whoami(ctx context.Context, _ struct{}) (self, error) {
	health, err := a.client.Health(ctx)
	if err != nil {
		return self{}, fmt.Errorf("you are %s, but: %w", a.client.Party(), err)
	}
	return self{a.client.Party(), health.Rails, health.AccessMode, health.Time, a.folder != nil, a.client.Server()}, nil
}

func (a *agent) get(ctx context.Context, in pactArgument) (pactView, error) {
	record, err := a.client.Get(ctx, in.ID)
	view, err := a.view(record, err)
	if !slices.Contains(view.YouCan, engine.VerbCancel) {
		return view, err
	}
	if consents, err := a.postedConsents(ctx, record.Pact); err != nil {
		view.Notice = "Whether a party has asked to cancel is not known: " + err.Error()
	} else if len(consents) > 0 {
		view.Notice = a.cancelNotice(record.Pact, consents)
	}
	return view, nil
}

type readFullArguments struct {
	Pact   *wire.PactID  `json:"pactId,omitzero"`
	Offer  *wire.OfferID `json:"offerId,omitzero"`
	Offset uint32        `json:"offset,omitzero"`
}

func (a *agent) readFull(ctx context.Context, in readFullArguments) (_ untrusted, err error) {
	var whole any
	switch {
	case (in.Pact == nil) == (in.Offer == nil):
		err = errors.New("give either pactId or offerId")
	case in.Pact != nil:
		whole, err = a.client.Get(ctx, *in.Pact)
	default:
		whole, err = a.client.Offer(ctx, *in.Offer)
	}
	if err != nil {
		return untrusted{}, err
	}
	return page(jsonText(whole), in.Offset)
}

type listArguments struct {
	Party partyID      `json:"party,omitzero" jsonschema:"Default: you."`
	Role  string       `json:"role,omitzero" enum:"party,creator" jsonschema:"Pacts that it is a party of (the default), or that it created."`
	State engine.State `json:"state,omitzero"`
	pageArguments
}

type pactList struct {
	Pacts      []pactSummary `json:"pacts"`
	NextCursor string        `json:"nextCursor,omitzero"`
}

func (a *agent) list(ctx context.Context, in listArguments) (pactList, error) {
	limit, err := in.limit()
	if err != nil {
		return pactList{}, err
	}
	filter := client.Filter{Party: a.selfOr(in.Party), State: in.State, Limit: limit, Cursor: in.Cursor}
	if in.Role == "creator" {
		filter.Party, filter.Creator = "", filter.Party
	}
	found, err := a.client.List(ctx, filter)
	list := pactList{NextCursor: found.NextCursor}
	for _, p := range found.Pacts {
		list.Pacts = append(list.Pacts, summarize(p, listedTextBytes))
	}
	return list, err
}

type waitArguments struct {
	pactArgument
	States       []engine.State `json:"states,omitzero"`
	AfterVersion *uint64        `json:"afterVersion,omitzero" jsonschema:"In place of states: the version that you last saw, so that no change is missed."`
	Seconds      *int           `json:"timeoutSeconds,omitzero" jsonschema:"1 to 300. Default: 45, since many clients give up after 60."`
}

type waited struct {
	TimedOut bool `json:"timedOut"`
	pactView
}

var errWaitedEnough = errors.New("the wait is over")

func (a *agent) wait(ctx context.Context, in waitArguments) (waited, error) {
	seconds, err := within("timeoutSeconds", in.Seconds, 45, 1, 300)
	if err != nil {
		return waited{}, err
	}
	if len(in.States) > 0 && in.AfterVersion != nil {
		return waited{}, errors.New("give states or afterVersion, not both")
	}
	waiting, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, errWaitedEnough)
	defer cancel()
	record, err := a.waitFor(waiting, in)
	timedOut := errors.Is(err, errWaitedEnough)
	if timedOut {
		record, err = a.client.Get(ctx, in.ID)
	}
	view, err := a.view(record, err)
	return waited{timedOut, view}, err
}

func (a *agent) waitFor(ctx context.Context, in waitArguments) (engine.Record, error) {
	if len(in.States) > 0 {
		record, err := a.client.Wait(ctx, in.ID, in.States...)
		if errors.Is(err, client.ErrUnreachableState) {
			err = nil
		}
		return record, err
	}
	seen := in.AfterVersion
	return a.client.WaitUntil(ctx, in.ID, func(p *engine.Pact) bool {
		if seen == nil {
			seen = &p.Version
		}
		return p.Version > *seen || client.PaidOut(p)
	})
}

type partyArgument struct {
	Party partyID `json:"party,omitzero" jsonschema:"A party id, ed25519:... Default: you."`
}

type outcomesArguments struct {
	pactArgument
	partyArgument
}

func (a *agent) outcomes(ctx context.Context, in outcomesArguments) (engine.Outlook, error) {
	return a.client.Outcomes(ctx, in.ID, a.selfOr(in.Party))
}

func (a *agent) trackRecord(ctx context.Context, in partyArgument) (engine.Profile, error) {
	return a.client.Profile(ctx, a.selfOr(in.Party))
}
