package access

import (
	"net/mail"
	"testing"

	"github.com/stretchr/testify/require"
)

// A mail program reads an address that we take as that one address and no other.
func FuzzEmail(f *testing.F) {
	for _, seed := range []string{" A.b+c@Example.com", "@example.com", "a@example.com\r\nBcc: b@example.com", `"a@b"@example.com`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		email, ok := parseEmail(text)
		if !ok {
			return
		}
		read, err := mail.ParseAddressList(string(email))
		require.NoError(t, err)
		require.Equal(t, []*mail.Address{{Address: string(email)}}, read)
		again, _ := parseEmail(string(email))
		require.Equal(t, email, again)
	})
}
