// Package rails says what a way of moving money must do.
package rails

import (
	"context"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// Rail takes money into escrow and pays it out.
type Rail interface {
	// EscrowAccount is where payers send money.
	EscrowAccount() wire.Address
	// CheckAddress returns the one spelling of a payout address, or says what is wrong with it.
	CheckAddress(address wire.Address) (wire.Address, error)
	// Challenge tells a payer how to pay a bill.
	Challenge(bill Bill) engine.RailData
	// Admit checks the payment in a request's headers. It returns nil if there is
	// none, and an error, meant for the payer, only if no money can have moved.
	Admit(bill Bill, header Headers) (*engine.Payment, error)
	// Pay sends payouts and reports on each. After an error or a crash it is called
	// again with the same settlement ids, and must then not send any of them twice.
	Pay(ctx context.Context, pact wire.PactID, payouts []engine.Payout) (engine.PayoutReports, error)
}

// Bill is what one party owes to take its place in a pact.
type Bill struct {
	Pact   wire.PactID
	Party  wire.PartyID
	Amount money.Amount
	Call   wire.Digest // the signed fund
}

// Headers looks up a request header. The bytes are good only during the call that it was passed to.
type Headers func(name string) []byte
