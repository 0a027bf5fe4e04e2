package wallet_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/wallet"
	"pact/rails/x402"
)

var escrow = common.HexToAddress("0xe5c0")

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := crypto.GenerateKey()
	require.NoError(t, err)
	return key
}

// invoiceOn is what a real x402 server on that network asks for.
func invoiceOn(t *testing.T, network evm.Network) engine.Invoice {
	const server = "https://pact.example"
	intake, err := x402.New(x402.Config{
		Chain: &evm.Chain{Network: network}, Escrow: escrow, PublicURL: server,
		Clock: func() wire.Millis { return 0 }, FacilitatorURL: server,
	})
	require.NoError(t, err)
	bill := rails.Bill{Amount: 110, Body: []byte("{}")}
	challenge := intake.Challenge(bill, rails.Reject(rails.NoPayment, "pay"))
	header := http.Header{}
	for _, line := range challenge.Headers {
		header.Set(line.Name, line.Value)
	}
	return engine.Invoice{
		Rail: wire.X402, Amount: bill.Amount, PayTo: evm.Spell(escrow), URL: fmt.Sprintf("%s/pacts/%s/fund", server, bill.Pact), Body: bill.Body,
		Header: header, Requirement: engine.Requirement{
			Rail: wire.X402, Amount: money.Units(bill.Amount), Asset: money.USDC, PayTo: evm.Spell(escrow), RailData: challenge.Data,
		},
	}
}

func TestAPayerTakesNoNetworkFromTheServer(t *testing.T) {
	custom, err := wallet.ParseNetwork("x402,7," + evm.Base.Token.Hex() + ",Dollar,1")
	require.NoError(t, err)
	otherToken, otherRail := evm.Base, evm.Tempo
	otherToken.Token, otherRail.Rail, otherRail.TokenName, otherRail.TokenVersion = evm.BaseSepolia.Token, wire.X402, "Dollar", "1"
	for name, test := range map[string]struct {
		asked evm.Network
		known []evm.Network
		pays  bool
	}{
		"a preset":                 {evm.Base, nil, true},
		"a custom one, if named":   {custom, []evm.Network{custom}, true},
		"an unknown chain":         {custom, nil, false},
		"another token":            {otherToken, nil, false},
		"the other rail's network": {otherRail, nil, false},
		"real money in a test":     {evm.Base, []evm.Network{evm.BaseSepolia}, false},
	} {
		t.Run(name, func(t *testing.T) {
			voucher, err := wallet.Payer{Account: wallet.AccountOf(newKey(t)), Networks: test.known}.Sign(t.Context(), invoiceOn(t, test.asked))
			if !test.pays {
				require.ErrorIs(t, err, wallet.ErrUnknownNetwork)
				assert.Empty(t, voucher.Value)
				return
			}
			require.NoError(t, err)
			assert.NotEmpty(t, voucher.Value)
			assert.Greater(t, voucher.ExpiresAt, wire.MillisOf(time.Now().Add(-time.Minute)))
		})
	}
}

func TestAPayerHoldsTheChallengeToThePact(t *testing.T) {
	for name, change := range map[string]func(*engine.Invoice){
		"amount": func(i *engine.Invoice) { i.Amount-- },
		"payee":  func(i *engine.Invoice) { i.PayTo = evm.Spell(common.HexToAddress("0xbad")) },
		"body":   func(i *engine.Invoice) { i.Body = []byte("{ }") },
		"header": func(i *engine.Invoice) { i.Header = invoiceOn(t, evm.BaseSepolia).Header },
	} {
		invoice := invoiceOn(t, evm.Base)
		change(&invoice)
		voucher, err := wallet.Payer{Account: wallet.AccountOf(newKey(t))}.Sign(t.Context(), invoice)
		assert.Error(t, err, name)
		assert.Empty(t, voucher.Value, name)
	}
}

func TestAKeyFileSignsOnlyAsItsAddress(t *testing.T) {
	require.Equal(t, keystore.StandardScryptN, wallet.ScryptN)
	wallet.ScryptN = 2
	t.Cleanup(func() { wallet.ScryptN = keystore.StandardScryptN })
	file, err := wallet.NewKeyFile("right")
	require.NoError(t, err)
	key, err := keystore.DecryptKey(file, "right")
	require.NoError(t, err)
	sign := func(file []byte, passphrase string) error {
		account, err := wallet.ReadKeyFile(file, func(context.Context) (string, error) { return passphrase, nil })
		require.NoError(t, err)
		_, err = account.ProveTransfer(t.Context(), x402.TransferClaim{})
		return err
	}
	assert.NoError(t, sign(file, "right"))
	assert.ErrorIs(t, sign(file, "wrong"), wallet.ErrWrongPassphrase)
	assert.ErrorContains(t, sign(bytes.Replace(file, []byte(`"salt"`), []byte(`"pepper"`), 1), "right"), "is damaged")
	relabelled := bytes.Replace(file, fmt.Appendf(nil, "%x", key.Address), []byte(strings.Repeat("1", 40)), 1)
	assert.ErrorContains(t, sign(relabelled, "right"), "holds the key of "+key.Address.Hex())
}

func TestAMalformedNetworkIsRefused(t *testing.T) {
	token := evm.Tempo.Token.Hex()
	for _, text := range []string{"", "mpp", "mock,1," + token, "mpp,0," + token, "mpp,x," + token, "mpp,1,0x12", "x402,1," + token} {
		_, err := wallet.ParseNetwork(text)
		assert.Error(t, err, text)
	}
}
