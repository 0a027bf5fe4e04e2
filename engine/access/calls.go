// Package access holds the rules of invitations, and their forms on the wire.
package access

import (
	"regexp"
	"strings"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// The actions of the access calls.
const (
	ActionRequest wire.Action = "access.request"
	ActionVerify  wire.Action = "access.verify"
	ActionAdmin   wire.Action = "access.admin"
)

// MaxTextBytes bounds a use case and a note.
const MaxTextBytes = 1000

// Mode says who may start something new on a server.
type Mode string

// The modes.
const (
	Open   Mode = "open"
	Invite Mode = "invite"
)

// Status is where a party stands.
type Status string

// The statuses.
const (
	None    Status = "none"
	Pending Status = "pending"
	Allowed Status = "allowed"
	Revoked Status = "revoked"
)

// Standing is what anyone may know of a party's access.
type Standing struct {
	Mode   Mode   `json:"mode"`
	Status Status `json:"status"`
}

// RequestCall asks for a code by mail.
type RequestCall struct {
	Email   string `json:"email"`
	UseCase string `json:"useCase,omitzero"`
}

// Requested answers a RequestCall. Status is set on an open server, which mails nothing.
type Requested struct {
	OK     bool   `json:"ok"`
	Status Status `json:"status,omitzero"`
}

// VerifyCall hands in a code.
type VerifyCall struct {
	OTP string `json:"otp"`
}

// Verified answers a VerifyCall.
type Verified struct {
	Status Status `json:"status"`
}

// Verb is what the admin does.
type Verb string

// The verbs.
const (
	Allow       Verb = "allow"
	Revoke      Verb = "revoke"
	AllowEmail  Verb = "allow-email"
	DenyEmail   Verb = "deny-email"
	ListPending Verb = "pending"
)

// AdminCall is a call of the admin.
type AdminCall struct {
	Action Verb   `json:"action"`
	Target string `json:"target,omitzero"`
	Note   string `json:"note,omitzero"`
}

// AdminAnswer answers an AdminCall. No other answer holds an address.
type AdminAnswer struct {
	OK       bool           `json:"ok"`
	Target   string         `json:"target,omitzero"`
	Status   Status         `json:"status,omitzero"`   // of the party, after allow and revoke
	Approved []wire.PartyID `json:"approved,omitzero"` // who waited for this allow-email
	Pending  []Applicant    `json:"pending,omitzero"`
	More     bool           `json:"more,omitzero"` // the list was cut short
}

// Applicant is a party with the address that it has proved.
type Applicant struct {
	Party      wire.PartyID `json:"partyId"`
	Email      Email        `json:"email,omitzero"`
	UseCase    string       `json:"useCase,omitzero"`
	VerifiedAt wire.Millis  `json:"verifiedAt,omitzero"`
	Note       string       `json:"note,omitzero"`
	// WasRevoked holds until the admin allows the party itself.
	WasRevoked bool `json:"wasRevoked,omitzero"`
}

var codeForm = regexp.MustCompile(`^[0-9]{6}$`)

// ParseRequest reads a verified access.request.
func ParseRequest(envelope *wire.SignedCall) (email Email, useCase string, err error) {
	var call RequestCall
	if err := decode(envelope, &call); err != nil {
		return "", "", err
	}
	if len(call.UseCase) > MaxTextBytes {
		return "", "", refusal.Bytes("useCase", MaxTextBytes)
	}
	email, ok := parseEmail(call.Email)
	if !ok {
		return "", "", refusal.Field("email", "must be one plain ASCII address, such as name@example.com")
	}
	return email, call.UseCase, nil
}

// ParseVerify returns the code of a verified access.verify.
func ParseVerify(envelope *wire.SignedCall) (string, error) {
	var call VerifyCall
	if err := decode(envelope, &call); err != nil {
		return "", err
	}
	code := strings.TrimSpace(call.OTP)
	if !codeForm.MatchString(code) {
		return "", refusal.Field("otp", "must be the 6 digits from the mail")
	}
	return code, nil
}

// ParseAdmin reads a verified access.admin, and gives its target one spelling.
func ParseAdmin(envelope *wire.SignedCall) (call AdminCall, err error) {
	if err := decode(envelope, &call); err != nil {
		return call, err
	}
	if len(call.Note) > MaxTextBytes {
		return call, refusal.Bytes("note", MaxTextBytes)
	}
	call.Target = strings.TrimSpace(call.Target)
	switch call.Action {
	case Allow, Revoke:
		if err := wire.PartyID(call.Target).Check(); err != nil {
			return call, refusal.Field("target", "%v", err)
		}
	case AllowEmail, DenyEmail:
		pattern, ok := parsePattern(call.Target)
		if !ok {
			return call, refusal.Field("target", "must be an address or a domain, such as name@example.com or @example.com")
		}
		call.Target = string(pattern)
	case ListPending:
		if call.Target != "" {
			return call, refusal.Field("target", "must be left out of pending")
		}
	default:
		return call, refusal.Field("action", "must be allow, revoke, allow-email, deny-email or pending")
	}
	return call, nil
}

func decode(envelope *wire.SignedCall, call any) error {
	if envelope.StateNonce != 0 {
		return refusal.Field("stateNonce", "must be 0 in a call that has no pact")
	}
	return wire.Decode(envelope.Call, "", call)
}
