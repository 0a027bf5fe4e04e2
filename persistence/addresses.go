package persistence

import (
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Addresses keeps the parties' requests for another payout address, and the account that holds each rail's money.
type Addresses interface {
	// RequestAddress replaces the party's last request on that rail. One for the address that is bound only
	// withdraws the last. A call that was filed before does nothing. It fails with ErrNoAddress or ErrSuperseded.
	RequestAddress(request AddressRequest, call wire.Digest) error
	// AddressRequested reports whether RequestAddress has taken that call.
	AddressRequested(call wire.Digest) (bool, error)
	// AddressRequest returns nil unless the party has a request that waits.
	AddressRequest(rail wire.Rail, party wire.PartyID) (*AddressRequest, error)
	// EachAddressRequest visits the requests that wait.
	EachAddressRequest(visit func(*AddressRequest) error) error
	// ApproveAddress binds the address, and fails with ErrNotRequested unless the party's request names it.
	ApproveAddress(binding Binding) error

	// Escrow returns the zero Escrow for a rail that has never been on.
	Escrow(rail wire.Rail) (Escrow, error)
	SetEscrow(rail wire.Rail, escrow Escrow) error
}

// AddressRequest is a party's wish to be paid at Requested, in place of Address.
type AddressRequest struct {
	Party wire.PartyID `json:"party"`
	wire.AddressChange
	IssuedAt wire.Millis    `json:"issuedAt"`
	Call     jsontext.Value `json:"signedCall"`
}

// Escrow says where a live rail's money lies.
type Escrow struct {
	Account wire.Address `json:"account"`
	ChainID uint64       `json:"chainId"`
	Token   wire.Address `json:"token"`
}

// The refusals of a change of address.
var (
	ErrNoAddress    = refusal.New(refusal.WrongState, "this party has no address to change on this rail; bind one, which needs no approval")
	ErrSuperseded   = refusal.At(refusal.StaleCall, "issuedAt", "is before that of this party's last request; sign again")
	ErrNotRequested = refusal.New(refusal.WrongState, "this party has no open request for that very address on this rail")
)
