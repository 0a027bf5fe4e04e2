package engine

import (
	"pact/engine/money"
	"pact/engine/wire"
)

// The limits of one pact.
const (
	MaxParties          = 300
	MaxFundingsPerParty = 3
	MaxFundings         = 1000
	MaxReturns          = 1000 // of direct transfers
	MaxTermsBytes       = 64 << 10
	MaxChecks           = 16
	MaxEvidenceItems    = 32
	MaxTextBytes        = 16 << 10
	MaxBlobsPerParty    = 32
	MaxGroupIDBytes     = 256

	MaxWindow     wire.Millis  = 366 * 24 * hour
	MinMockWindow wire.Millis  = 100
	MinLiveWindow wire.Millis  = 60_000
	MinLiveStake  money.Amount = 10_000

	hour wire.Millis = 60 * 60 * 1000
)

// DefaultWindows apply where a spec names none.
var DefaultWindows = Windows{Fund: hour, Perform: 24 * hour, Object: hour}
