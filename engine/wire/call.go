package wire

import (
	"encoding/hex"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
)

// Action says what a signature is for, so that it works on no other route.
type Action string

// The actions of a SignedCall.
const (
	ActionCreate      Action = "pacts.create"
	ActionFund        Action = "pacts.fund"
	ActionWithdraw    Action = "pacts.withdraw"
	ActionPropose     Action = "pacts.propose"
	ActionCosign      Action = "pacts.cosign"
	ActionObject      Action = "pacts.object"
	ActionCancel      Action = "pacts.cancel"
	ActionVerdict     Action = "pacts.verdict"
	ActionBindAddress Action = "rails.bindAddress"
)

// MaxClockSkew is how far a call's issuedAt may be from the server's clock.
const MaxClockSkew Millis = 10 * 60 * 1000

// SignedCall is the envelope of a write. Sig covers the other six members.
type SignedCall struct {
	Action     Action         `json:"action"`
	Call       jsontext.Value `json:"call"`   // canonical
	Subject    string         `json:"pactId"` // the id in the route's path, or ""
	StateNonce uint64         `json:"stateNonce"`
	IssuedAt   Millis         `json:"issuedAt"`
	Signer     PartyID        `json:"signer"`
	Sig        Signature      `json:"sig"`

	digest Digest
}

// SignCall wraps call, which is any value that encodes as a JSON object, and signs it.
func SignCall(key Key, action Action, call any, subject string, stateNonce uint64, now Millis) (*SignedCall, error) {
	encoded, err := json.Marshal(call)
	if err != nil {
		return nil, err
	}
	c := &SignedCall{Action: action, Call: encoded, Subject: subject, StateNonce: stateNonce, IssuedAt: now, Signer: key.Party()}
	if err := c.seal(); err != nil {
		return nil, err
	}
	c.Sig = key.Sign(c.digest)
	return c, nil
}

// ParseCall reads an envelope and copies what it keeps. It does not check the signature.
func ParseCall(body []byte) (*SignedCall, error) {
	// No envelope holds these two values, so they show that a member was left out.
	const noSubject, noNonce = "\x00", maxSafeInteger + 1
	c := &SignedCall{Subject: noSubject, StateNonce: noNonce}
	if err := DecodeEnvelope(body, c); err != nil {
		return nil, err
	}
	var field string
	switch {
	case c.Action == "":
		field = "action"
	case c.Call.Kind() != '{':
		field = "call"
	case c.Subject == noSubject:
		field = "pactId"
	case c.StateNonce >= noNonce:
		field = "stateNonce"
	case c.IssuedAt <= 0 || c.IssuedAt > maxSafeInteger:
		field = "issuedAt"
	case c.Signer == "":
		field = "signer"
	case c.Sig == Signature{}:
		return nil, refusal.At(refusal.BadSignature, "sig", "is missing")
	default:
		return c, c.seal()
	}
	return nil, refusal.At(refusal.Malformed, field,
		"is missing or unfit; a signed call is {action, call: {...}, pactId, stateNonce, issuedAt, signer, sig}")
}

// OpenCall parses an envelope and checks that it was signed for this action and subject.
func OpenCall(body []byte, action Action, subject string, verify Verifier) (*SignedCall, error) {
	c, err := ParseCall(body)
	switch {
	case err != nil:
		return nil, err
	case c.Action != action:
		return nil, refusal.At(refusal.Misrouted, "action", "must be %q on this route", action)
	case c.Subject != subject:
		return nil, refusal.At(refusal.Misrouted, "pactId", "must be %q on this route", subject)
	}
	return c, CheckSignature(verify, "sig", c.Signer, c.digest, c.Sig)
}

// CheckSignature refuses a signature that does not verify, and names its field.
func CheckSignature(verify Verifier, field string, signer PartyID, digest Digest, sig Signature) error {
	if verify(signer, digest, sig) {
		return nil
	}
	if err := signer.Check(); err != nil {
		return refusal.At(refusal.BadSignature, field, "cannot be checked: its signer %v", err)
	}
	return refusal.At(refusal.BadSignature, field,
		"does not match its signer; sign the SHA-256 of the RFC 8785 canonical JSON with Ed25519")
}

// CheckFresh refuses a signature that was made too long before or after now.
func CheckFresh(issuedAt, now Millis) error {
	if issuedAt >= now-MaxClockSkew && issuedAt <= now+MaxClockSkew {
		return nil
	}
	return refusal.New(refusal.StaleCall, "issuedAt is more than 10 minutes from the server's time, %d; sign again", now).
		With(refusal.Detail{Field: "issuedAt", ServerTime: int64(now)})
}

// Digest is what Sig signs. It identifies the call.
func (c *SignedCall) Digest() Digest { return c.digest }

// Canonical returns the whole envelope as canonical JSON, which serves as a request body.
func (c *SignedCall) Canonical() jsontext.Value { return c.encode(true) }

func (c *SignedCall) seal() (err error) {
	if c.Call, err = Signable(c.Call, 1); err == nil {
		c.digest = Sum(c.encode(false))
	}
	return err
}

// encode writes the members in canonical order around Call, which so needs no second pass.
func (c *SignedCall) encode(withSig bool) []byte {
	b := make([]byte, 0, len(c.Call)+352)
	b = appendString(append(b, `{"action":`...), string(c.Action))
	b = append(append(b, `,"call":`...), c.Call...)
	b = strconv.AppendInt(append(b, `,"issuedAt":`...), int64(c.IssuedAt), 10)
	b = appendString(append(b, `,"pactId":`...), c.Subject)
	if withSig {
		b = append(hex.AppendEncode(append(b, `,"sig":"`...), c.Sig[:]), '"')
	}
	b = appendString(append(b, `,"signer":`...), string(c.Signer))
	b = strconv.AppendUint(append(b, `,"stateNonce":`...), c.StateNonce, 10)
	return append(b, '}')
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // fails only on invalid Unicode, which decoding has refused
	return b
}
