//go:build rails

package onchain

import (
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/loadtest/child"
	"pact/rails/evm/evmtest"
)

// newBondedDeal returns an active pact in which both parties have paid a bond.
func (w *world) newBondedDeal() deal {
	buyer, seller := w.newAgent(), w.newAgent()
	d := w.newDeal(buyer, seller, buyer.stakes(price, bond), seller.stakes(0, bond))
	for party, stake := range map[*agent]int{buyer: price + bond, seller: bond} {
		f := d.signFund(party)
		challenge, success := f.pay()
		f.checkPins(challenge, success, stake)
	}
	require.Equal(w, engine.Active, d.pact().State)
	return d
}

func playWholePact(w *world) {
	defer w.chain.MineEvery(blockTime)()
	d := w.newBondedDeal()
	d.settle(engine.Share{Party: d.seller.key.Party(), BP: 9_000}, engine.Share{Party: d.buyer.key.Party(), BP: 1_000})
	d.awaitPayouts()
	assert.Equal(w, []uint64{price*9/10 + bond}, d.seller.received())
	assert.Equal(w, []uint64{price/10 + bond}, d.buyer.received())
	if w.facilitated {
		assert.Equal(w, 2, w.facilitator.Settles())
	}
}

func TestWholePact(t *testing.T) {
	mppxFacilitated, fetchSelfSettled := selfSettled, facilitated
	mppxFacilitated.name, mppxFacilitated.facilitated = "x402 by mppx and a facilitator", true
	fetchSelfSettled.name, fetchSelfSettled.facilitated = "x402 by x402-fetch", false
	onEach(t, append([]route{mppxFacilitated, fetchSelfSettled}, allRoutes...), playWholePact, confirmations(3))
}

func TestWholePactOverHTTPS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and a client that trusts it
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	certFile, keyFile := writePEM(t, "CERTIFICATE", certificate.Certificate[0]), writePEM(t, "PRIVATE KEY", key)

	payer := evmtest.StartPayer(t, "NODE_EXTRA_CA_CERTS="+certFile)
	for _, r := range bothRails {
		t.Run(r.name, func(t *testing.T) {
			w := newWorld(t, r, payer)
			w.url, w.http = "", lender.Client() // with no front
			w.settings = append(w.settings, "PACT_PUBLIC_URL=", "PACT_TLS_CERT="+certFile, "PACT_TLS_KEY="+keyFile)
			w.run(playWholePact)
			assert.Regexp(t, "^https://", w.url)
		})
	}
}

func writePEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func TestForfeitReachesTheTreasury(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		d := w.newBondedDeal()
		d.propose()
		_, err := d.buyer.sdk().Object(w.ctx, d.id, engine.ObjectCall{Reason: "too late"})
		require.NoError(w, err)
		_, err = w.client(w.evaluator).Verdict(w.ctx, d.id, engine.Verdict{Objection: engine.Rejected, Reasoning: "It was on time."})
		require.NoError(w, err)

		d.awaitPayouts()
		assert.Equal(w, []uint64{bond}, w.treasury.received())
		assert.Equal(w, []uint64{price + bond}, d.seller.received())
		assert.Empty(w, d.buyer.received())
	})
}

func TestPayoutWaitsForItsPartysAddress(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		buyer, seller := w.newAgent(), w.newAgent()
		d := w.newDeal(buyer, seller, buyer.stakes(price, bond), seller.stakes(0, 0))
		d.signFund(buyer).pay()
		d.settle()
		d.awaitStatuses(map[*agent]engine.PayoutStatus{buyer: engine.Paid, seller: engine.Blocked})

		seller.bind()
		d.awaitPayouts()
		assert.Equal(w, []uint64{price}, seller.received())
	})
}

func (d deal) awaitStatuses(want map[*agent]engine.PayoutStatus) {
	d.w.Helper()
	d.await("the payouts have their statuses", func(p *engine.Pact) bool {
		got := map[wire.PartyID]engine.PayoutStatus{}
		for _, payout := range p.Payouts {
			got[payout.Party] = payout.Status
		}
		for party, status := range want {
			if got[party.key.Party()] != status {
				return false
			}
		}
		return true
	})
}

func TestRailWithoutFeeReserveTakesNoMoney(t *testing.T) {
	onEach(t, bothRails, func(w *world) {
		d := w.newSale()
		f := d.signFund(d.buyer).authorize()
		ether := w.chain.NativeBalance(w.escrow.Address)
		w.chain.SetNativeBalance(w.escrow.Address, new(big.Int))
		w.chain.SetBalance(w.escrow.Address, 0)
		w.chain.Mine(1)
		w.kill()
		w.start() // which spares the wait for the next poll
		w.requireStatus(http.StatusServiceUnavailable, f.send())
		assert.Zero(w, w.node.Count(sendMethod))
		assert.False(w, w.health().PaymentRails[w.rail].Ready)

		w.chain.SetNativeBalance(w.escrow.Address, ether)
		w.chain.SetBalance(w.escrow.Address, reserve)
		w.chain.Mine(1)
		w.until("the rail is ready", func() bool { return w.health().PaymentRails[w.rail].Ready })
		f.pay()
	})
}

func TestNodeOfAnotherChainStopsTheStart(t *testing.T) {
	t.Parallel()
	for _, r := range bothRails {
		w := newWorld(t, r, nil)
		w.node.After("eth_chainId", func(call *evmtest.Call) error {
			call.Result = []byte(`"0x539"`)
			return nil
		})
		server, err := child.Pact(w.ctx, executable, w.dataDir, w.settings...)
		if err == nil {
			server.Kill()
		}
		require.ErrorContains(t, err, "chain 1337")
		w.checkKeepsSecrets(err.Error())
	}
}
