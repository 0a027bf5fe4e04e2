package cli

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
)

func FuzzDollarsAreExact(f *testing.F) {
	for _, seed := range []string{"1.50", "0.000001", "9999999999.999999", "0.0000001", "-1", "1\n", "010"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var amount dollars
		if amount.UnmarshalText([]byte(text)) == nil {
			meant, ok := new(big.Rat).SetString(text)
			require.True(t, ok)
			require.Equal(t, meant.RatString(), big.NewRat(int64(amount), 1_000_000).RatString())
		}
	})
}

func FuzzDistribution(f *testing.F) {
	party := string(wire.KeyFromSeed([32]byte{1}).Party())
	for _, seed := range []string{party + ":7000, " + party + ":3000", party, ":", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var shares, again Distribution
		if shares.UnmarshalText([]byte(text)) != nil {
			return
		}
		require.Len(t, shares, strings.Count(text, ",")+1)
		var spelt []string
		for _, share := range shares {
			spelt = append(spelt, fmt.Sprintf("%s:%d", share.Party, share.BP))
		}
		require.NoError(t, again.UnmarshalText([]byte(strings.Join(spelt, ","))))
		require.Equal(t, shares, again)
	})
}
