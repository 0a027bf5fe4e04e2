package engine

import (
	"pact/engine/money"
	"pact/engine/wire"
)

// Invoice is a request for a stake, as its payer sees it. Only Requirement and Header are the 402's word.
type Invoice struct {
	Pact   wire.PactID
	Party  wire.PartyID
	Rail   wire.Rail
	Amount money.Amount
	PayTo  wire.Address
	URL    string // of the fund
	Body   []byte // the signed fund

	Requirement Requirement
	Header      map[string][]string
}

// Voucher is a signed payment. Whoever holds it can move the money until it expires.
type Voucher struct {
	Header      string       `json:"header"`
	Value       string       `json:"value"`
	From        wire.Address `json:"from"`
	ChainID     uint64       `json:"chainId"`
	Transaction string       `json:"transaction,omitzero"` // if the payer makes it
	ExpiresAt   wire.Millis  `json:"expiresAt"`
}
