//go:build rails

package onchain

import (
	"errors"
	"flag"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"pact/engine"
	"pact/rails/evm/evmtest"
)

var seed = flag.Uint64("seed", 1, "picks the node's failures and the moments of the kills")

// storm makes the node fail now and then, in every way.
type storm struct {
	w      *world
	mutex  sync.Mutex
	random *rand.Rand
}

func (s *storm) below(n int) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.random.IntN(n)
}

func (s *storm) mishap(call *evmtest.Call) error {
	odds := 80
	if call.Method == sendMethod || call.Method == receiptMethod {
		odds = 12
	}
	switch s.below(odds) {
	case 0:
		return evmtest.ErrHangUp
	case 1:
		return errors.New("rate limit of " + rpcSecret)
	case 2:
		if call.Method == receiptMethod {
			call.Result = []byte("null") // as from a node that lags
		}
	}
	return nil
}

// rage runs each round under the storm, and kills the server soon after it.
func (s *storm) rage(rounds int, round func(int)) {
	w := s.w
	for i := range rounds {
		w.node.Before(evmtest.AnyMethod, s.mishap)
		w.node.After(evmtest.AnyMethod, s.mishap)
		round(i)
		killAt := w.node.Count(evmtest.AnyMethod) + 10 + s.below(100)
		w.until("it is time for a kill", func() bool { return w.node.Count(evmtest.AnyMethod) >= killAt })
		w.kill()
		w.node.Before(evmtest.AnyMethod, nil)
		w.node.After(evmtest.AnyMethod, nil)
		w.start()
	}
}

func TestKillsUnderLoadWithAFailingNode(t *testing.T) {
	const rounds, salesPerRound = 4, 6
	t.Logf("-seed %d", *seed)
	onEach(t, bothRails, func(w *world) {
		s := &storm{w: w, random: rand.New(rand.NewPCG(*seed, 0))}
		w.chain.Automine(false)
		defer w.chain.MineEvery(blockTime)()

		var funds []*fund
		s.rage(rounds, func(int) {
			for range salesPerRound {
				d := w.newSale()
				funds = append(funds, d.signFund(d.buyer).authorize())
			}
			for _, f := range funds {
				f.sendLater()
			}
		})
		w.expire()
		for _, f := range funds {
			if f.pact().State == engine.Created {
				assert.Empty(w, f.buyer.paid())
				w.requireStatus(http.StatusPaymentRequired, f.send())
				f.pay()
			}
		}

		s.rage(rounds, func(round int) {
			for _, f := range funds[round*salesPerRound:][:salesPerRound] {
				f.settle()
			}
		})
		for _, f := range funds {
			f.awaitPayouts()
			assert.Equal(w, []uint64{price}, f.buyer.paid())
			assert.Equal(w, []uint64{price}, f.seller.received())
		}
	}, confirmations(2))
}
