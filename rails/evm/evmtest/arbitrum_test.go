//go:build rails

package evmtest

import (
	"os"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// The file holds each function's selector and each event's topic, as the contracts' authors published them.
func TestArbitrumStandInsHaveThePublishedSelectorsAndTopics(t *testing.T) {
	file, err := os.ReadFile("testdata/arbitrum-ids.json")
	require.NoError(t, err)
	var published map[string]map[string]string
	require.NoError(t, json.Unmarshal(file, &published))

	for _, contract := range []string{"ArbitrumToken", "ArbitrumEscrow", "ArbitrumChannel"} {
		ids, described := map[string]string{}, ABI(t, contract)
		for name, method := range described.Methods {
			ids[name] = hexutil.Encode(method.ID)
		}
		for name, event := range described.Events {
			ids[name] = event.ID.Hex()
		}
		require.Equal(t, published[contract], ids, contract)
	}
}

func TestArbitrumStandInsHaveThePublishedDomains(t *testing.T) {
	chain := Arbitrum(t)
	separator := CallData("DOMAIN_SEPARATOR()")
	require.Equal(t, "0x18df68f38e46515a3fdf0f2cb7a3ddb388e7ade8d46076b49603fd52f64608d2", hexutil.Encode(chain.View(ArbitrumToken, separator)))
	require.Equal(t, "0x417a0ec7d8c1b6c1d8548ad136ea143c2a6ab64c852e6f35f7d203409ebc7f97", hexutil.Encode(chain.View(ArbitrumChannel, separator)))
	require.Equal(t, "0x9d3161a0652d8dbefca231f05e421b351d8f95f97a4006f300702a8dfb222dd0", hexutil.Encode(chain.View(ArbitrumChannel, CallData("UPDATE_TYPEHASH()"))))
}
