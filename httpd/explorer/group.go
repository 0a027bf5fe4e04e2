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
	oldestFirst := slices.Clone(list.Pacts)
	slices.Reverse(oldestFirst)
	return Page{"group.html", struct {
		ID    string
		List  pactList
		Graph graph
	}{id, list, draw(oldestFirst)}}, err
}
