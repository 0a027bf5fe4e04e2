package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

var (
	// ErrNoKey is returned when a client without a key is asked to sign.
	ErrNoKey = errors.New("this call must be signed, but the client has no key")
	// ErrNoConnection is wrapped when the server could not be reached and nothing was sent.
	ErrNoConnection = errors.New("cannot reach the server")
	// ErrOutcomeUnknown is wrapped when a request was sent but no answer came.
	ErrOutcomeUnknown = errors.New("no answer from the server")
	// ErrUnreachableState is wrapped when a pact can no longer reach the state that was waited for.
	ErrUnreachableState = errors.New("the state can no longer be reached")
	// ErrWrongHash is wrapped when downloaded bytes are not the blob that was asked for.
	ErrWrongHash = errors.New("the download does not match its hash")
)

// Error is an answer other than 200. It wraps its Refusal, so refusal.CodeOf works on it.
type Error struct {
	Status      int
	Refusal     *refusal.Error
	Requirement *engine.Requirement // what to pay, in a 402
	Body        jsontext.Value      // as it came; nil if it was not the protocol's JSON

	retryAfter time.Duration
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Refusal.Message, e.Status) }

func (e *Error) Unwrap() error { return e.Refusal }

// StatusOf returns the HTTP status of a refusal, and 0 for any other error.
func StatusOf(err error) int {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Status
	}
	return 0
}

func readRefusal(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxBodyBytes))
	if err != nil {
		return err
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without one, the backoff applies
	var answer struct {
		refusal.Error
		Requirement *engine.Requirement `json:"requirement"`
		Detail      jsontext.Value      `json:"detail"`
	}
	e := &Error{Status: response.StatusCode, Refusal: &answer.Error, retryAfter: time.Duration(seconds) * time.Second}
	if json.Unmarshal(body, &answer) == nil && (answer.Message != "" || answer.Requirement != nil) {
		_ = json.Unmarshal(answer.Detail, &answer.Error.Detail) // in MPP's 402 it is a text, which repeats the message
		e.Body, e.Requirement = body, answer.Requirement
		return e
	}
	e.Refusal = &refusal.Error{Message: fmt.Sprintf("the answer from %s is not a Pact server's", response.Request.URL.Host), Retry: refusal.No}
	switch e.Status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests:
		e.Refusal = refusal.New(refusal.Unavailable, "%s is not available", response.Request.URL.Host) // a proxy speaks
	}
	return e
}
