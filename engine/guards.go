package engine

import (
	"slices"
	"strings"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// The checks that several calls share. A call checks who signed, then the
// state, then the nonce, so that no client signs again for a call that cannot work.

func (p *Pact) needParty(signer wire.PartyID) error {
	if p.position(signer) < 0 {
		return forbidden(signer, "the signer is not a party of this pact")
	}
	return nil
}

func (p *Pact) needState(verb string, allowed ...State) error {
	if slices.Contains(allowed, p.State) {
		return nil
	}
	if p.State.Ended() {
		return p.conflict("cannot %s: the pact has ended as %s (%s)", verb, p.State, endingCauses[p.Settlement.Reason])
	}
	names := make([]string, len(allowed))
	for i, state := range allowed {
		names[i] = string(state)
	}
	return p.conflict("cannot %s while the pact is %s; it must be %s", verb, p.State, strings.Join(names, " or "))
}

var endingCauses = map[Reason]string{
	ReasonCosigned:    "every party agreed to the proposal",
	ReasonSilence:     "objectBy passed with no objection",
	ReasonVerdict:     "the evaluator ruled",
	ReasonNoVerdict:   "verdictBy passed with no verdict",
	ReasonUnfunded:    "fundBy passed before it was funded",
	ReasonUndelivered: "performBy passed with no proposal",
	ReasonMutual:      "every party agreed to cancel",
	ReasonRecovered:   "the chain showed its payouts after the server was restored from a backup",
}

// needNonce accepts any nonce from oldest up to the present one.
func (p *Pact) needNonce(call signed, oldest uint64) error {
	if call.StateNonce >= oldest && call.StateNonce <= p.StateNonce {
		return nil
	}
	return refusal.New(refusal.StaleNonce, "stateNonce is %d but the pact is at %d; read the pact and sign again",
		call.StateNonce, p.StateNonce).With(refusal.Detail{Field: "stateNonce", StateNonce: new(p.StateNonce)})
}

func (p *Pact) conflict(format string, args ...any) error {
	return refusal.New(refusal.WrongState, format, args...).With(refusal.Detail{State: string(p.State)})
}

func forbidden(signer wire.PartyID, message string) error {
	return refusal.New(refusal.Forbidden, "%s", message).With(refusal.Detail{Party: string(signer)})
}

func checkText(field, text string) error {
	if len(text) > MaxTextBytes {
		return refusal.Bytes(field, MaxTextBytes)
	}
	if strings.TrimSpace(text) == "" {
		return refusal.Field(field, "must be a text that is not empty")
	}
	return nil
}
