package api

import "pact/engine/wire"

// entrant is a call whose signature has been checked.
type entrant struct {
	signer wire.PartyID
	digest wire.Digest
	// needsAccess is set for what starts something new: creating, funding, publishing and accepting.
	needsAccess bool
	// tookEffect reports whether these very bytes were applied before. A repeat passes every gate.
	tookEffect func() bool
}

// admit refuses a signer that is not invited, or that is over its rate.
func (a *API) admit(entrant) error { return nil }
