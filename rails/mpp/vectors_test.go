package mpp

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

// exchange is a payment that mppx made, with fake keys. One that anvil did not mine has no logs and no receipt.
type exchange struct {
	Now        int64          `json:"now"`
	Body       string         `json:"body"`
	Expires    time.Time      `json:"expires"`
	Challenge  string         `json:"challenge"`
	RailData   jsontext.Value `json:"railData"`
	Credential string         `json:"credential"`
	Raw        hexutil.Bytes  `json:"raw"`
	Hash       common.Hash    `json:"hash"`
	Logs       []evm.Log      `json:"logs"`
	Receipt    string         `json:"receipt"`
	PaidAt     time.Time      `json:"paidAt"`
}

func exchanges(t testing.TB) (all map[string]exchange) {
	file, err := os.ReadFile("testdata/exchanges.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &all))
	require.Len(t, all, 3)
	return all
}

func TestRecordedExchanges(t *testing.T) {
	payer := common.HexToAddress("0xa267E4f15c979289993a95E22cA9cDf077B708Ba")
	for name, recorded := range exchanges(t) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "", evmtest.Account{Address: payer}, recorded.Expires.Add(-challengeLife))
			f.intake.Account = common.HexToAddress("0x17c5185167401eD00cF5F5b2fc97D9BBfDb7D025")
			charge := f.intake.charge(f.bill)
			charge.pact, charge.party, charge.body = "p_1", "ed25519:FakeSigner1111111111111111111111111111111111", []byte(recorded.Body)

			issued := f.intake.issue(charge)
			f.Equal(recorded.Challenge, issued.header())
			f.JSONEq(string(recorded.RailData), string(wire.MustCanonical(charge.railData())))
			parsed, err := parseChallenge(recorded.Challenge)
			f.NoError(err)
			f.Equal(issued, parsed)

			echoed, signed, err := parseCredential(strings.TrimPrefix(recorded.Credential, "Payment "))
			f.NoError(err)
			f.Equal(issued, echoed)
			f.EqualValues(recorded.Raw, signed.Raw)
			f.Equal(recorded.Hash, signed.Hash)
			expires, err := f.intake.checkChallenge(charge, echoed)
			f.NoError(err)
			p := payment{Payer: payer, Payee: f.intake.Account, Amount: stake, Memo: memoOf(echoed)}
			f.NoError(checkTransfer(charge, p, signed))
			f.NoError(checkTimes(signed, expires, uint64(recorded.Now)))

			if recorded.Receipt == "" {
				return
			}
			f.Equal(&recorded.Logs[1], f.intake.find(p, recorded.Logs))
			var given receipt
			f.NoError(deserialize(recorded.Receipt, &given))
			f.Equal(given, charge.receipt(signed.Hash.Hex(), formatTime(wire.MillisOf(recorded.PaidAt))))
		})
	}
}
