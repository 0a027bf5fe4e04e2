//go:build rails

package onchain

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/rails/evm/evmtest"
)

// realBlockTimes are those of the main networks.
var realBlockTimes = map[string]time.Duration{"base": 2 * time.Second, "tempo": 500 * time.Millisecond}

// likeMainnet gives the rail its preset's depth and polling.
func likeMainnet(w *world) {
	w.settings = append(w.settings, w.setting("CONFIRMATIONS", ""), w.setting("POLL", ""))
}

func benchOnEach(b *testing.B, routes []route, bench func(*testing.B, *world)) {
	payer := evmtest.StartPayer(b)
	for _, r := range routes {
		b.Run(r.name, func(b *testing.B) {
			newWorld(b, r, payer).run(func(w *world) {
				w.chain.Automine(false)
				defer w.chain.MineEvery(realBlockTimes[r.network])()
				bench(b, w)
			}, likeMainnet)
		})
	}
}

// BenchmarkFunding times the paid request, from the credential to the receipt.
func BenchmarkFunding(b *testing.B) {
	benchOnEach(b, allRoutes, func(b *testing.B, w *world) {
		for b.Loop() {
			b.StopTimer()
			d := w.newSale()
			w.chain.Mine(1)
			f := d.signFund(d.buyer).authorize()
			b.StartTimer()
			w.requireStatus(http.StatusOK, f.send())
		}
	})
}

// BenchmarkPayoutToHundred times a settlement until every payout is confirmed, and counts
// the blocks from the last cosignature to the one that holds the last transfer.
func BenchmarkPayoutToHundred(b *testing.B) {
	const recipients, mostBlocks = 100, 5
	benchOnEach(b, bothRails, func(b *testing.B, w *world) {
		var worst uint64
		for b.Loop() {
			b.StopTimer()
			d, winners := w.newLottery(recipients)
			settledAt := w.chain.Head()
			b.StartTimer()
			_, err := d.buyer.sdk().Cosign(w.ctx, d.id)
			require.NoError(b, err)
			d.awaitPayouts()

			b.StopTimer()
			for _, winner := range winners {
				transfers := w.chain.Transfers(w.escrow.Address, winner.wallet.Address)
				require.Len(b, transfers, 1)
				worst = max(worst, transfers[0].Block-settledAt)
			}
			b.StartTimer()
		}
		b.ReportMetric(float64(worst), "blocks")
		require.LessOrEqual(b, worst, uint64(mostBlocks))
	})
}

// newLottery returns a pact that shares its pot evenly, and lacks only the buyer's cosignature.
// Each share is far above its fee, so none waits for the fee budget.
func (w *world) newLottery(recipients int) (deal, []*agent) {
	buyer := w.newAgent()
	parties := []engine.PartySpec{buyer.stakes(money.Amount(recipients)*price, 0)}
	var winners []*agent
	var shares []engine.Share
	for range recipients {
		winner := w.newAgent()
		winner.bind()
		winners, parties = append(winners, winner), append(parties, winner.stakes(0, 0))
		shares = append(shares, engine.Share{Party: winner.key.Party(), BP: money.BasisPoints(10_000 / recipients)})
	}
	d := w.newDeal(buyer, winners[0], parties...)
	d.signFund(buyer).pay()
	d.propose(shares...)
	for _, winner := range winners[1:] {
		_, err := winner.sdk().Cosign(w.ctx, d.id)
		require.NoError(w, err)
	}
	return d, winners
}
