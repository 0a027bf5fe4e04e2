package client

import (
	"context"
	"net/url"

	"pact/engine/wire"
)

// ChangeAddress asks the operator to pay this party at another address. Payouts go to the one that is bound
// until the operator approves. A request replaces the last, and one for the bound address withdraws it.
func (c *Client) ChangeAddress(ctx context.Context, rail wire.Rail, address wire.Address) (wire.AddressChange, error) {
	path := "/rails/" + url.PathEscape(string(rail)) + "/address/change"
	r, err := c.signed(path, wire.ActionChangeAddress, wire.Binding{Rail: rail, Address: address}, "", 0)
	if err != nil {
		return wire.AddressChange{}, err
	}
	return exchange[wire.AddressChange](ctx, c, r)
}
