package actors_test

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence/storetest"
)

// Calls arrive at the very moment at which their actors go idle, and all the deadlines fall together.
func TestACrowdIsRefundedOnce(t *testing.T) {
	run(t, func(s *server) {
		const crowd = 300 // more than the keeper wakes at once
		var buyers sync.WaitGroup
		for i := range crowd {
			p := s.create(strconv.Itoa(i))
			fund := s.call(p, buyer, wire.ActionFund)
			buyers.Go(func() {
				for range 3 {
					time.Sleep(2 * time.Second)
					_, err := s.Submit(p.ID, fund)
					assert.NoError(s.t, err)
				}
			})
		}
		buyers.Wait()
		pass(storetest.Window.Duration())
		tally := s.store.Tally()
		s.EqualValues(crowd, tally.Pacts[engine.Cancelled])
		s.Equal(money.TotalOf(crowd*1000), tally.Books[wire.Mock].PaidIn)
		s.Equal(money.TotalOf(crowd*1000), tally.Books[wire.Mock].PaidOut)
		s.Len(s.rail.asked(), crowd)
		s.Zero(s.LiveActors())
	})
}
