package engine

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/wire"
)

// DecidedPayers returns the party of each entry that confirms, fails or returns a payment, and of each recovered deposit.
// The entries must have passed Retrace.
func DecidedPayers(entries []jsontext.Value) (payers []wire.PartyID) {
	for _, raw := range entries {
		switch input := factOf(raw); input.Fact {
		case factPaymentConfirmed, factPaymentFailed, factTransferReturned:
			payers = append(payers, input.Party)
		case factRecovered:
			for _, deposit := range input.Recovery.Deposits {
				payers = append(payers, deposit.Party)
			}
		}
	}
	return payers
}

// factOf returns the zero fact for a call. The entry must have passed Retrace.
func factOf(raw jsontext.Value) fact {
	var entry struct {
		Input fact `json:"input"`
	}
	_ = json.Unmarshal(raw, &entry) // a call is no fact
	return entry.Input
}
