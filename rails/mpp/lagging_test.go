//go:build rails

package mpp

import (
	"bytes"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
	"pact/rails/tempo"
)

func TestALaggingNodeCannotFailAMinedPaymentThatHasNoExpiry(t *testing.T) {
	chain := evmtest.Tempo(t)
	payer, proxy := chain.NewAccount(5_000_000), evmtest.StartProxy(t, chain.URL)
	node, err := evm.NewNode(proxy.URL)
	require.NoError(t, err)
	in, err := New(Config{
		Chain: &evm.Chain{Node: node, Network: evm.Tempo}, Escrow: evmtest.NewAccount(t).Address,
		Realm: "pact.example", Secret: bytes.Repeat([]byte{1}, minSecretBytes), Clock: func() wire.Millis { return wire.MillisOf(chain.Now()) },
	})
	require.NoError(t, err)
	var stale jsontext.Value
	chain.Mine(1)
	chain.Call(&stale, "eth_getBlockByNumber", "latest", false)

	due := in.charge(rails.Bill{Party: wire.NewKey().Party(), Amount: 10_000, Body: []byte(`{}`)})
	issued := in.issue(due)
	signed, err := tempo.Transaction{
		ChainID: in.ChainID, MaxFee: payerMaxFee, Gas: 1_000_000, FeeToken: &in.Token,
		Calls: []tempo.Call{{To: in.Token, Data: due.transfer(memoOf(issued))}},
	}.Sign(payer.Key)
	require.NoError(t, err)
	require.NoError(t, node.Broadcast(t.Context(), signed.Raw))
	chain.Receipt(signed.Hash)
	admission, err := in.admit(t.Context(), due, payer.Address, serialize(credential{
		Challenge: issued, Payload: payload{Type: pullPayload, Transaction: hexutil.Encode(signed.Raw)},
	}))
	require.NoError(t, err)
	looks := func(want rails.Progress) {
		outcome, err := in.Look(t.Context(), admission.Credential)
		require.NoError(t, err)
		require.Equal(t, want, outcome.Progress, outcome.Detail)
	}

	lagging := map[string]jsontext.Value{"eth_getBlockByNumber": stale, "eth_getTransactionReceipt": jsontext.Value("null")}
	for method, result := range lagging {
		proxy.Before(method, func(call *evmtest.Call) error {
			call.Result = result
			return nil
		})
	}
	looks(rails.Unknown)
	for method := range lagging {
		proxy.Before(method, nil)
	}
	looks(rails.Paid)
}
