package vault

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"io"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

const linkLife wire.Millis = 10 * 60 * 1000

var errGone error = refusal.New(refusal.NotFound, "this blob is no longer kept: blobs go 90 days after their pact has ended")

// A token is the blob's hash, the expiry, and a MAC of both. So a link needs no stored state.
const (
	claimBytes = sha256.Size + 8
	tokenBytes = claimBytes + sha256.Size
)

// Link gives a party or the evaluator a way to download a blob of a pact, or its dossier.
func (v *Vault) Link(id wire.PactID, hash wire.Digest, request wire.LinkRequest) (wire.Link, error) {
	now := v.Clock()
	digest := wire.LinkDigest(id.String(), hash, request.IssuedAt)
	if err := wire.CheckSignature(v.Verify, "sig", request.Signer, digest, request.Sig); err != nil {
		return wire.Link{}, err
	}
	if err := wire.CheckFresh(request.IssuedAt, now); err != nil {
		return wire.Link{}, err
	}
	snapshot, err := v.Pacts.Current(id)
	if err != nil {
		return wire.Link{}, err
	}
	if err := v.admitLink(snapshot.Pact, request.Signer, hash); err != nil {
		return wire.Link{}, err
	}
	if released, err := v.Store.BlobsReleased(snapshot.Pact); err != nil || released {
		return wire.Link{}, cmp.Or(err, errGone)
	}
	claim := binary.BigEndian.AppendUint64(hash[:], uint64(now+linkLife))
	return wire.Link{URL: "/dl/" + base64.RawURLEncoding.EncodeToString(append(claim, v.mac(claim)...)), ExpiresAt: now + linkLife}, nil
}

// admitLink adds the pact's dossier to its uploads. AdmitLink says NotFound only to a reader who has a right to ask.
func (v *Vault) admitLink(pact *engine.Pact, reader wire.PartyID, hash wire.Digest) error {
	refused := pact.AdmitLink(reader, hash)
	if refusal.CodeOf(refused) != refusal.NotFound {
		return refused
	}
	kept, err := v.Store.Case(pact.ID)
	if err != nil || kept.Frozen() && kept.Dossier == hash {
		return err
	}
	return refused
}

// Open returns the blob behind the token of a link.
func (v *Vault) Open(token string) (wire.Stored, io.ReadCloser, error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(token)
	wellFormed := err == nil && len(raw) == tokenBytes && len(token) == base64.RawURLEncoding.EncodedLen(tokenBytes) // the decoder skips line breaks
	if !wellFormed || !hmac.Equal(raw[claimBytes:], v.mac(raw[:claimBytes])) {
		return wire.Stored{}, nil, refusal.New(refusal.NotFound, "this server did not issue this link")
	}
	if v.Clock() >= wire.Millis(binary.BigEndian.Uint64(raw[sha256.Size:])) {
		return wire.Stored{}, nil, refusal.New(refusal.LinkExpired, "the link has expired; ask for a new one")
	}
	hash := wire.Digest(raw)
	// A store that cannot say is no reason to withhold a blob.
	if used, err := v.Store.BlobInUse(hash); err == nil && !used {
		return wire.Stored{}, nil, errGone
	}
	body, size, err := v.Blobs.Open(hash)
	if err != nil {
		return wire.Stored{}, nil, err
	}
	return wire.Stored{Hash: hash, Size: size}, body, nil
}

func (v *Vault) mac(claim []byte) []byte {
	mac := hmac.New(sha256.New, v.LinkSecret[:])
	mac.Write(claim)
	return mac.Sum(nil)
}
