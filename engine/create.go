package engine

import (
	"errors"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Policy is what a server brings to each new pact.
type Policy struct {
	Salt           wire.Digest // unique to the server, so that its pact ids are too
	Evaluator      Evaluator
	Treasury       wire.PartyID
	EscrowAccounts map[wire.Rail]wire.Address // one for each enabled rail
}

// Pinned is the part of a Policy that a pact's first history entry holds.
type Pinned struct {
	Salt                    wire.Digest  `json:"salt"`
	Evaluator               Evaluator    `json:"evaluator"`
	ArbitrationFeeRecipient wire.PartyID `json:"arbitrationFeeRecipient"`
	EscrowAccount           wire.Address `json:"escrowAccount"`
}

// Create is the first input of a pact.
type Create struct {
	signed
	ID     wire.PactID
	spec   Spec
	pinned Pinned
}

// ParseCreate turns a verified pacts.create envelope into its input.
func ParseCreate(envelope *wire.SignedCall, policy *Policy) (*Create, error) {
	c, err := parseCreate(envelope, Pinned{Salt: policy.Salt, Evaluator: policy.Evaluator, ArbitrationFeeRecipient: policy.Treasury})
	if err != nil {
		return nil, err
	}
	c.pinned.EscrowAccount = policy.EscrowAccounts[c.spec.Rail]
	return c, nil
}

func parseCreate(envelope *wire.SignedCall, pinned Pinned) (*Create, error) {
	digest := envelope.Digest()
	id := wire.Sum(append(pinned.Salt[:], digest[:]...))
	c := &Create{signed: signed{envelope}, ID: wire.PactID(id[:]), pinned: pinned}
	if envelope.StateNonce != 0 {
		return nil, refusal.Field("stateNonce", "must be 0 in a call that has no pact")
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
	if s.Pact != nil {
		return s.conflict("another call made a pact with this id")
	}
	// Checked here and not on parsing, so that a repeated create still finds its pact after its rail is switched off.
	if c.pinned.EscrowAccount == "" {
		return refusal.Field("rail", "is not enabled on this server; /health lists those that are")
	}
	spec := &c.spec
	s.Pact = &Pact{
		ID: c.ID, State: Created, Rail: spec.Rail, EscrowAccount: c.pinned.EscrowAccount,
		Creator: c.Signer, GroupID: spec.GroupID,
		Parties:  make([]Party, len(spec.Parties)),
		Proposer: spec.Proposer, MinParties: spec.minParties(), Terms: spec.Terms, Windows: spec.Windows.resolve(),
		Evaluator: c.pinned.Evaluator, ArbitrationFeeRecipient: c.pinned.ArbitrationFeeRecipient,
		CreatedAt: s.now,
		Memory:    Memory{Named: len(spec.Parties)},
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
