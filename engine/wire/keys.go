package wire

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/mr-tron/base58"
	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

// PartyID is "ed25519:" and the base58 of a public key.
type PartyID string

const (
	partyPrefix   = "ed25519:"
	maxPartyBytes = len(partyPrefix) + 44
)

var (
	errPartyForm = errors.New("must be a party id: ed25519: and the base58 of a 32-byte public key")
	errPartyKey  = errors.New("is not a usable Ed25519 public key")
)

// PublicKey decodes the id. Check says whether the key is usable.
func (p PartyID) PublicKey() (ed25519.PublicKey, error) {
	encoded, ok := strings.CutPrefix(string(p), partyPrefix)
	if !ok || len(p) > maxPartyBytes {
		return nil, errPartyForm
	}
	key, err := base58.Decode(encoded)
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errPartyForm
	}
	return key, nil
}

// Check refuses an id that no one can sign for, or that anyone can (a key of small order).
func (p PartyID) Check() error {
	key, err := p.PublicKey()
	if err != nil {
		return err
	}
	compressed := curve.CompressedEdwardsY(key)
	var point curve.EdwardsPoint
	if _, err := point.SetCompressedY(&compressed); err != nil || point.IsSmallOrder() || !compressed.IsCanonicalVartime() {
		return errPartyKey
	}
	return nil
}

// Signature is an Ed25519 signature over a Digest.
type Signature [ed25519.SignatureSize]byte

func (s Signature) String() string { return hex.EncodeToString(s[:]) }

// MarshalText implements encoding.TextMarshaler.
func (s Signature) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Signature) UnmarshalText(text []byte) error { return DecodeHex(s[:], "", text) }

// Verifier reports whether signer signed digest. The server passes one that
// caches and batches; it must accept exactly what Verify accepts.
type Verifier func(signer PartyID, digest Digest, sig Signature) bool

// Verify is the plain Verifier. It uses the cofactored equation, the one on
// which single and batch checks agree, and refuses keys of small order.
func Verify(signer PartyID, digest Digest, sig Signature) bool {
	key, err := signer.PublicKey()
	return err == nil && ed25519.Verify(key, digest[:], sig[:])
}

// Key is a party's secret key. It prints as its party id, so that it cannot leak into a log.
type Key struct {
	private *ed25519.PrivateKey // a pointer, which fmt shows as an address even inside another struct
	party   PartyID
}

// NewKey makes a random key.
func NewKey() Key {
	var seed [ed25519.SeedSize]byte
	rand.Read(seed[:])
	return KeyFromSeed(seed)
}

// KeyFromSeed makes the key with that seed.
func KeyFromSeed(seed [ed25519.SeedSize]byte) Key {
	private := ed25519.NewKeyFromSeed(seed[:])
	return Key{private: &private, party: PartyID(partyPrefix + base58.Encode(private[ed25519.SeedSize:]))}
}

// UnmarshalText reads a seed in hex.
func (k *Key) UnmarshalText(text []byte) error {
	seed, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(seed) != ed25519.SeedSize {
		return errors.New("must be an Ed25519 seed of 64 hex digits")
	}
	*k = KeyFromSeed([ed25519.SeedSize]byte(seed))
	return nil
}

// Seed returns the secret, in hex.
func (k Key) Seed() string { return hex.EncodeToString(k.private.Seed()) }

// Party returns the key's public name, which is "" for the zero Key.
func (k Key) Party() PartyID { return k.party }

func (k Key) String() string { return string(k.party) }

// Sign signs a digest.
func (k Key) Sign(digest Digest) Signature { return Signature(ed25519.Sign(*k.private, digest[:])) }
