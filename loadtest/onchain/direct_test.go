//go:build rails

package onchain

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
)

var onBase = []route{selfSettled}

// transfer pays the escrow with no word to the server.
func (a *agent) transfer(units uint64) common.Hash {
	return a.w.chain.Transfer(a.wallet, a.w.escrow.Address, units)
}

// prove attaches the proof of a transfer, as the wallet of signer would sign it.
func (f *fund) prove(signer *agent, tx common.Hash) *fund {
	text := fmt.Sprintf("Credit my transfer %s to party %s in pact %s on %s", tx, f.by.key.Party(), f.id, f.w.url)
	signature, err := crypto.Sign(accounts.TextHash([]byte(text)), signer.wallet.Key)
	require.NoError(f.w, err)
	signature[crypto.RecoveryIDOffset] += 27
	return f.withProof(fmt.Sprintf(`{"txHash":"%s","signature":"%#x"}`, tx, signature))
}

func (f *fund) withBareHash(hash string) *fund { return f.withProof(`{"txHash":"` + hash + `"}`) }

func (f *fund) withProof(proof string) *fund {
	f.payment = map[string]string{"X-PAYMENT": base64.StdEncoding.EncodeToString([]byte(proof))}
	return f
}

// again makes another pact like this sale.
func (d deal) again() deal {
	return d.w.newDeal(d.buyer, d.seller, d.buyer.stakes(price, 0), d.seller.stakes(0, 0))
}

// requireRefused requires that the fund is refused for good, and leaves its pact as it was.
func (f *fund) requireRefused() {
	f.w.Helper()
	before := f.pact().Version
	said := f.send()
	require.Equal(f.w, 4, said.status/100, said.body)
	require.Equal(f.w, before, f.pact().Version)
}

func TestDirectTransferFundsOnePactOnce(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		d := w.newSale()
		other, tx := d.again(), d.buyer.transfer(price)
		d.signFund(d.buyer).withBareHash(tx.Hex()).requireRefused()
		w.requireStatus(http.StatusOK, d.signFund(d.buyer).prove(d.buyer, tx).send())
		w.kill()
		w.start()

		upper := "0x" + strings.ToUpper(tx.Hex()[2:])
		for _, hash := range []string{tx.Hex(), upper} {
			w.requireStatus(http.StatusOK, d.signFund(d.buyer).withBareHash(hash).send())
			other.signFund(d.buyer).withBareHash(hash).requireRefused()
		}
		other.signFund(d.buyer).prove(d.buyer, tx).requireRefused()
		d.finishSale()
	})
}

func TestDirectTransferRacedIntoManyPactsFundsOne(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		d := w.newSale()
		var funds []*fund
		for range 8 {
			funds = append(funds, d.again().signFund(d.buyer))
		}
		tx := d.buyer.transfer(price)
		var senders sync.WaitGroup
		for _, f := range funds {
			f.prove(d.buyer, tx)
			senders.Go(func() { f.send() })
		}
		senders.Wait()

		states := map[engine.State]int{}
		for _, f := range funds {
			states[f.pact().State]++
		}
		assert.Equal(w, map[engine.State]int{engine.Active: 1, engine.Created: 7}, states)
	})
}

func TestOnlyItsSenderCanClaimATransferByItsPublicHash(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		d, strangers := w.newSale(), w.newSale()
		sender, stranger := d.buyer, strangers.buyer
		tx := sender.transfer(price)
		genuine := d.signFund(sender).prove(sender, tx)

		for _, claimed := range []*agent{stranger, sender} {
			f := strangers.signFundFrom(stranger, claimed.address())
			f.withBareHash(tx.Hex()).requireRefused()
			f.prove(stranger, tx).requireRefused()
			f.payment = genuine.payment
			f.requireRefused()
		}
		w.requireStatus(http.StatusOK, genuine.send())
	})
}

func TestSettledAuthorizationCannotBeClaimedAsADirectTransfer(t *testing.T) {
	onEach(t, []route{selfSettled, facilitated}, func(w *world) {
		d := w.newSale()
		other := d.again()
		d.signFund(d.buyer).pay()
		tx := w.chain.Transfers(d.buyer.wallet.Address, w.escrow.Address)[0].Tx
		other.signFund(d.buyer).prove(d.buyer, tx).requireRefused()
		d.signFund(d.buyer).prove(d.buyer, tx).requireRefused()
		d.finishSale()
	})
}

func TestDirectTransferThatCannotFundIsReturnedOnce(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		d := w.newSale()
		other := d.again()
		requireReturned := func(units uint64) {
			tx := d.buyer.transfer(units)
			for range 2 {
				said := d.signFund(d.buyer).prove(d.buyer, tx).send()
				require.Contains(w, said.body, `"payment_returned"`)
				d.awaitPayouts()
			}
			other.signFund(d.buyer).prove(d.buyer, tx).requireRefused()
		}
		requireReturned(price - 1)
		d.signFund(d.buyer).pay()
		requireReturned(price)
		assert.Equal(w, []uint64{price - 1, price}, d.buyer.received())
	})
}

func TestReorgedDirectTransferIsNotCredited(t *testing.T) {
	onEach(t, onBase, func(w *world) {
		d := w.newSale()
		w.chain.Mine(3)
		f := d.signFund(d.buyer).prove(d.buyer, d.buyer.transfer(price))
		answer := f.sendLater()
		w.letServerLook()
		w.chain.Reorg(1)
		w.chain.Mine(5)
		w.letServerLook()
		require.Equal(w, engine.Created, d.pact().State)

		d.buyer.transfer(price) // the same bytes, in another block
		w.chain.Mine(2)
		answer()
		w.requireStatus(http.StatusOK, f.send())
	}, confirmations(3))
}
