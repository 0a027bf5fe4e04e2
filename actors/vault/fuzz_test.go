package vault

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Only the token that was issued gets as far as its expiry.
func FuzzToken(f *testing.F) {
	v := &Vault{LinkSecret: wire.Digest{1}, Clock: func() wire.Millis { return 1 }}
	claim := make([]byte, claimBytes)
	issued := base64.RawURLEncoding.EncodeToString(append(claim, v.mac(claim)...))
	for _, seed := range []string{issued, issued + "=", issued + "\n", issued[1:], ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		want := refusal.NotFound
		if token == issued {
			want = refusal.LinkExpired
		}
		_, _, err := v.Open(token)
		require.Equal(t, want, refusal.CodeOf(err))
	})
}
