package wire_test

import (
	"testing"

	"github.com/mr-tron/base58"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
)

func TestVerifyTogetherFindsWhatVerifyFinds(t *testing.T) {
	key, digest := wire.NewKey(), wire.Sum([]byte("terms"))
	good := key.Sign(digest)
	neutralPoint := [32]byte{1}
	for name, last := range map[string]struct {
		signer wire.PartyID
		sig    wire.Signature
		valid  bool
	}{
		"good":                  {key.Party(), good, true},
		"by another":            {wire.NewKey().Party(), good, false},
		"not a party":           {"nobody", good, false},
		"that anyone can forge": {wire.PartyID("ed25519:" + base58.Encode(neutralPoint[:])), wire.Signature{1}, false},
	} {
		found, err := wire.VerifyTogether(func(verify wire.Verifier) ([]bool, error) {
			return []bool{verify(key.Party(), digest, good), verify(last.signer, digest, last.sig)}, nil
		})
		require.NoError(t, err)
		require.Equal(t, []bool{true, last.valid}, found, name)
	}
}
