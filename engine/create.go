package engine

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

var (
	// ErrNonceWithoutPact refuses a stateNonce in a call that is not on a pact.
	ErrNonceWithoutPact = refusal.Field("stateNonce", "must be 0 in a call that has no pact")

	// ErrRailDisabled refuses a rail that the server does not have.
	ErrRailDisabled = refusal.Field("rail", "is not enabled on this server; /health lists those that are")
)

// Policy is what a server brings to each new pact.
type Policy struct {
	Salt           wire.Digest // unique to the server, so that its pact ids are too
	Evaluator      Evaluator
	Treasury       wire.PartyID
	EscrowAccounts map[wire.Rail]wire.Address // one for each enabled rail
	// Images returns the builds that the sandbox has now, in a map that never changes. It is nil without a sandbox.
	Images func() map[Image]ImageID
}

func (p *Policy) imagesFor(terms Terms) map[Image]ImageID {
	if len(terms.Checks) == 0 || p.Images == nil {
		return nil
	}
	return p.Images()
}

// Pinned is the part of a Policy that a pact's first history entry holds.
type Pinned struct {
	Salt                    wire.Digest  `json:"salt"`
	Evaluator               Evaluator    `json:"evaluator"`
	ArbitrationFeeRecipient wire.PartyID `json:"arbitrationFeeRecipient"`
	EscrowAccount           wire.Address `json:"escrowAccount"`

	Images map[Image]ImageID `json:"images,omitempty"` // if the terms have checks
	Offer  jsontext.Value    `json:"offer,omitzero"`   // as its seller signed it
}

func (p *Policy) pinned() Pinned {
	return Pinned{Salt: p.Salt, Evaluator: p.Evaluator, ArbitrationFeeRecipient: p.Treasury}
}

// complete pins what depends on a parsed input, whose rail and terms are only now known.
func (p *Policy) complete(c *Create, err error) (*Create, error) {
	if err != nil {
		return nil, err
	}
	c.pinned.EscrowAccount, c.pinned.Images = p.EscrowAccounts[c.spec.Rail], p.imagesFor(c.spec.terms)
	return c, nil
}

func (p *Pinned) pactID(identity wire.Digest) wire.PactID {
	sum := wire.Sum(append(p.Salt[:], identity[:]...))
	return wire.PactID(sum[:])
}

// Create is the first input of a pact.
type Create struct {
	signed
	ID       wire.PactID
	spec     Spec
	pinned   Pinned
	purchase *purchase // nil unless the call accepts an offer
}

// ParseCreate turns a verified pacts.create envelope into its input.
func ParseCreate(envelope *wire.SignedCall, policy *Policy) (*Create, error) {
	return policy.complete(parseCreate(envelope, policy.pinned()))
}

func parseCreate(envelope *wire.SignedCall, pinned Pinned) (*Create, error) {
	c := &Create{signed: signed{envelope}, ID: pinned.pactID(envelope.Digest()), pinned: pinned}
	if envelope.StateNonce != 0 {
		return nil, ErrNonceWithoutPact
	}
	if err := wire.Decode(envelope.Call, "", &c.spec); err != nil {
		if refused, ok := errors.AsType[*refusal.Error](err); ok {
			if field := refused.Detail.Field; field == "evaluator" || field == "arbitrationFeeRecipient" {
				return nil, refusal.Field(field, "is pinned by the server; leave it out")
			}
		}
		return nil, err
	}
	return c, c.spec.Check()
}

func (c *Create) apply(s *step) error {
	if s.Pact != nil && c.purchase != nil {
		return c.purchase.repeat(s.Pact)
	}
	if s.Pact != nil {
		return s.conflict("another call made a pact with this id")
	}
	// Checked here and not on parsing, so that a repeated create still finds its pact after its rail is switched off.
	if c.pinned.EscrowAccount == "" {
		return ErrRailDisabled
	}
	if c.purchase != nil && s.now >= c.purchase.expiresAt {
		return offers.Expired.Closed()
	}
	spec := &c.spec
	checks, err := spec.terms.PinChecks(c.pinned.Images)
	if err != nil {
		return err
	}
	s.Pact = &Pact{
		ID: c.ID, State: Created, Parties: make([]Party, len(spec.Parties)), Memory: Memory{Named: len(spec.Parties)},
		Charter: &Charter{
			Rail: spec.Rail, EscrowAccount: c.pinned.EscrowAccount, Creator: c.Signer, GroupID: spec.GroupID,
			Proposer: spec.Proposer, MinParties: spec.minParties(), Terms: spec.Terms, Checks: checks, Windows: spec.Windows.resolve(),
			Evaluator: c.pinned.Evaluator, ArbitrationFeeRecipient: c.pinned.ArbitrationFeeRecipient, CreatedAt: s.now,
		},
	}
	if c.purchase != nil {
		s.SourceOffer, s.Input = &c.purchase.source, c.purchase.input
	}
	s.FundBy = s.now + s.Windows.Fund
	for i, named := range spec.Parties {
		party := Party{Party: named.Party, Deposit: named.Deposit.money(), Bond: named.Bond.money(), Required: named.required()}
		party.Confirmed = party.Stake() == 0
		s.Parties[i] = party
	}
	if slots := spec.OpenSlots; slots != nil {
		s.OpenSlots = OpenSlots{Count: slots.Count, Deposit: slots.Deposit.money(), Bond: slots.Bond.money()}
	}
	s.remember(idOf(c.Signer, c.Digest()))
	s.record(c.Canonical(), wire.MustCanonical(&c.pinned))
	s.activateIfFull()
	return nil
}
