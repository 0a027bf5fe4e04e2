package badgerstore

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/wire"
	"pact/persistence"
)

const (
	tableClaim      = 'l' // rail, payment → persistence.Claim
	tableCredential = 'w' // pact id, attempt → the rail's credential
)

func claimKey(rail wire.Rail, payment wire.PaymentID) key {
	return append(table(tableClaim).name(string(rail)), payment...)
}

func credentialKey(pact wire.PactID, attempt uint64) key {
	return append(table(tableCredential), pact[:]...).number(attempt)
}

// Claim implements persistence.Store.
func (s *Store) Claim(rail wire.Rail, payment wire.PaymentID) (claim *persistence.Claim, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(claimKey(rail, payment), &claim)
		return err
	})
	return claim, err
}

// Credential implements persistence.Store.
func (s *Store) Credential(pact wire.PactID, attempt uint64) (credential jsontext.Value, err error) {
	err = s.view(func(r reader) error {
		return r.need(credentialKey(pact, attempt), func(value []byte) error {
			credential = bytes.Clone(value)
			return nil
		})
	})
	return credential, err
}

func (r reader) checkClaims(rail wire.Rail, claims []persistence.Claim) error {
	for i, claim := range claims {
		if slices.ContainsFunc(claims[:i], func(c persistence.Claim) bool { return c.Payment == claim.Payment }) {
			return persistence.ErrClaimed
		}
		if _, err := r.get(claimKey(rail, claim.Payment), func([]byte) error { return persistence.ErrClaimed }); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) claim(rail wire.Rail, claims []persistence.Claim) {
	for _, claim := range claims {
		b.encode(claimKey(rail, claim.Payment), claim)
		if claim.Credential != nil {
			b.set(credentialKey(claim.Pact, claim.Attempt), claim.Credential)
		}
	}
}
