package client

import (
	"context"
	"net/url"
	"strings"

	"pact/engine/access"
	"pact/engine/wire"
)

// Access tells whether a party may create, fund, publish and accept on the server.
func (c *Client) Access(ctx context.Context, party wire.PartyID) (access.Standing, error) {
	return exchange[access.Standing](ctx, c, c.get("/access/"+url.PathEscape(string(party))))
}

// RequestAccess has a code mailed to an address. useCase may be empty.
func (c *Client) RequestAccess(ctx context.Context, email, useCase string) (access.Requested, error) {
	return accessCall[access.Requested](ctx, c, access.ActionRequest, access.RequestCall{Email: email, UseCase: useCase})
}

// VerifyAccess hands in the mailed code.
func (c *Client) VerifyAccess(ctx context.Context, code string) (access.Verified, error) {
	return accessCall[access.Verified](ctx, c, access.ActionVerify, access.VerifyCall{OTP: code})
}

// Administer makes a call that only the server's admin may make.
func (c *Client) Administer(ctx context.Context, call access.AdminCall) (access.AdminAnswer, error) {
	return accessCall[access.AdminAnswer](ctx, c, access.ActionAdmin, call)
}

func accessCall[T any](ctx context.Context, c *Client, action wire.Action, call any) (answer T, err error) {
	r, err := c.signed("/access/"+strings.TrimPrefix(string(action), "access."), action, call, "", 0)
	if err != nil {
		return answer, err
	}
	return exchange[T](ctx, c, r)
}
