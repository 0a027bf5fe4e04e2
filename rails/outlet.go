package rails

import (
	"context"

	"pact/engine"
	"pact/engine/wire"
)

// Outlet is the half of a rail that pays out.
type Outlet interface {
	// Pay sends payouts and reports on each. After an error or a crash it is called
	// again with the same settlement ids, and must then not send any of them twice.
	Pay(ctx context.Context, pact wire.PactID, payouts []engine.Payout) (engine.PayoutReports, error)
	// Ready says why the rail could not pay out now, in words that anyone may read. It never waits on a network.
	Ready() error
}
