package limits

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClientBehindProxies(t *testing.T) {
	proxies := make([]Network, 2)
	require.NoError(t, proxies[0].UnmarshalText([]byte("127.0.0.1")))
	require.NoError(t, proxies[1].UnmarshalText([]byte(" 10.0.0.0/8")))
	l := New(Config{TrustedProxies: proxies})
	for _, c := range []struct {
		peer, want string
		headers    []string
	}{
		{"192.0.2.1", "192.0.2.1/32", []string{"192.0.2.2"}},
		{"::ffff:192.0.2.1", "192.0.2.1/32", nil},
		{"2001:db8:1:2:3:4:5:6", "2001:db8:1:2::/64", nil},
		{"127.0.0.1", "127.0.0.1/32", nil},
		{"127.0.0.1", "192.0.2.2/32", []string{"192.0.2.9, 192.0.2.2, 10.1.1.1"}},
		{"127.0.0.1", "192.0.2.2/32", []string{"192.0.2.9", "192.0.2.2:4711"}},
		{"127.0.0.1", "2001:db8::/64", []string{"[2001:db8::7]:4711"}},
		{"127.0.0.1", "127.0.0.1/32", []string{"192.0.2.9, unknown"}},
	} {
		var headers [][]byte
		for _, header := range c.headers {
			headers = append(headers, []byte(header))
		}
		assert.Equal(t, c.want, netip.Prefix(l.AddressOf(netip.MustParseAddr(c.peer), headers)).String(), c)
	}
}

func TestAnAddressHoldsTwoLargestUploadsOrManySmallOnes(t *testing.T) {
	l := New(Config{MaxBlobBytes: 1 << 20})
	here, there := Address(netip.MustParsePrefix("192.0.2.1/32")), Address(netip.MustParsePrefix("192.0.2.2/32"))
	for size, fit := range map[int64]int{-1: 2, 1 << 20: 2, 1 << 18: 8, 0: maxUploads} {
		var held []func()
		hold := func(from Address) {
			release, err := l.Upload(from, size)
			require.NoError(t, err)
			held = append(held, release)
		}
		for range fit {
			hold(here)
		}
		_, err := l.Upload(here, size)
		require.ErrorContains(t, err, "too many uploads")
		hold(there)
		for _, release := range held {
			release()
		}
		assert.Empty(t, l.uploads.held)
	}
}

func TestAFullTableStaysBoundedAndKeepsItsBusiestKey(t *testing.T) {
	table, now := newBuckets[int]("calls", 1, 1), time.Now()
	require.NoError(t, table.take(0, now))
	for key := 1; key < maxTracked*3/2; key++ {
		require.NoError(t, table.take(key, now))
		if key%100 == 0 {
			require.Error(t, table.take(0, now))
		}
	}
	table.byKey.CleanUp()
	assert.LessOrEqual(t, table.byKey.EstimatedSize(), maxTracked)
}
