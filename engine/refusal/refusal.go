// Package refusal holds the answers that mean "no". A refusal is a value that
// is sent to the caller; any other error is a fault of the server.
package refusal

import (
	"errors"
	"fmt"
)

// Code names a kind of refusal. Codes are permanent: clients branch on them.
type Code string

// The codes.
const (
	Malformed       Code = "malformed"
	BadSignature    Code = "bad_signature"
	Misrouted       Code = "misrouted"
	StaleCall       Code = "stale_issued_at"
	Unauthorized    Code = "unauthorized"
	PaymentRequired Code = "payment_required"
	Forbidden       Code = "forbidden"
	LinkExpired     Code = "link_expired"
	AccessRequired  Code = "access_required"
	WrongCode       Code = "wrong_code"
	RateLimited     Code = "rate_limited"
	OfferClosed     Code = "offer_closed"
	NotFound        Code = "not_found"
	WrongMethod     Code = "wrong_method"
	TimedOut        Code = "timed_out"
	WrongState      Code = "wrong_state"
	StaleNonce      Code = "stale_nonce"
	AlreadyFunded   Code = "already_funded"
	AddressBound    Code = "address_bound"
	TooLarge        Code = "too_large"
	Invalid         Code = "invalid"
	OverLimit       Code = "over_limit"
	Internal        Code = "internal"
	Overloaded      Code = "overloaded"
	Unavailable     Code = "unavailable"
	PaymentPending  Code = "payment_pending"
	PaymentSpent    Code = "payment_spent"
	PaymentReturned Code = "payment_returned"
)

// Retry tells a client what a second try needs.
type Retry string

// The ways to retry.
const (
	No     Retry = "no"
	Later  Retry = "later"  // send the same bytes again
	Resign Retry = "resign" // read the pact and sign afresh
)

func (c Code) retry() Retry {
	switch c {
	case StaleCall, StaleNonce:
		return Resign
	case TimedOut, RateLimited, Internal, Overloaded, Unavailable, PaymentPending:
		return Later
	default:
		return No
	}
}

// Error is a refusal in the shape in which it is sent.
//
// Clients sign again when a conflict's message contains "CAS" or "stateNonce",
// and a party id can contain the first. So ids go in Detail, never in Message.
type Error struct {
	Message string `json:"error"`
	Code    Code   `json:"code"`
	Retry   Retry  `json:"retry"`
	Detail  Detail `json:"detail,omitzero"`
	// WaitSeconds is sent as Retry-After, if it is known.
	WaitSeconds int64 `json:"-"`
}

// Detail is the part of a refusal that is meant for programs.
type Detail struct {
	Field      string  `json:"field,omitzero"`
	Party      string  `json:"party,omitzero"`
	State      string  `json:"state,omitzero"`
	StateNonce *uint64 `json:"stateNonce,omitzero"`
	ServerTime int64   `json:"serverTime,omitzero"`
	Limit      int64   `json:"limit,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// New makes a refusal.
func New(code Code, format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Code: code, Retry: code.retry()}
}

// With sets the detail.
func (e *Error) With(detail Detail) *Error {
	e.Detail = detail
	return e
}

// At refuses one field, and starts the message with its path.
func At(code Code, field, format string, args ...any) *Error {
	return New(code, "%s %s", field, fmt.Sprintf(format, args...)).With(Detail{Field: field})
}

// Field refuses a well-formed call for the value of one field.
func Field(field, format string, args ...any) *Error {
	return At(Invalid, field, format, args...)
}

// Bytes refuses a field that is larger than limit bytes.
func Bytes(field string, limit int64) *Error {
	return At(TooLarge, field, "is over the limit of %d bytes", limit).With(Detail{Field: field, Limit: limit})
}

// Count refuses a field that has more than limit items.
func Count(field string, limit int64) *Error {
	return At(OverLimit, field, "is over the limit of %d items", limit).With(Detail{Field: field, Limit: limit})
}

// CodeOf returns the code of a refusal, and "" for nil or a fault.
func CodeOf(err error) Code {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Code
	}
	return ""
}
