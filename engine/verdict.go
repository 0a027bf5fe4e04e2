package engine

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Ruling is the evaluator's one answer to all objections.
type Ruling string

// The rulings.
const (
	Rejected Ruling = "rejected"
	Upheld   Ruling = "upheld"
	Split    Ruling = "split"
)

// Verdict is the call of pacts.verdict, and the record of it.
type Verdict struct {
	Objection    Ruling        `json:"objection"`
	Distribution Award         `json:"distribution,omitzero"`
	Reasoning    string        `json:"reasoning"`
	Checks       []CheckResult `json:"checks,omitempty"`
	Dossier      wire.Digest   `json:"dossier,omitzero"`
}

// CheckResult is how one of the agreed checks ended.
type CheckResult struct {
	Name     string `json:"name,omitzero"`
	Cmd      string `json:"cmd"`
	Image    string `json:"image,omitzero"`
	ExitCode int    `json:"exitCode"`
	Output   string `json:"output"`
}

// Award says where a verdict sends the pot. In JSON it is a list of shares, or "refund".
type Award struct {
	Refund bool // each deposit goes back exactly
	Shares []Share
}

const refundWord = `"refund"`

// MarshalJSON implements json.Marshaler.
func (a Award) MarshalJSON() ([]byte, error) {
	if a.Refund {
		return []byte(refundWord), nil
	}
	return json.Marshal(a.Shares)
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (a *Award) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, &a.Shares)
	}
	word, err := decoder.ReadValue()
	// Any other word leaves an empty list, which parseVerdict refuses by name.
	if a.Refund = string(word) == refundWord; !a.Refund {
		a.Shares = []Share{}
	}
	return err
}

type verdict struct {
	signed
	Verdict
}

func parseVerdict(call signed) (Input, error) {
	v := &verdict{signed: call}
	if err := wire.Decode(call.Call, "", &v.Verdict); err != nil {
		return nil, err
	}
	if len(v.Checks) > MaxChecks {
		return nil, refusal.Count("checks", MaxChecks)
	}
	return v, v.Validate()
}

// Validate checks the ruling, the shares and the reasoning, as far as that needs no pact.
func (v *Verdict) Validate() error {
	return cmp.Or(v.checkAward(), checkText("reasoning", v.Reasoning))
}

func (v *Verdict) checkAward() error {
	award := v.Distribution
	switch {
	case v.Objection == Rejected && (award.Refund || award.Shares != nil):
		return refusal.Field("distribution", "must be left out: when the objection is rejected, the proposal stands")
	case v.Objection == Rejected:
		return nil
	case v.Objection != Upheld && v.Objection != Split:
		return refusal.Field("objection", "must be %q, %q or %q", Rejected, Upheld, Split)
	case award.Refund:
		return nil
	case len(award.Shares) == 0:
		return refusal.Field("distribution", "must be a list of {party, bp}, or %s", refundWord)
	}
	return checkShares(award.Shares)
}

func (v *verdict) apply(s *step) error {
	if v.Signer != s.Evaluator.Pubkey {
		return forbidden(v.Signer, "only the evaluator key that this pact pinned may give a verdict")
	}
	if err := s.needState("give a verdict", Disputed); err != nil {
		return err
	}
	if !s.Judging() {
		return s.conflict("cannot give a verdict yet: some parties may still answer, until objectBy")
	}
	if err := cmp.Or(s.needNonce(v.signed, s.StateNonce), s.needRecipients(v.Distribution.Shares)); err != nil {
		return err
	}
	s.advance(v.signed)
	s.Verdict = &v.Verdict
	award := v.Distribution
	if v.Objection == Rejected {
		award = Award{Shares: s.Proposal.Distribution}
	}
	s.end(Settled, ReasonVerdict, award, v.Objection)
	return nil
}

func (s *step) startJudging(at wire.Millis) {
	s.Memory.JudgingSince, s.VerdictBy = at, at+s.Evaluator.TimeoutMs
}
