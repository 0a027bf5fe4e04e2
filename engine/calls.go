package engine

import (
	"pact/engine/refusal"
	"pact/engine/wire"
)

// ParseCall turns the verified envelope of a call on an existing pact into its
// input. It makes the checks that need no state, so they run outside the pact's actor.
func ParseCall(envelope *wire.SignedCall, verify wire.Verifier) (Input, error) {
	call := signed{envelope}
	switch envelope.Action {
	case wire.ActionFund:
		return ParseFund(envelope)
	case wire.ActionWithdraw:
		return withdraw{call}, wire.Decode(call.Call, "", &struct{}{})
	case wire.ActionPropose:
		return parsePropose(call)
	case wire.ActionCosign:
		return cosign{call}, wire.Decode(call.Call, "", &struct{}{})
	case wire.ActionObject:
		return parseObject(call)
	case wire.ActionCancel:
		return parseCancel(call, verify)
	case wire.ActionVerdict:
		return parseVerdict(call)
	default:
		return nil, refusal.At(refusal.Misrouted, "action", "is not a call on a pact")
	}
}
