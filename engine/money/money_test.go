package money_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine/money"
)

type (
	shares = []money.BasisPoints
	parts  = []money.Amount
)

func TestSplit(t *testing.T) {
	assert.Equal(t, parts{33, 33, 34}, money.Split(100, shares{3333, 3333, 3334}), "the largest remainder gets the leftover")
	assert.Equal(t, parts{0, 1, 0}, money.Split(1, shares{0, 5000, 5000}), "a tie goes to the earlier share")
	assert.Equal(t, parts{0, 0}, money.Split(0, shares{1, 9999}))
	assert.Equal(t, parts{money.Max, 0}, money.Split(money.Max, shares{10_000, 0}))
}

func TestSplitConservesThePotAndIsFairToAUnit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		pot, left := random.Int64N(int64(money.Max)+1)>>random.IntN(50), money.Whole
		var asked shares
		for range random.IntN(20) {
			share := money.BasisPoints(random.IntN(int(left) + 1))
			asked, left = append(asked, share), left-share
		}
		asked = append(asked, left)
		var sum money.Amount
		for i, part := range money.Split(money.Amount(pot), asked) {
			exact := uint64(pot) * uint64(asked[i])
			require.Contains(t, parts{money.Amount(exact / 10_000), money.Amount((exact + 9999) / 10_000)}, part)
			sum += part
		}
		require.EqualValues(t, pot, sum)
	}
}

func TestAnAmountHasOneSpelling(t *testing.T) {
	var amount money.Amount
	for _, bad := range []string{"", "-1", "+1", "1.5", "01", "1e3", " 1", "1_000", "1000000000000001", "99999999999999999999999"} {
		assert.Error(t, amount.UnmarshalText([]byte(bad)), bad)
	}
	for text, shown := range map[string]string{
		"0": "0.00 USDC", "1": "0.000001 USDC", "1500000": "1.50 USDC", "1000000000000000": "1000000000.00 USDC",
	} {
		require.NoError(t, amount.UnmarshalText([]byte(text)))
		assert.Equal(t, shown, amount.String())
	}
}

func TestATotalIsWiderThan64Bits(t *testing.T) {
	var total, again money.Total
	for range 100_000 {
		total = total.Plus(money.TotalOf(money.Max))
	}
	require.Equal(t, "100000000000000000000", total.String())
	require.NoError(t, again.UnmarshalText([]byte(total.String())))
	require.Equal(t, total, again)
	_, covered := total.Minus(total.Plus(money.TotalOf(1)))
	require.False(t, covered)
}
