package engine

import (
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/wire"
)

// Requirement tells a payer what to pay. It is the `requirement` of a 402 answer.
type Requirement struct {
	Rail     wire.Rail    `json:"rail"`
	Amount   money.Money  `json:"amount"`
	Asset    money.Asset  `json:"asset"`
	PayTo    wire.Address `json:"payTo"`
	RailData RailData     `json:"railData"`
}

// RailData is the part of a Requirement that the rail fills in.
type RailData struct {
	Scheme      string       `json:"scheme,omitzero"`
	Live        bool         `json:"live"`
	Protocol    wire.Rail    `json:"protocol,omitzero"`
	Network     string       `json:"network,omitzero"` // "eip155:" and the chain id
	Asset       wire.Address `json:"asset,omitzero"`   // the token
	AssetSymbol string       `json:"assetSymbol,omitzero"`
	Amount      money.Amount `json:"amount,omitzero"`
	PayTo       wire.Address `json:"payTo,omitzero"`
	// Particular is an object of the members that only one protocol has.
	Particular jsontext.Value `json:",embed"`
}
