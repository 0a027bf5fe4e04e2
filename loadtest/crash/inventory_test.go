package crash

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

const buyers, inventory = 200, 10

// rush is many buyers after one offer. Its clock stands still, so a call that is made again has the same bytes.
type rush struct {
	*trial
	now    wire.Millis
	offer  wire.OfferID
	buyers []wire.Key
}

func TestBuyersRaceForAnInventory(t *testing.T) {
	tr := newTrial(t, t.TempDir())
	tr.start()
	for _, killAfter := range []int{0, 1, 1, 4, 8} {
		r := tr.newRush(fmt.Sprint("killed after sale ", killAfter))
		early := r.run(killAfter)
		if killAfter > 0 {
			tr.start()
		}
		won := r.run(0)
		require.Len(t, won, inventory)
		require.Subset(t, won, early, "a pact that was answered has been lost")
		r.check(slices.Collect(maps.Values(won)))
	}
}

func (t *trial) newRush(text string) *rush {
	seller := client.New(t.server.URL, wire.NewKey())
	r := &rush{trial: t, now: seller.Clock()}
	listing, err := seller.PublishOffer(t.Context(), offers.Offer{
		Text: text, ExpiresAt: r.now + wire.MaxClockSkew, Inventory: new(inventory),
		Template: jsontext.Value(`{"rail":"mock","price":"1000","buyerBond":"0","sellerBond":"0","terms":{"spec":"A seat."}}`),
	})
	require.NoError(t, err)
	r.offer = listing.ID
	for range buyers {
		r.buyers = append(r.buyers, wire.NewKey())
	}
	return r
}

// run lets every buyer accept at once, and kills the server when killAfter of them have won, unless that is 0.
func (r *rush) run(killAfter int) map[wire.PartyID]wire.PactID {
	var (
		mutex   sync.Mutex
		running sync.WaitGroup
		won     = map[wire.PartyID]wire.PactID{}
		cutOff  int
	)
	for _, key := range r.buyers {
		buyer := client.New(r.server.URL, key)
		buyer.Clock, buyer.Retry.Tries = func() wire.Millis { return r.now }, 1
		running.Go(func() {
			record, err := buyer.AcceptOffer(r.Context(), r.offer, engine.AcceptCall{AcceptanceID: "seat"})
			mutex.Lock()
			defer mutex.Unlock()
			switch {
			case err == nil:
				if won[key.Party()] = record.Pact.ID; len(won) == killAfter {
					r.server.Kill()
				}
			case killAfter > 0 && (errors.Is(err, client.ErrNoConnection) || errors.Is(err, client.ErrOutcomeUnknown)):
				cutOff++
			default:
				assert.Equal(r, refusal.OfferClosed, refusal.CodeOf(err), "%v", err)
			}
		})
	}
	running.Wait()
	r.Logf("%d buyers won, and %d were cut off", len(won), cutOff)
	return won
}

// check demands that the server has exactly the pacts that buyers were told of.
func (r *rush) check(won []wire.PactID) {
	reader := client.New(r.server.URL, wire.Key{})
	listing, err := reader.Offer(r.Context(), r.offer)
	require.NoError(r, err)
	assert.Zero(r, *listing.Remaining)
	page, err := reader.List(r.Context(), client.Filter{Party: listing.By})
	require.NoError(r, err)
	var stored []wire.PactID
	for _, p := range page.Pacts {
		stored = append(stored, p.ID)
	}
	assert.ElementsMatch(r, won, stored)
}
