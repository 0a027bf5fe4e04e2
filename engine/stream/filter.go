package stream

import (
	"bytes"
	"cmp"
	"slices"

	"pact/engine/wire"
)

// Filter selects events. An event must match one item of each list that is not
// empty. With only one of Public and Private set, the other form is left out.
type Filter struct {
	Public     *PublicFilter  `json:"public,omitzero"`
	Private    *PrivateFilter `json:"private,omitzero"`
	Publishers Publishers     `json:"publishers,omitzero"`
}

// PublicFilter selects public events.
type PublicFilter struct {
	Channels   []string       `json:"channels,omitzero"`
	Kinds      []string       `json:"kinds,omitzero"`
	Tags       []string       `json:"tags,omitzero"`
	Recipients []wire.PartyID `json:"recipients,omitzero"`
}

// PrivateFilter selects private events.
type PrivateFilter struct {
	KeyIDs []string `json:"keyIds,omitzero"`
}

// Publishers selects events of both forms. Deny wins.
type Publishers struct {
	Allow []wire.PartyID `json:"allow,omitzero"`
	Deny  []wire.PartyID `json:"deny,omitzero"`
}

// Matcher is a Filter in terms of labels.
type Matcher struct {
	ways   [][]anyOf // an event matches if it meets all the demands of one way; the rarest demand is first
	denied anyOf
}

// anyOf is a sorted set of labels, of which an event must have one.
type anyOf []Label

func compareLabels(a, b Label) int { return bytes.Compare(a[:], b[:]) }

func demand[Text ~string](f facet, values ...Text) anyOf {
	labels := labelsOf(f, values...)
	slices.SortFunc(labels, compareLabels)
	return labels
}

func (a anyOf) metBy(labels Labels) bool {
	for label := range labels.All {
		if _, found := slices.BinarySearchFunc(a, label, compareLabels); found {
			return true
		}
	}
	return false
}

// Matcher checks the filter and prepares it for use.
func (f Filter) Matcher() (*Matcher, error) {
	everything := f.Public == nil && f.Private == nil
	public, private := cmp.Or(f.Public, &PublicFilter{}), cmp.Or(f.Private, &PrivateFilter{})
	if err := cmp.Or(
		checkList("filter.public.channels", public.Channels, MaxListItems, checkName),
		checkList("filter.public.kinds", public.Kinds, MaxListItems, checkName),
		checkList("filter.public.tags", public.Tags, MaxListItems, checkTag),
		checkList("filter.public.recipients", public.Recipients, MaxListItems, checkParty),
		checkList("filter.private.keyIds", private.KeyIDs, MaxListItems, checkName),
		checkList("filter.publishers.allow", f.Publishers.Allow, MaxListItems, checkParty),
		checkList("filter.publishers.deny", f.Publishers.Deny, MaxListItems, checkParty),
	); err != nil {
		return nil, err
	}
	m, allowed := &Matcher{denied: demand(byPublisher, f.Publishers.Deny...)}, demand(byPublisher, f.Publishers.Allow...)
	if everything || f.Public != nil {
		m.addWay(demand(byRecipient, public.Recipients...), allowed, demand(byTag, public.Tags...),
			demand(byChannel, public.Channels...), demand(byKind, public.Kinds...), demand(byPrivacy, Public))
	}
	if everything || f.Private != nil {
		m.addWay(demand(byKeyID, private.KeyIDs...), allowed, demand(byPrivacy, Private))
	}
	return m, nil
}

func (m *Matcher) addWay(demands ...anyOf) {
	m.ways = append(m.ways, slices.DeleteFunc(demands, func(a anyOf) bool { return len(a) == 0 }))
}

// Matches judges an event by its labels.
func (m *Matcher) Matches(labels Labels) bool {
	return slices.ContainsFunc(m.ways, func(way []anyOf) bool {
		return !slices.ContainsFunc(way, func(a anyOf) bool { return !a.metBy(labels) })
	}) && !m.denied.metBy(labels)
}

// Triggers returns labels of which every matching event has at least one.
func (m *Matcher) Triggers() (labels []Label) {
	for _, way := range m.ways {
		labels = append(labels, way[0]...)
	}
	return labels
}
