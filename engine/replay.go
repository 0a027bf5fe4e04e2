package engine

import (
	"slices"

	"pact/engine/wire"
)

// HasTaken reports whether the pact has applied what signer signed as digest: a
// SignedCall's Digest, or an upload's wire.PutDigest. A fund counts once its payment is under way.
func (p *Pact) HasTaken(signer wire.PartyID, digest wire.Digest) bool {
	return p.tookEffect(idOf(signer, digest)) ||
		slices.ContainsFunc(p.Memory.Funders, func(f Funder) bool { return f.Attempt != nil && f.Attempt.Call == digest })
}
