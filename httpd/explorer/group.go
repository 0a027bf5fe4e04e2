package explorer

import (
	"net/url"
	"slices"

	"pact/engine"
	"pact/engine/refusal"
	"pact/persistence"
)

// Group shows the pacts that share a groupId, and draws the money's way through them.
func (e *Explorer) Group(id string, before persistence.Serial) (Page, error) {
	if id == "" || len(id) > engine.MaxGroupIDBytes {
		return Page{}, refusal.Field("id", "must be a group's name, of 1 to %d bytes", engine.MaxGroupIDBytes)
	}
	list, err := e.listPacts(persistence.Query{GroupID: id, Before: before, Limit: pageLength}, "/explore/group", url.Values{"id": {id}})
	if err != nil {
		return Page{}, err
	}
	oldestFirst := slices.Clone(list.Pacts)
	slices.Reverse(oldestFirst)
	for i, pact := range oldestFirst {
		if !pact.State.Ended() {
			continue
		}
		snapshot, err := e.Store.Load(pact.ID)
		if err != nil {
			return Page{}, err
		}
		oldestFirst[i].Payouts = snapshot.Pact.Payouts
	}
	return Page{"group.html", struct {
		ID    string
		List  pactList
		Graph graph
	}{id, list, draw(oldestFirst)}}, nil
}
