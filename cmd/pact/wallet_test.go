//go:build rails

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

const (
	walletBalance = 5_000_000
	buyersStake   = 1_100_000
	sellersStake  = 100_000
)

// shop is a buyer and a seller at a shell, with wallets on a chain and a pact between them.
type shop struct {
	*user
	chain                 *evmtest.Chain
	escrow, buyer, seller common.Address
	loseReceipts          atomic.Bool
}

func newShop(t *testing.T, rail wire.Rail) *shop {
	s := &shop{user: newUser(t)}
	s.chain = map[wire.Rail]func(testing.TB) *evmtest.Chain{wire.X402: evmtest.Base, wire.MPP: evmtest.Tempo}[rail](t)
	escrow := s.chain.NewAccount(walletBalance)
	s.chain.MineEvery(200 * time.Millisecond)

	front := httptest.NewUnstartedServer(nil)
	server := httpdtest.Start(t, func(settings *httpd.Settings) {
		settings.Rails, settings.PublicURL, settings.EvaluatorByDefault = []wire.Rail{rail}, "http://"+front.Listener.Addr().String(), false
		own := settings.Rail(rail)
		own.Key.PrivateKey, own.RPCURL, own.Confirmations, own.Poll = escrow.Key, s.chain.URL, 1, 50*time.Millisecond
	})
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if s.loseReceipts.Load() && answer.Request.Method == http.MethodPost && answer.StatusCode == http.StatusOK {
			answer.StatusCode, answer.Header = http.StatusGatewayTimeout, http.Header{"Retry-After": {"3600"}}
		}
		return nil
	}
	front.Config.Handler = proxy
	front.Start()
	t.Cleanup(front.Close)

	s.env = append(s.env, "PACT_SERVER="+front.URL, "PACT_WALLET_PASSPHRASE=secret", "PACT_HOME=buyer")
	if rail == wire.MPP {
		s.env = append(s.env, "PACT_WALLET_TEMPO_RPC="+s.chain.URL)
	} else {
		s.env = append(s.env, "PACT_WALLET_BASE_RPC="+s.chain.URL)
	}
	made := strings.Fields(s.run(`
		for who in buyer seller; do
			PACT_HOME=$who pact init > $who.json
			PACT_HOME=$who pact wallet create --account main 2>/dev/null | jq -r .address
		done
		jq -r .partyId seller.json
		pact quickstart --rail ` + string(rail) + ` --provider "$(jq -r .partyId seller.json)" --spec 'A greeting' |
			jq '.parties[1].deposit.amount = "1000000" | .parties[].bond.amount = "100000"' | pact create | jq -r .id`))
	s.escrow, s.buyer, s.seller = escrow.Address, common.HexToAddress(made[0]), common.HexToAddress(made[1])
	s.env = append(s.env, "SELLER="+made[2], "ID="+made[3])
	s.chain.Mint(s.buyer, walletBalance)
	s.chain.Mint(s.seller, walletBalance)
	return s
}

func (s *shop) moved(from, to common.Address) (units []uint64) {
	for _, transfer := range s.chain.Transfers(from, to) {
		units = append(units, transfer.Units)
	}
	return units
}

func TestTheWalletPaysEachRailOnce(t *testing.T) {
	const fund = `pact fund $ID --payer mppx --account main --max-amount `
	for rail, maxFee := range map[wire.Rail]float64{wire.X402: 0, wire.MPP: 10_000} {
		t.Run(string(rail), func(t *testing.T) {
			s := newShop(t, rail)
			assert.Contains(t, s.run(`pact wallet view --account main`), `"amount": "5000000"`)
			assert.Contains(t, s.fail(`pact fund $ID`), "--payer mppx")
			assert.Contains(t, s.fail(fund+"1.099999"), "raise --max-amount")
			assert.Contains(t, s.fail(fund+"1.10 --network base-sepolia"), "does not pay on that network")
			assert.Contains(t, s.fail("PACT_WALLET_PASSPHRASE=guess "+fund+"1.10"), "the passphrase is wrong")
			assert.EqualValues(t, walletBalance, s.chain.Balance(s.buyer))

			s.loseReceipts.Store(true)
			assert.Contains(t, s.fail(fund+"1.10"), "Run the same command again")
			s.loseReceipts.Store(false)
			assert.Contains(t, s.run("PACT_WALLET_PASSPHRASE= "+fund+"1.10"), `"confirmed": true`)
			assert.Contains(t, s.run(fund+"1.10"), "already funded")
			assert.Contains(t, s.run("export PACT_HOME=seller; "+fund+"0.10 & "+fund+"0.10; wait $!"), "already funded")

			s.run(`PACT_HOME=seller pact propose $ID --dist "$SELLER:10000" --note Hello
				pact cosign $ID
				pact wait $ID --state SETTLED --paid --timeout 2m`)
			assert.Equal(t, []uint64{buyersStake}, s.moved(s.buyer, s.escrow))
			assert.Equal(t, []uint64{sellersStake}, s.moved(s.seller, s.escrow))
			assert.InDelta(t, walletBalance-1_000_000, s.chain.Balance(s.buyer), maxFee)
			assert.InDelta(t, walletBalance+1_000_000, s.chain.Balance(s.seller), maxFee)
		})
	}
}

func TestTheWalletPaysAfterATopUp(t *testing.T) {
	for _, rail := range httpd.LiveRails {
		t.Run(string(rail), func(t *testing.T) {
			const fund = `pact fund $ID --payer mppx --account main --max-amount 2`
			s := newShop(t, rail)
			s.chain.SetBalance(s.buyer, buyersStake-1)
			t.Log(s.fail(fund))
			s.chain.SetBalance(s.buyer, walletBalance)
			s.run(fund)
			assert.Equal(t, []uint64{buyersStake}, s.moved(s.buyer, s.escrow))
		})
	}
}

func TestTheWalletProvesDirectTransfers(t *testing.T) {
	s := newShop(t, wire.X402)
	file, err := os.ReadFile(s.home + "/buyer/wallets/main.json")
	require.NoError(t, err)
	key, err := keystore.DecryptKey(file, "secret")
	require.NoError(t, err)
	elsewhere := s.chain.NewAccount(sellersStake)
	s.chain.SetNativeBalance(s.buyer, s.chain.NativeBalance(elsewhere.Address))

	fund := "pact fund $ID --tx-hash " + s.chain.Transfer(evmtest.Account{Key: key.PrivateKey, Address: s.buyer}, s.escrow, buyersStake).Hex()
	assert.Contains(t, s.fail(fund), "--account or --signature")
	s.run(fund + " --account main")
	s.run(fund + " --account main")

	fund = "PACT_HOME=seller pact fund $ID --tx-hash " + s.chain.Transfer(elsewhere, s.escrow, sellersStake).Hex()
	text := s.run(fund + " --print-text | jq -j .text")
	signature, err := evm.Sign(elsewhere.Key, common.Hash(accounts.TextHash([]byte(text))))
	require.NoError(t, err)
	assert.Contains(t, s.run(fmt.Sprintf("%s --signature %#x --rail-address %s", fund, signature, elsewhere.Address)), `"state": "ACTIVE"`)
	assert.EqualValues(t, walletBalance+buyersStake+sellersStake, s.chain.Balance(s.escrow))
}
