package signatures_test

import (
	"sync"
	"testing"

	"github.com/mr-tron/base58"
	"github.com/stretchr/testify/assert"

	"pact/engine/wire"
	"pact/httpd/signatures"
)

func TestBatchesAcceptExactlyWhatSingleChecksAccept(t *testing.T) {
	checker := signatures.Start()
	defer checker.Stop()
	// The neutral point as key and as R, with S = 0, satisfies the equation for any message.
	neutral := wire.PartyID("ed25519:" + base58.Encode(append([]byte{1}, make([]byte, 31)...)))

	var group sync.WaitGroup
	for i := range 400 {
		key, digest := wire.KeyFromSeed([32]byte{byte(i % 7)}), wire.Digest{byte(i), byte(i >> 8)}
		signer, sig := key.Party(), key.Sign(digest)
		switch i % 40 {
		case 1:
			sig[i%64] ^= 1
		case 2:
			digest[31]++
		case 3:
			signer, sig = neutral, wire.Signature{1}
		case 4:
			signer = "ed25519:short"
		}
		valid := i%40 == 0 || i%40 > 4
		group.Go(func() {
			assert.Equal(t, valid, checker.Verify(signer, digest, sig), i)
			assert.Equal(t, valid, checker.VerifyTwice(signer, digest, sig), i)
			assert.Equal(t, valid, checker.VerifyTwice(signer, digest, sig), i)
			assert.Equal(t, valid, wire.Verify(signer, digest, sig), i)
		})
	}
	group.Wait()
}
