package stream

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// entryOverhead stands for an event's rows in a store's indexes.
const entryOverhead = 256

// Entry is a verified event, ready to be stored.
type Entry struct {
	ID        ID
	Publisher wire.PartyID
	Labels    Labels
	JSON      jsontext.Value // canonical
	CreatedAt wire.Millis
	// KeepUntil is the event's expiry, or the end of the longest life.
	// It follows from what is signed, so a deleted event can never be published again.
	KeepUntil wire.Millis
}

// Cost is what the entry counts for against a Budget.
func (e *Entry) Cost() int64 { return int64(len(e.JSON) + len(e.Labels) + entryOverhead) }

// CheckTime refuses an event from the future, or one that has expired.
func (e *Entry) CheckTime(now wire.Millis) error {
	switch {
	case e.CreatedAt > now+wire.MaxClockSkew:
		return refusal.New(refusal.StaleCall, "createdAt is more than 10 minutes after the server's time, %s; sign again", TimeOf(now)).
			With(refusal.Detail{Field: "createdAt", ServerTime: int64(now)})
	case e.CreatedAt+MaxLife <= now:
		return refusal.Field("createdAt", "is more than 30 days ago, and no event is kept longer")
	case e.KeepUntil <= now:
		return refusal.Field("expiresAt", "has passed; the server's time is %s", TimeOf(now))
	}
	return nil
}

// Budget bounds the Cost of the events that are kept.
type Budget struct{ PerPublisher, Total int64 }

// Check refuses what the publisher and the whole stream would hold with one more event.
func (b Budget) Check(ofPublisher, total int64) error {
	const advice = "room returns as events expire"
	switch {
	case ofPublisher > b.PerPublisher:
		return refusal.New(refusal.OverLimit, "a publisher's events are limited to %d bytes; %s", b.PerPublisher, advice).
			With(refusal.Detail{Field: "publisher", Limit: b.PerPublisher})
	case total > b.Total:
		return refusal.New(refusal.OverLimit, "the stream is at its limit of %d bytes; %s", b.Total, advice).
			With(refusal.Detail{Limit: b.Total})
	}
	return nil
}

// Open reads an event, and checks all about it that does not depend on the time.
func Open(body []byte, verify wire.Verifier) (*Entry, error) {
	var members map[string]jsontext.Value
	if err := wire.DecodeEnvelope(body, &members); err != nil {
		return nil, err
	}
	canonical, err := wire.Signable(body, 0)
	if err != nil {
		return nil, err
	}
	if len(canonical) > MaxEventBytes {
		return nil, refusal.Bytes("event", MaxEventBytes)
	}
	var e Event
	if err := wire.Decode(canonical, "", &e); err != nil {
		return nil, err
	}
	created, createdErr := e.CreatedAt.millis("createdAt")
	expires, expiresErr := e.ExpiresAt.millis("expiresAt")
	if err := cmp.Or(checkMembers(e.Privacy, members), e.checkContent(), createdErr, expiresErr); err != nil {
		return nil, err
	}
	if expires <= created {
		return nil, refusal.Field("expiresAt", "must be after createdAt")
	}
	if err := e.Verify(verify); err != nil {
		return nil, err
	}
	return &Entry{e.ID, e.Publisher, e.labels(), canonical, created, min(expires, created+MaxLife)}, nil
}

var (
	commonMembers = []string{"v", "privacy", "publisher", "createdAt", "expiresAt", "id", "signature"}
	forms         = map[Privacy]struct{ needed, optional []string }{
		Public:  {slices.Concat(commonMembers, []string{"channel", "kind"}), []string{"tags", "recipients", "refs", "body"}},
		Private: {slices.Concat(commonMembers, []string{"audience", "ciphertext"}), nil},
	}
)

// checkMembers also refuses the spellings that an Event would not encode again.
func checkMembers(privacy Privacy, members map[string]jsontext.Value) error {
	form, known := forms[privacy]
	if !known {
		return refusal.Field("privacy", "must be public or private")
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(form.needed, name) && !slices.Contains(form.optional, name) {
			return refusal.Field(name, "has no place in a %s event", privacy)
		}
		if members[name].Kind() == 'n' && name != "body" {
			return refusal.Field(name, "must not be null")
		}
	}
	for _, name := range form.needed {
		if members[name] == nil {
			return refusal.Field(name, "is missing")
		}
	}
	return nil
}

func (e *Event) checkContent() error {
	switch {
	case e.V != 0:
		return refusal.Field("v", "must be 0")
	case e.Privacy == Public:
		return cmp.Or(checkName("channel", e.Channel), checkName("kind", e.Kind),
			checkList("tags", e.Tags, maxTags, checkTag), checkList("recipients", e.Recipients, MaxListItems, checkParty))
	case len(e.Audience) == 0:
		return refusal.Field("audience", "must name a reader")
	default:
		return cmp.Or(checkList("audience", e.Audience, MaxListItems, checkReader), checkText("ciphertext", e.Ciphertext, MaxEventBytes))
	}
}

func checkList[Item any](field string, items []Item, limit int, check func(field string, item Item) error) error {
	if len(items) > limit {
		return refusal.Count(field, int64(limit))
	}
	for i, item := range items {
		if err := check(fmt.Sprintf("%s[%d]", field, i), item); err != nil {
			return err
		}
	}
	return nil
}

func checkText(field, text string, limit int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return refusal.Field(field, "must not be empty")
	case len(text) > limit:
		return refusal.Bytes(field, int64(limit))
	}
	return nil
}

func checkName(field, name string) error { return checkText(field, name, maxNameBytes) }

func checkTag(field, tag string) error { return checkText(field, strings.TrimSpace(tag), maxTagBytes) }

func checkParty(field string, party wire.PartyID) error {
	if _, err := party.PublicKey(); err != nil {
		return refusal.Field(field, "%v", err)
	}
	return nil
}

func checkReader(field string, r Reader) error {
	return cmp.Or(checkName(field+".keyId", r.KeyID), checkText(field+".wrappedKey", r.WrappedKey, MaxEventBytes))
}
