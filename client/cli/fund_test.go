package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDollarsAreExact(t *testing.T) {
	for text, units := range map[string]dollars{
		"0": 0, "1": 1_000_000, "1.5": 1_500_000, "0.000001": 1, "4.35": 4_350_000, "010": 10_000_000, "9999999999.999999": 9_999_999_999_999_999,
	} {
		var parsed dollars
		assert.NoError(t, parsed.UnmarshalText([]byte(text)))
		assert.Equal(t, units, parsed, text)
	}
	for _, text := range []string{"", ".", "1.", "-1", "+1", "1e3", "1,50", "$1", "0.0000001", "10000000000", "NaN", "1\n", "0x10", "١"} {
		assert.Error(t, new(dollars).UnmarshalText([]byte(text)), text)
	}
}
