package sender

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine/wire"
)

// Tag names a payout on chain: it is the memo on Tempo, and follows the call's arguments on Base.
type Tag struct {
	Pact       wire.PactID       `json:"pact"`
	Settlement wire.SettlementID `json:"settlementId"`
}

// Word is the pact's id followed by the settlement's.
func (t Tag) Word() common.Hash { return common.Hash(slices.Concat(t.Pact[:], t.Settlement[:])) }

// ReadTag is the inverse of Word.
func ReadTag(word common.Hash) Tag {
	return Tag{wire.PactID(word[:16]), wire.SettlementID(word[16:])}
}

// TagOfCall reads the tag from a payout's call data, on either chain.
func TagOfCall(data []byte) (_ Tag, tagged bool) {
	const offset = 4 + 2*common.HashLength
	if len(data) != offset+common.HashLength {
		return Tag{}, false
	}
	return ReadTag(common.Hash(data[offset:])), true
}
