package evm

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"

	"pact/engine/wire"
)

// Scope names the exact bytes of a fund's body, and so ties a payment to one signed call.
func Scope(body []byte) string {
	sum := sha256.Sum256(body)
	return "pact-signed-call-sha256:" + hex.EncodeToString(sum[:])
}

// Opaque is the form of a scope that a payer echoes.
func Opaque(scope string) string {
	opaque, _ := Serialize(map[string]string{"_mppx_scope": scope}) // a scope is ASCII
	return opaque
}

// Serialize returns a value's canonical JSON in URL-safe base64 without padding.
func Serialize(value any) (string, error) {
	canonical, err := wire.Canonical(value)
	return base64.RawURLEncoding.EncodeToString(canonical), err
}
