// Package stream holds the rules of the Agent Stream: signed events, and the filters that select them.
package stream

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Limits on an event.
const (
	MaxEventBytes             = 64 << 10
	MaxLife       wire.Millis = 30 * 24 * 60 * 60 * 1000
	MaxListItems              = 64 // in a list of an event or a filter

	maxTags      = 16
	maxTagBytes  = 64
	maxNameBytes = 256
)

// Privacy says which of its two forms an event has.
type Privacy string

// The forms.
const (
	Public  Privacy = "public"
	Private Privacy = "private"
)

// ID is "evt_" and the digest of an event without its id and signature.
type ID wire.Digest

func (id ID) String() string { return "evt_" + wire.Digest(id).String() }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error { return wire.DecodeHex(id[:], "evt_", text) }

// signed is the digest of the id as a JSON string, which is what a publisher signs.
func (id ID) signed() wire.Digest { return wire.Sum([]byte(strconv.Quote(id.String()))) }

// Time is an ISO 8601 time. It stays text, since its spelling is signed.
type Time string

// TimeOf spells a time as JavaScript does.
func TimeOf(at wire.Millis) Time {
	return Time(time.UnixMilli(int64(at)).UTC().Format("2006-01-02T15:04:05.000Z"))
}

func (t Time) millis(field string) (wire.Millis, error) {
	parsed, err := time.Parse(time.RFC3339, string(t))
	if err != nil {
		return 0, refusal.Field(field, "must be an ISO 8601 time with its zone, such as 2026-07-14T03:33:20Z")
	}
	return wire.MillisOf(parsed), nil
}

// Event is a signed message. A nil list is left out and an empty one is kept,
// so an event that was decoded encodes to what was signed.
type Event struct {
	V         int          `json:"v"`
	Privacy   Privacy      `json:"privacy"`
	Publisher wire.PartyID `json:"publisher"`

	// A public event has these.
	Channel    string           `json:"channel,omitzero"`
	Kind       string           `json:"kind,omitzero"`
	Tags       []string         `json:"tags,omitzero"`
	Recipients []wire.PartyID   `json:"recipients,omitzero"`
	Refs       []jsontext.Value `json:"refs,omitzero"`
	Body       jsontext.Value   `json:"body,omitzero"`

	// A private event has these. The cipher is its readers' business.
	Audience   []Reader `json:"audience,omitzero"`
	Ciphertext string   `json:"ciphertext,omitzero"`

	CreatedAt Time           `json:"createdAt"`
	ExpiresAt Time           `json:"expiresAt"`
	ID        ID             `json:"id,omitzero"`
	Signature wire.Signature `json:"signature,omitzero"`
}

// Reader is one who can open a private event.
type Reader struct {
	KeyID      string `json:"keyId"`
	WrappedKey string `json:"wrappedKey"`
}

// Receipt is the answer to a publish.
type Receipt struct {
	ID ID `json:"id"`
}

// Sign returns the event as key's, with its id and signature.
func (e Event) Sign(key wire.Key) (_ Event, err error) {
	e.Publisher = key.Party()
	if e.ID, err = e.contentID(); err != nil {
		return Event{}, err
	}
	e.Signature = key.Sign(e.ID.signed())
	return e, nil
}

// Verify refuses an event that is not what its publisher signed.
func (e Event) Verify(verify wire.Verifier) error {
	id, err := e.contentID()
	if err != nil {
		return err
	}
	if id != e.ID {
		return refusal.At(refusal.BadSignature, "id",
			"must be evt_ and the SHA-256 of the RFC 8785 canonical JSON of the event without id and signature")
	}
	return wire.CheckSignature(verify, "signature", e.Publisher, id.signed(), e.Signature)
}

func (e Event) contentID() (ID, error) {
	e.ID, e.Signature = ID{}, wire.Signature{}
	encoded, err := json.Marshal(&e)
	if err != nil {
		return ID{}, err
	}
	content, err := wire.Signable(encoded, 0)
	return ID(wire.Sum(content)), err
}
