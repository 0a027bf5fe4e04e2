// Package sender holds the one actor that signs with a rail's escrow key, and so owns its nonce.
package sender

import (
	"context"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
)

// Sender is the rails.Outlet of a live rail.
type Sender struct{ Config }

// Start fails if the node serves another chain. A node that cannot be reached only keeps the rail from being Ready.
func Start(_ context.Context, config Config) (*Sender, error) { return &Sender{config}, nil }

// Stop waits for the round in hand. What is in flight is taken up by the next Start.
func (s *Sender) Stop() {}

// Authorization is a call of the token by which a payer's money comes into escrow.
type Authorization struct {
	Payment     wire.PaymentID
	Data        []byte
	Amount      money.Amount
	ValidBefore time.Time
}

// Settle returns once the call is stored and sent, or says why it will not be. Only the chain tells whether it landed.
func (s *Sender) Settle(context.Context, Authorization) error { return errors.ErrUnsupported }

// Explanation tells the operator how far a payout has come.
type Explanation struct {
	Detail       string        `json:"detail"`
	To           wire.Address  `json:"to,omitzero"`
	Nonce        *uint64       `json:"nonce,omitzero"`
	Transactions []common.Hash `json:"transactions,omitempty"`
}

// Explain reads no chain.
func (s *Sender) Explain(wire.SettlementID) (Explanation, error) {
	return Explanation{}, errors.ErrUnsupported
}

// Pay implements rails.Outlet.
func (s *Sender) Pay(context.Context, wire.PactID, []engine.Payout) (engine.PayoutReports, error) {
	return nil, errors.ErrUnsupported
}

// OnNews implements rails.Outlet.
func (s *Sender) OnNews(func(wire.PactID)) {}

// Ready implements rails.Outlet.
func (s *Sender) Ready() error { return errors.ErrUnsupported }

// Status implements rails.Outlet.
func (s *Sender) Status(ledger.Book) rails.Status { return rails.Status{} }
