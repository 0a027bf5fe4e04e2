package wire

import (
	"crypto/rand"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

// VerifyTogether gives what read(Verify) gives, but checks its signatures as one batch, in half the time.
// read must have no effects: it first runs as if every signature held, and again if one does not.
func VerifyTogether[T any](read func(Verifier) (T, error)) (T, error) {
	batch, count := ed25519.NewBatchVerifier().ForceNoPublicKeyExpansion(), 0
	value, err := read(func(signer PartyID, digest Digest, sig Signature) bool {
		key, err := signer.PublicKey()
		if err == nil {
			batch.Add(key, digest[:], sig[:])
			count++
		}
		return err == nil
	})
	if count > 0 && !batch.VerifyBatchOnly(rand.Reader) {
		return read(Verify)
	}
	return value, err
}
