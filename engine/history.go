package engine

import (
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/wire"
)

// History is a pact's hash-chained log. Sig is the pinned evaluator key's
// signature over wire.HeadDigest; it is missing if the server no longer has that key.
type History struct {
	Entries []jsontext.Value `json:"entries"`
	Head    wire.Digest      `json:"head"`
	Sig     wire.Signature   `json:"sig,omitzero"`
}

// Entry is one step of a history, decoded.
type Entry struct {
	Seq    uint64         `json:"seq"`
	At     wire.Millis    `json:"at"`
	Input  jsontext.Value `json:"input"`
	Pinned *Pinned        `json:"pinned,omitzero"` // in entry 0 only
	Prev   wire.Digest    `json:"prev"`
	Hash   wire.Digest    `json:"hash"`
}

type factKind string

const (
	factDeadline            factKind = "deadline"
	factOutage              factKind = "outage"
	factPaymentConfirmed    factKind = "paymentConfirmed"
	factPaymentFailed       factKind = "paymentFailed"
	factPayerShort          factKind = "payerShort"
	factTransferReturned    factKind = "transferReturned"
	factRecovered           factKind = "recovered"
	factWithdrawalRecovered factKind = "withdrawalRecovered"
	factPayouts             factKind = "payouts"
)

// fact is an input that the server observed and no party signed.
type fact struct {
	Amount     money.Amount         `json:"amount,omitzero"`
	Attempt    uint64               `json:"attempt,omitzero"`
	Deadline   DeadlineName         `json:"deadline,omitzero"`
	Fact       factKind             `json:"fact"`
	MovedTo    wire.Millis          `json:"movedTo,omitzero"`
	Outage     Outage               `json:"outage,omitzero"`
	Party      wire.PartyID         `json:"party,omitzero"`
	Payouts    PayoutReports        `json:"payouts,omitzero"`
	Recovery   *Recovery            `json:"recovery,omitzero"`
	Reference  string               `json:"reference,omitzero"`
	Sender     wire.Address         `json:"sender,omitzero"`
	Withdrawal *RecoveredWithdrawal `json:"withdrawal,omitzero"`
}

func (s *step) recordFact(f fact) { s.record(wire.MustCanonical(&f), nil) }

// record appends an entry. Its parts are canonical already, so writing the
// members in order gives canonical JSON without a pass over the input.
func (s *step) record(input, pinned jsontext.Value) {
	b := make([]byte, 0, len(input)+len(pinned)+224)
	b = strconv.AppendInt(append(b, `{"at":`...), int64(s.now), 10)
	hashAt := len(b)
	b = append(append(b, `,"input":`...), input...)
	if pinned != nil {
		b = append(append(b, `,"pinned":`...), pinned...)
	}
	b = hex.AppendEncode(append(b, `,"prev":"`...), s.Head[:])
	b = strconv.AppendUint(append(b, `","seq":`...), s.Version, 10)
	b = append(b, '}')

	s.Head = wire.Sum(b)
	s.Version++
	s.Memory.LastAt = s.now
	hash := hex.AppendEncode(append(make([]byte, 0, 80), `,"hash":"`...), s.Head[:])
	s.entries = append(s.entries, slices.Insert(b, hashAt, append(hash, '"')...))
}
