package engine

import "pact/engine/wire"

// HasTaken reports whether the pact has applied what signer signed as digest:
// a SignedCall's Digest, or an upload's wire.PutDigest.
func (p *Pact) HasTaken(signer wire.PartyID, digest wire.Digest) bool {
	return p.tookEffect(idOf(signer, digest))
}
