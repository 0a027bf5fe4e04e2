package rails

import (
	"context"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
)

// Outlet is the half of a rail that pays out.
type Outlet interface {
	// Pay takes payouts on, and reports on those of which it has news. It does not wait for a chain. It is
	// called again and again with the same settlement ids, also after a crash, and never sends one twice.
	Pay(ctx context.Context, pact wire.PactID, payouts []engine.Payout) (engine.PayoutReports, error)
	// OnNews names the function to call when Pay would have more to say of a pact. That function must not block.
	OnNews(wake func(wire.PactID))
	// Ready says why the rail could not pay out now, in words that anyone may read. It never waits on a network.
	Ready() error
	// Status never waits on a network. A rail with a chain gives its last poll; any other goes by the book.
	Status(book ledger.Book) Status
}

// Status says whether a rail holds what it owes, and can pay for moving it.
type Status struct {
	Solvent bool
	// Liabilities leaves out the transfers that have left Balance but are not booked yet.
	Balance, Liabilities money.Total
	// Reserve is the operator's money for fees, and BudgetLeft what is left of today's fee budget. Both are in the token's units.
	Reserve, BudgetLeft money.Amount
	InFlight            int         // transactions that are signed and not final
	PolledAt            wire.Millis // 0 before the first poll, and on a rail with no chain
}
