package storetest

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

var joiner = Key(3)

func listsMatchModel(b *bench) {
	newestFirst := b.mixedPacts(600)
	for _, party := range []wire.PartyID{"", Buyer.Party(), joiner.Party(), Key(4).Party()} {
		for _, creator := range []wire.PartyID{"", Seller.Party()} {
			for _, group := range []string{"", "a"} {
				for _, state := range []engine.State{"", engine.Created, engine.Active, engine.Cancelled, engine.Settled} {
					query := persistence.Query{Party: party, Creator: creator, GroupID: group, State: state, Limit: 37}
					b.Equal(selected(newestFirst, query), b.listed(query), "%+v", query)
				}
			}
		}
	}
	for _, query := range []persistence.Query{
		{}, {Before: 1}, {Before: 257}, {Before: 9999}, {State: engine.Active, Limit: 1},
		{Before: 256, State: engine.Created}, {Before: 1, GroupID: "a"}, {Before: 300, GroupID: "ab"},
	} {
		b.Equal(selected(newestFirst, query), b.listed(query), "%+v", query)
	}
}

// mixedPacts stores pacts that differ in every way that a list can ask about, and returns them newest first.
func (b *bench) mixedPacts(count int) (pacts []*persistence.Snapshot) {
	random := rand.New(rand.NewPCG(1, 2))
	var creations []*persistence.Change
	for i := range count {
		spec := Job(strconv.Itoa(i))
		spec.GroupID = []string{"", "a", "ab"}[random.IntN(3)]
		spec.OpenSlots = &engine.SlotsSpec{Count: 1, Deposit: engine.StakeOf(5), Bond: engine.StakeOf(0)}
		creations = append(creations, step(b.t, nil, Create(b.t, []wire.Key{Buyer, Seller}[random.IntN(2)], spec, start), start))
	}
	b.NoError(errors.Join(b.commitAtOnce(creations)...))
	for i, creation := range creations {
		pact := creation.After
		switch fate := random.IntN(12); {
		case i%250 == 0: // rare, so that a list must skip far
			for _, signer := range []wire.Key{joiner, Buyer, Seller} {
				pact = b.commit(b.call(pact, signer, wire.ActionFund))
			}
		case fate == 0:
			pact = b.commit(b.call(pact, joiner, wire.ActionFund))
		case fate == 1:
			pact = b.commit(b.call(b.commit(b.call(pact, joiner, wire.ActionFund)), joiner, wire.ActionWithdraw))
		case fate == 2:
			pact = b.commit(step(b.t, pact, engine.Poke{}, start+Window))
		}
		pacts = append(pacts, pact)
	}
	slices.SortFunc(pacts, func(a, b *persistence.Snapshot) int { return int(b.Serial) - int(a.Serial) })
	return pacts
}

// listedPact tells one version of one pact from every other.
type listedPact struct {
	Head wire.Digest `json:"head"`
}

func selected(pacts []*persistence.Snapshot, q persistence.Query) (list []listedPact) {
	for _, s := range pacts {
		if p := s.Pact; (q.Party == "" || p.Party(q.Party) != nil) && (q.Creator == "" || p.Creator == q.Creator) &&
			(q.GroupID == "" || p.GroupID == q.GroupID) && (q.State == "" || p.State == q.State) && (q.Before == 0 || s.Serial < q.Before) {
			list = append(list, listedPact{p.Head})
		}
	}
	return list
}

func (b *bench) listed(query persistence.Query) (list []listedPact) {
	for {
		page, err := b.List(query)
		b.NoError(err)
		var pacts []listedPact
		b.NoError(json.Unmarshal(page.Pacts, &pacts))
		b.True(query.Limit == 0 || len(pacts) <= query.Limit, "a page is over its limit")
		if list = append(list, pacts...); page.Next == 0 {
			return list
		}
		b.NotEqual(query.Before, page.Next, "the pages never end")
		query.Before = page.Next
	}
}
