// Package market publishes offers and finds them. The store holds the truth;
// an index in memory follows it, and answers searches and watches.
package market

import (
	"context"
	"errors"
	"sync"
	"time"

	"pact/actors/pacts"
	"pact/actors/supervise"
	"pact/actors/watch"
	"pact/engine"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	sweepEvery  = time.Second
	maxLoadWait = 20 * time.Second
)

var errLoading = refusal.New(refusal.Unavailable, "the server is still loading its offers; send the same bytes again later")

// Market is the way to every offer.
type Market struct {
	store    persistence.Market
	pacts    *pacts.Registry
	policy   *engine.Policy
	clock    wire.Clock
	index    *index
	watchers watch.Board[keyword]
	loaded   chan struct{}
	ticker   *supervise.Ticker

	mutex sync.Mutex            // held from reading a stock to indexing it, so that an older never follows a newer
	stale map[wire.OfferID]bool // those whose stock the index has yet to learn
}

// Start returns at once, and loads the open offers in the background.
func Start(system *supervise.System, store persistence.Market, registry *pacts.Registry, policy *engine.Policy, clock wire.Clock) *Market {
	m := &Market{
		store: store, pacts: registry, policy: policy, clock: clock,
		index: newIndex(), loaded: make(chan struct{}), stale: map[wire.OfferID]bool{},
	}
	registry.Listen(func(change *persistence.Change) {
		if after := change.After.Pact; after.Claim().Units != change.Before.State().Claim().Units {
			m.refresh(after.SourceOffer.ID)
		}
	})
	system.Metrics.NewGauge("pact_open_offers", func() float64 {
		open, _ := m.index.size()
		return float64(open)
	})
	m.ticker = system.Supervisor("market").Every(sweepEvery, m.maintain)
	return m
}

// Stop ends the work in the background.
func (m *Market) Stop() { m.ticker.Stop() }

func (m *Market) maintain(stopping func() bool) error {
	if m.isLoaded() {
		for now := m.clock(); m.index.dropExpired(now) && !stopping(); {
		}
	} else {
		last, err := m.store.OpenOffers(m.clock(), func(offer *offers.Signed, stock offers.Stock) bool {
			m.index.add(newEntry(offer), stock)
			return !stopping()
		})
		if err != nil || stopping() {
			return err
		}
		m.index.advanceTo(last)
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.isLoaded() {
		defer close(m.loaded)
	}
	return m.catchUp()
}

func (m *Market) isLoaded() bool {
	select {
	case <-m.loaded:
		return true
	default:
		return false
	}
}

func (m *Market) awaitLoad(ctx context.Context) error {
	if m.isLoaded() {
		return nil
	}
	select {
	case <-m.loaded:
		return nil
	case <-ctx.Done():
	case <-time.After(maxLoadWait):
	}
	return errLoading
}

// refresh tells the index of a stock that has changed on disk.
func (m *Market) refresh(id wire.OfferID) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.stale[id] = true; m.isLoaded() {
		_ = m.catchUp() // what stays stale is tried again, and reported, by maintain
	}
}

func (m *Market) catchUp() error {
	for id := range m.stale {
		stock, err := m.store.Stock(id)
		if err == nil {
			m.index.restock(stock)
		} else if !errors.Is(err, offers.ErrNoOffer) { // a pact may outlive its offer
			return err
		}
		delete(m.stale, id)
	}
	return nil
}

// Publish takes an offer whose signature has been checked. One that is known stays as it is.
func (m *Market) Publish(ctx context.Context, offer *offers.Signed) (offers.Stock, error) {
	if stock, err := m.store.Stock(offer.ID); !errors.Is(err, offers.ErrNoOffer) {
		return stock, err
	}
	if err := m.check(&offer.Offer); err != nil {
		return offers.Stock{}, err
	}
	if err := m.awaitLoad(ctx); err != nil {
		return offers.Stock{}, err
	}
	e := newEntry(offer)
	if err := m.index.space.reserve(e); err != nil {
		return offers.Stock{}, err
	}
	defer m.index.space.free(e)
	stock, err := m.store.Publish(offer, func(stock offers.Stock) { m.index.add(e, stock) })
	if err == nil {
		for _, k := range e.keywords {
			m.watchers.Notify(k)
		}
	}
	return stock, err
}

func (m *Market) check(offer *offers.Offer) error {
	if err := m.policy.CheckOffer(offer, m.clock()); err != nil || offer.PactID == (wire.PactID{}) {
		return err
	}
	_, err := m.pacts.Read(offer.PactID)
	if errors.Is(err, engine.ErrNoPact) {
		return refusal.Field("pactId", "names no pact on this server")
	}
	return err
}

// Retract closes offer on its seller's call. Pacts that came from it go on.
func (m *Market) Retract(offer *offers.Signed, stock offers.Stock, call *wire.SignedCall) (offers.Stock, error) {
	switch err := wire.Decode(call.Call, "", &struct{}{}); {
	case err != nil:
		return stock, err
	case call.StateNonce != 0:
		return stock, engine.ErrNonceWithoutPact
	case call.Signer != offer.By:
		return stock, refusal.New(refusal.Forbidden, "only its seller can retract an offer")
	case stock.Retracted:
		return stock, nil
	}
	if err := wire.CheckFresh(call.IssuedAt, m.clock()); err != nil {
		return stock, err
	}
	defer m.refresh(offer.ID)
	return m.store.Retract(offer.ID)
}
