package disk

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The store measures its volume once for each batch of commits.
func BenchmarkMeasure(b *testing.B) {
	volume, err := NewVolume(b.TempDir(), Floors{})
	require.NoError(b, err)
	for b.Loop() {
		err = volume.Measure()
	}
	require.NoError(b, err)
}
