package pacts

import (
	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// Recover is the one way to change a pact while its rail is held. It lets no deadline pass, and commits the claims with the input.
func (r *Registry) Recover(id wire.PactID, input engine.Input, claims ...persistence.Claim) (*persistence.Snapshot, error) {
	return r.ask(id, Call{Input: input, recovers: true, spends: claims}, true)
}

// held returns why a pact takes no input now, or nil.
func (r *Registry) held(pact *engine.Pact) error {
	if pact == nil {
		return nil
	}
	return r.store.Held(pact.Rail)
}

// step is engine.Step under the hold of the pact's rail.
func (r *Registry) step(pact *engine.Pact, call Call, now wire.Millis, outages []engine.Outage) (engine.Transition, error) {
	if call.recovers && pact != nil {
		return engine.Step(pact, call.Input, pact.Frozen(now))
	}
	step, err := engine.Step(pact, call.Input, now, outages...)
	if held := r.held(step.Pact); held != nil { // only now is the rail of a new pact known
		return engine.Transition{Pact: pact}, held
	}
	return step, err
}
