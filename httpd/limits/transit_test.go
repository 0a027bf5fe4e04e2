package limits_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/httpd/limits"
)

func TestSharedBytesCountOnceAndGiveWayTogether(t *testing.T) {
	transit, now := limits.Transit{Budget: 100}, time.Now()
	var cut []string
	hold := func(owner, client string) func() {
		return transit.Hold(owner, 60, now, func() { cut = append(cut, client) })
	}
	done, stalled, alsoStalled := hold("record", "done"), hold("record", "stalled"), hold("record", "also stalled")
	done()
	require.Equal(t, 60, transit.Held())
	require.Empty(t, cut)

	page := hold("page", "reader")
	require.Equal(t, []string{"stalled", "also stalled"}, cut)
	stalled()
	alsoStalled()
	require.Equal(t, 60, transit.Held())
	page()
	require.Zero(t, transit.Held())
}
