package api

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

func (a *API) readPact(ctx *fasthttp.RequestCtx) error {
	q := queryOf(ctx)
	if !q.has("afterVersion") {
		snapshot, err := a.pactIn(ctx)
		return answerRecord(ctx, snapshot, err)
	}
	id, err := pactID(ctx)
	if err != nil {
		return err
	}
	afterVersion, waitMs := q.number("afterVersion", 0, 0, math.MaxInt64), q.waitMs(0)
	if q.err != nil {
		return q.err
	}
	return a.longPoll(ctx, waitMs, func(wait context.Context) error {
		snapshot, err := a.Pacts.Await(wait, id, afterVersion)
		return answerRecord(ctx, snapshot, err)
	})
}

func (a *API) pactIn(ctx *fasthttp.RequestCtx) (*persistence.Snapshot, error) {
	id, err := pactID(ctx)
	if err != nil {
		return nil, err
	}
	return a.Pacts.Read(id)
}

func (a *API) listPacts(ctx *fasthttp.RequestCtx) error {
	q := queryOf(ctx)
	wanted := persistence.Query{
		Party: q.party("party"), Creator: q.party("creator"), GroupID: q.text("groupId"),
		State:  engine.State(strings.ToUpper(strings.TrimSpace(q.text("state")))),
		Before: persistence.Serial(q.cursor()), Limit: q.limit(),
	}
	if wanted.State != "" && !slices.Contains(engine.States[:], wanted.State) {
		q.refuse("state", "must be one of %v", engine.States)
	}
	if q.err != nil {
		return q.err
	}
	page, err := a.Store.List(wanted)
	if err != nil {
		return err
	}
	var next string
	if page.Next != 0 {
		next = strconv.FormatUint(uint64(page.Next), 10)
	}
	answerPage(ctx, "pacts", page.Pacts, next)
	return nil
}

func (a *API) readOutcomes(ctx *fasthttp.RequestCtx) error {
	snapshot, err := a.pactIn(ctx)
	if err != nil {
		return err
	}
	q := queryOf(ctx)
	party := q.party("party")
	if q.err != nil {
		return q.err
	}
	if party == "" {
		return refusal.Field("party", "is missing: add ?party= and the id of the party to ask about")
	}
	outlook, err := snapshot.Pact.Outlook(party)
	if err != nil {
		return err
	}
	return answer(ctx, outlook)
}

func (a *API) readHistory(ctx *fasthttp.RequestCtx) error {
	snapshot, err := a.pactIn(ctx)
	if err != nil {
		return err
	}
	entries, err := a.Store.History(snapshot)
	if err != nil {
		return err
	}
	// An engine.History, put together by hand so that megabytes of entries are not parsed again.
	p := snapshot.Pact
	tail := fmt.Appendf(nil, `,"head":"%s"`, p.Head)
	if key, ok := a.EvaluatorKeys[p.Evaluator.Pubkey]; ok {
		tail = fmt.Appendf(tail, `,"sig":"%s"`, key.Sign(wire.HeadDigest(p.ID.String(), p.Head)))
	}
	answerParts(ctx, []byte(`{"entries":`), entries, append(tail, '}'))
	return nil
}
