package rails

import (
	"pact/engine/money"
	"pact/engine/wire"
)

// Movement is a final transfer of a rail's token into or out of its escrow.
type Movement struct {
	ID        string       `json:"id"`
	Outgoing  bool         `json:"outgoing"`
	Amount    money.Amount `json:"amount"`
	Address   wire.Address `json:"address"` // of the other side
	Reference string       `json:"reference"`
	Block     uint64       `json:"block"`
	// Payment is what an incoming one is claimed as, if a pact could take it.
	Payment wire.PaymentID `json:"payment,omitzero"`
	// These are from the tag of an outgoing one, if it has any.
	Pact       wire.PactID       `json:"pact,omitzero"`
	Settlement wire.SettlementID `json:"settlementId,omitzero"`
	Diverted   bool              `json:"diverted,omitzero"`
}

// Tagged reports whether a server sent it as a payout.
func (m Movement) Tagged() bool { return m.Pact != wire.PactID{} }
