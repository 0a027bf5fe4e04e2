package market

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// maxPageBytes ends a page early, so that large templates cannot make one answer huge.
const maxPageBytes = 1 << 20

// Query selects live offers.
type Query struct {
	Keywords []offers.Keyword
	Limit    int
	Cursor   *uint64 // the Next of an earlier page
}

// Page is part of a list of offers.
type Page struct {
	found []entry
	now   wire.Millis
	Next  *uint64 // nil at the end of a search
}

// AppendOffers appends the offers as a JSON list.
func (p Page) AppendOffers(b []byte) jsontext.Value {
	b = append(b, '[')
	for i := range p.found {
		if i > 0 {
			b = append(b, ',')
		}
		b = offers.AppendListing(b, p.found[i].id, p.found[i].signed, p.found[i].stock, p.now)
	}
	return append(b, ']')
}

func (p Page) lastSerial() uint64 { return uint64(p.found[len(p.found)-1].stock.Serial) }

// start returns the query's cursor, or else the serial of the last offer.
func (m *Market) start(ctx context.Context, query Query) (offers.Serial, error) {
	if err := m.awaitLoad(ctx); err != nil {
		return 0, err
	}
	_, last := m.index.size()
	if query.Cursor != nil && *query.Cursor > uint64(last) {
		return 0, refusal.Field("cursor", "must be the nextCursor of an earlier answer from this server")
	}
	if query.Cursor != nil {
		return offers.Serial(*query.Cursor), nil
	}
	return last, nil
}

// Search returns the offers that match, newest first. It waits only for the index to load, until running ends.
func (m *Market) Search(running context.Context, query Query) (Page, error) {
	upTo, err := m.start(running, query)
	if err != nil {
		return Page{}, err
	}
	now := m.clock()
	found, more := m.index.find(selection{keywords: hashed(query.Keywords), upTo: upTo, newestFirst: true, limit: query.Limit}, now)
	page := Page{found: found, now: now}
	if more {
		page.Next = new(page.lastSerial() - 1)
	}
	return page, nil
}

// Watch returns the offers that match and were published after the cursor, oldest
// first. If there is none, it waits for one until wait ends.
func (m *Market) Watch(running, wait context.Context, query Query) (page Page, err error) {
	wanted := selection{keywords: hashed(query.Keywords), limit: query.Limit}
	if wanted.after, err = m.start(running, query); err != nil {
		return page, err
	}
	// Only an offer with the rarest keyword can match, so no other wakes this watcher.
	err = m.watchers.Until(wait, m.index.rarest(wanted.keywords), func() (bool, error) {
		_, wanted.upTo = m.index.size()
		var more bool
		page = Page{now: m.clock(), Next: new(uint64(wanted.upTo))}
		if page.found, more = m.index.find(wanted, page.now); more {
			page.Next = new(page.lastSerial())
		}
		wanted.after = wanted.upTo
		return len(page.found) > 0, nil
	})
	return page, err
}
