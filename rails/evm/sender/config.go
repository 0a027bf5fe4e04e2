package sender

import (
	"crypto/ecdsa"
	"log/slog"

	"github.com/ethereum/go-ethereum/params"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
)

// Config is all that a Sender needs.
type Config struct {
	Chain *evm.Chain
	Key   *ecdsa.PrivateKey
	Store Store
	Fees  Fees
	Clock wire.Clock
	Log   *slog.Logger
}

// Fees bounds what the operator spends on a rail. Amounts are in the token's units.
type Fees struct {
	// DailyBudget is shared, each UTC day, by withdrawals, by transfers smaller than their fee, and by what is wasted.
	DailyBudget money.Amount
	// MinReserve is the reserve below which the rail takes no new money.
	MinReserve money.Amount
	// MaxRate caps the price of one gas: in wei on Base, and in 10^-18 dollars on Tempo.
	MaxRate uint64
	// EtherPrice is the worth of one ether. Tempo does not use it.
	EtherPrice money.Amount
}

const dollar = 1_000_000

// DefaultFees returns the limits that suit a rail's chain.
func DefaultFees(rail wire.Rail) Fees {
	fees := Fees{DailyBudget: 5 * dollar, MinReserve: dollar, MaxRate: 5 * params.GWei, EtherPrice: 4000 * dollar}
	if rail == wire.MPP {
		fees.MaxRate = 50 * params.GWei
	}
	return fees
}

// Store is the part of persistence.Store that a Sender uses.
type Store interface {
	SaveTransfers(rail wire.Rail, account jsontext.Value, open, closed map[string]jsontext.Value) error
	OpenTransfers(rail wire.Rail) (account jsontext.Value, open []jsontext.Value, err error)
	Transfer(rail wire.Rail, name string) (jsontext.Value, error)
	Arriving(rail wire.Rail) (money.Total, error)
	Address(rail wire.Rail, party wire.PartyID) (wire.Address, error)
	Tally() *engine.Tally
	Health() error
	Held(rail wire.Rail) error
	StartHold(rail wire.Rail, since wire.Millis) error
}
