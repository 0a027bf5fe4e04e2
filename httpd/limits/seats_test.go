package limits

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

type hall struct {
	*Seats
	guests map[string]*Guest
	cutOff []string
}

func newHall(config Config, seats int) *hall {
	return &hall{Seats: NewSeats(config, seats), guests: map[string]*Guest{}}
}

// enter seats a guest that has been idle since a time, or is busy if that is 0.
func (h *hall) enter(name, peer string, idleSince int64) bool {
	g := &Guest{CutOff: func() { h.cutOff = append(h.cutOff, name) }}
	g.waitingSince.Store(idleSince)
	h.guests[name] = g
	return h.Take(g, netip.MustParseAddr(peer), 1)
}

func TestTheLongestIdleGivesWayAndTheBusyNever(t *testing.T) {
	h := newHall(Config{}, 3)
	require.True(t, h.enter("busy", "10.0.0.1", 0) && h.enter("young", "10.0.0.1", 9) && h.enter("old", "10.0.0.1", 5))
	require.True(t, h.enter("next", "10.0.0.2", 0))
	require.Equal(t, []string{"old"}, h.cutOff)
	h.Leave(h.guests["old"])

	require.True(t, h.Take(h.guests["next"], netip.MustParseAddr("10.0.0.2"), 2))
	require.Equal(t, []string{"old", "young"}, h.cutOff)
	require.False(t, h.enter("late", "10.0.0.3", 0))
	h.Leave(h.guests["next"])
	require.Equal(t, 1, h.all.seats)
}

func TestAnAddressPastItsShareDisplacesOnlyItself(t *testing.T) {
	h := newHall(Config{On: true, TrustedProxies: []Network{Network(netip.MustParsePrefix("10.9.0.0/16"))}}, 2*addressShare)
	require.True(t, h.enter("other", "10.0.0.1", 1))
	require.True(t, h.enter("idle", "2001:db8::1", 2) && h.enter("a", "2001:db8::2", 0) && h.enter("b", "2001:db8::3", 0))
	require.False(t, h.enter("c", "2001:db8::4", 0))
	for _, name := range []string{"p", "q", "r"} {
		require.True(t, h.enter(name, "10.9.0.1", 0), "a proxy has no share")
	}
	require.Equal(t, []string{"idle"}, h.cutOff)

	for _, g := range h.guests {
		h.Leave(g)
	}
	require.Empty(t, h.byAddress)
	require.Zero(t, h.all.seats)
}
