package client

import "pact/engine/wire"

// SpellIDsAs lets a test use the recorded vectors, whose pact id is shorter than a real one.
func (c *Client) SpellIDsAs(id string) { c.subject = func(wire.PactID) string { return id } }

// AcceptOfferNamed is AcceptOffer for the vectors' short offer id.
var AcceptOfferNamed = (*Client).acceptOffer
