package arbitrum

import (
	"math/big"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

func exactly(t *testing.T, text string, times int64) *big.Rat {
	number, ok := new(big.Rat).SetString(strings.Trim(text, "\" \t\r\n"))
	require.True(t, ok, text)
	return number.Mul(number, big.NewRat(times, 1))
}

func FuzzAmountIsExact(f *testing.F) {
	for _, seed := range []string{"749.50", "0.000000000000000001", "1000000000", "1000000000.1", "01", "1e3", "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var amount, again Amount
		if amount.UnmarshalText([]byte(text)) != nil {
			return
		}
		require.Equal(t, exactly(t, text, 1e18).RatString(), amount.BaseUnits())
		require.False(t, amount.exceeds(supply))
		require.NoError(t, again.UnmarshalText([]byte(strings.TrimSuffix(amount.String(), " PACT"))))
		require.Equal(t, amount, again)
	})
}

func FuzzHoursAndIDsAreExact(f *testing.F) {
	for _, seed := range []string{"1.1", "0.333", "87600", "1e999", "-0", "9007199254740991", `"12"`, "25E-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var hours Hours
		if json.Unmarshal([]byte(text), &hours) == nil {
			seconds := exactly(t, text, secondsPerHour)
			require.Equal(t, new(big.Int).Div(seconds.Num(), seconds.Denom()).Uint64(), hours.seconds)
			require.LessOrEqual(t, hours.seconds, uint64(MaxHours*secondsPerHour))
		}
		var id ID
		if json.Unmarshal([]byte(text), &id) == nil {
			require.Equal(t, exactly(t, text, 1).RatString(), big.NewInt(int64(id)).String())
			require.LessOrEqual(t, id, ID(MaxID))
		}
	})
}
