package mpp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"pact/rails"
	"pact/rails/evm"
	"pact/rails/tempo"
)

// credential is a payer's answer to a challenge.
type credential struct {
	Challenge challenge `json:"challenge"`
	Payload   payload   `json:"payload"`
	Source    string    `json:"source,omitzero"` // unsigned, and so never read
}

type payload struct {
	Type        string `json:"type"`
	Transaction string `json:"signature"`
}

const pullPayload = "transaction"

func (c credential) header() string { return scheme + " " + serialize(c) }

// parseCredential reads what follows the scheme. Its error is a *rails.Rejection.
func parseCredential(token string) (challenge, *tempo.Signed, error) {
	var c credential
	if err := deserialize(token, &c); err != nil {
		return challenge{}, nil, rails.Reject(rails.Malformed, "the credential %v", err)
	}
	switch {
	case c.Challenge.ID == "" || c.Payload.Type == "":
		return challenge{}, nil, rails.Reject(rails.Malformed, "the credential must have a challenge and a payload with a type")
	case c.Challenge.Method != method || c.Challenge.Intent != intent:
		return challenge{}, nil, rails.Reject(rails.Unsupported, "only the method %s with the intent %s is taken", method, intent)
	case c.Payload.Type != pullPayload:
		return challenge{}, nil, rails.Reject(rails.Unverified,
			"a payload of type %.20q is not taken; use pull mode, and send the signed transaction itself", c.Payload.Type)
	}
	raw, err := hexutil.Decode(c.Payload.Transaction)
	if err != nil {
		return challenge{}, nil, rails.Reject(rails.Malformed, "payload.signature must be a signed transaction in hex: %v", err)
	}
	signed, err := tempo.Decode(raw)
	switch {
	case errors.Is(err, tempo.ErrUnsupported):
		return challenge{}, nil, rails.Reject(rails.Unverified, "%v; sign with an ordinary key that pays its own fee", err)
	case err != nil:
		return challenge{}, nil, rails.Reject(rails.Malformed, "the transaction is malformed: %v", err)
	}
	return c.Challenge, signed, nil
}

// A memo is the only signed link from a transfer to its challenge, and so to the call that it pays for.
// Between these offsets it names the payer's program, which may be any.
const clientStart, clientEnd = 15, 25

// memoOf returns a challenge's memo, with no program named.
func memoOf(c challenge) (memo common.Hash) {
	const version = 1
	copy(memo[:4], crypto.Keccak256([]byte("mpp")))
	memo[4] = version
	copy(memo[5:clientStart], crypto.Keccak256([]byte(c.Realm)))
	copy(memo[clientEnd:], crypto.Keccak256([]byte(c.ID)))
	return memo
}

func withoutClient(memo common.Hash) common.Hash {
	clear(memo[clientStart:clientEnd])
	return memo
}

// receipt is the server's word that a payment has landed.
type receipt struct {
	Method     string `json:"method"`
	Status     string `json:"status"`
	Reference  string `json:"reference"`
	Timestamp  string `json:"timestamp"`
	ExternalID string `json:"externalId"`
}

func (c charge) receipt(reference, timestamp string) receipt {
	return receipt{Method: method, Status: "success", Reference: reference, Timestamp: timestamp, ExternalID: c.externalID()}
}

func serialize(value any) string {
	text, _ := evm.Serialize(value) // only this package's types come here, and their text is ASCII
	return text
}

func deserialize(text string, target any) error {
	if len(text) > maxHeaderBytes {
		return fmt.Errorf("is longer than the limit of %d bytes", maxHeaderBytes)
	}
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil || json.Unmarshal(decoded, target) != nil {
		return errors.New("must be a JSON object of the protocol's form, in URL-safe base64")
	}
	return nil
}
