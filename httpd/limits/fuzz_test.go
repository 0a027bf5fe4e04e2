package limits

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

// Nothing that a client writes into X-Forwarded-For changes whom it counts against.
func FuzzForwardedFor(f *testing.F) {
	for _, seed := range []string{"", "10.0.0.9, 1.2.3.4:80", "[::ffff:10.0.0.1%x]:1,,", "unknown"} {
		f.Add([]byte(seed))
	}
	config := Config{TrustedProxies: []Network{Network(netip.MustParsePrefix("10.0.0.0/8"))}}
	proxy, client := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("192.0.2.7")
	want := Address(netip.MustParsePrefix("192.0.2.7/32"))
	f.Fuzz(func(t *testing.T, written []byte) {
		require.Equal(t, want, config.AddressOf(client, [][]byte{written}))
		require.Equal(t, want, config.AddressOf(proxy, [][]byte{written, []byte("192.0.2.7")}))
		require.Equal(t, want, config.AddressOf(proxy, [][]byte{[]byte(string(written) + ", 192.0.2.7, 10.0.0.2")}))
		require.True(t, netip.Prefix(config.AddressOf(proxy, [][]byte{written})).IsValid())
	})
}
