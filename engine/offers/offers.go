// Package offers holds what a seller signs, and the rules of its stock.
package offers

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// The limits of one offer.
const (
	MaxTextBytes = 4 << 10
	MaxTags      = 16
	MaxTagBytes  = 64
	MaxInventory = 10_000

	MaxLife wire.Millis = 90 * 24 * 60 * 60 * 1000
)

// The calls on an offer. Their envelope's pactId is the offer's id.
const (
	ActionAccept  wire.Action = "offers.accept"
	ActionRetract wire.Action = "offers.retract"
)

// ErrNoOffer refuses an id that names no offer.
var ErrNoOffer = refusal.New(refusal.NotFound, "there is no offer with this id on this server")

// Offer is the body of POST /offers. Sig covers the other members.
type Offer struct {
	By        wire.PartyID   `json:"by"`
	Tags      []string       `json:"tags"`
	Text      string         `json:"text"`
	ExpiresAt wire.Millis    `json:"expiresAt"`
	PactID    wire.PactID    `json:"pactId,omitzero"`
	Template  jsontext.Value `json:"template,omitzero"`
	Inventory *int           `json:"inventory,omitzero"` // nil is unlimited
	Sig       wire.Signature `json:"sig,omitzero"`
}

// Signed is an offer together with the bytes that its seller signed.
type Signed struct {
	Offer
	ID   wire.OfferID
	JSON jsontext.Value // canonical, with sig
}

// Sign returns the body that publishes o in the name of key.
func Sign(key wire.Key, o Offer) (jsontext.Value, error) {
	o.By, o.Sig = key.Party(), wire.Signature{}
	encoded, err := json.Marshal(&o)
	if err != nil {
		return nil, err
	}
	if encoded, err = wire.Signable(encoded, 0); err != nil {
		return nil, err
	}
	o.Sig = key.Sign(wire.Sum(encoded))
	return wire.Canonical(&o)
}

// Open parses an offer and checks its signature. It also returns the digest that was signed.
func Open(body []byte, verify wire.Verifier) (*Signed, wire.Digest, error) {
	// The digest is over the members as they came, since null and absent decode alike.
	var members map[string]jsontext.Value
	if err := wire.DecodeEnvelope(body, &members); err != nil {
		return nil, wire.Digest{}, err
	}
	canonical, err := wire.Signable(body, 0)
	if err != nil {
		return nil, wire.Digest{}, err
	}
	delete(members, "sig")
	digest := wire.Sum(wire.MustCanonical(members))
	s, err := Decode(wire.OfferID(digest[:]), canonical)
	switch {
	case err != nil:
		return nil, digest, err
	case s.By == "":
		return nil, digest, refusal.At(refusal.Malformed, "by", "is missing; an offer is {by, tags, text, expiresAt, pactId?, template?, inventory?, sig}")
	case s.Sig == wire.Signature{}:
		return nil, digest, refusal.At(refusal.BadSignature, "sig", "is missing")
	}
	return s, digest, wire.CheckSignature(verify, "sig", s.By, digest, s.Sig)
}

// Decode reads the JSON of an offer that Open has taken before.
func Decode(id wire.OfferID, canonical jsontext.Value) (*Signed, error) {
	s := &Signed{ID: id, JSON: canonical}
	err := wire.DecodeEnvelope(canonical, &s.Offer)
	if s.Template.Kind() == 'n' {
		s.Template = nil
	}
	return s, err
}

// ForSale reports whether the offer holds a sale template, and not a draft spec or none.
func (o *Offer) ForSale() bool {
	var draft struct {
		Parties jsontext.Value `json:"parties"`
	}
	return json.Unmarshal(o.Template, &draft) == nil && draft.Parties == nil
}

// Check refuses an offer that cannot be published now. It does not look inside a sale template.
func (o *Offer) Check(now wire.Millis) error {
	switch {
	case len(o.Text) > MaxTextBytes:
		return refusal.Bytes("text", MaxTextBytes)
	case len(o.Tags) > MaxTags:
		return refusal.Count("tags", MaxTags)
	case o.ExpiresAt <= now || o.ExpiresAt > now+MaxLife:
		return refusal.Field("expiresAt", "must be a Unix time in milliseconds within 90 days after the server's time, %d", now).
			With(refusal.Detail{Field: "expiresAt", ServerTime: int64(now)})
	case o.Template != nil && o.Template.Kind() != '{':
		return refusal.Field("template", "must be an object: {rail, price, buyerBond, sellerBond, terms, windows?}")
	case o.Template != nil && o.PactID != wire.PactID{}:
		return refusal.Field("pactId", "cannot stand beside a template; an offer has one or the other")
	case o.Inventory != nil && !o.ForSale():
		return refusal.Field("inventory", "needs a sale template, since no other offer can be accepted")
	case o.Inventory != nil && (*o.Inventory < 1 || *o.Inventory > MaxInventory):
		return refusal.Field("inventory", "must be from 1 to %d; leave it out for no limit", MaxInventory)
	}
	for i, tag := range o.Tags {
		field := fmt.Sprintf("tags[%d]", i)
		if len(tag) > MaxTagBytes {
			return refusal.Bytes(field, MaxTagBytes)
		}
		if folded := fold(tag); folded == "" || strings.Contains(folded, ",") {
			return refusal.Field(field, "must not be blank or hold a comma, or no search could name it")
		}
	}
	return nil
}
