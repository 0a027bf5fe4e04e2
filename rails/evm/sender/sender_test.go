package sender

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/rails/evm"
)

func TestATagIsThePactAndThenTheSettlement(t *testing.T) {
	tag := Tag{wire.PactID{0: 1, 15: 2}, wire.SettlementID{0: 3, 15: 4}}
	require.Equal(t, "0x0100000000000000000000000000000203000000000000000000000000000004", tag.Word().Hex())
	for _, d := range []dialect{baseDialect{}, tempoDialect{}} {
		read, tagged := TagOfCall(d.call(common.Address{9}, 5, tag))
		require.True(t, tagged)
		require.Equal(t, tag, read)
	}
	_, tagged := TagOfCall(evm.Transfer.With(evm.Word(common.Address{9}), evm.Units(5)))
	require.False(t, tagged)
}

func TestRaisesAreLargeEnoughToReplaceAndEndAtTheCap(t *testing.T) {
	const limit = 5 * params.GWei
	last, raises := rate{Tip: 0, Max: 1_000_000}, 0
	for next, possible := last.raised(rate{}, limit); possible; next, possible = last.raised(rate{}, limit) {
		require.GreaterOrEqual(t, 10*next.Max, 11*last.Max)
		require.GreaterOrEqual(t, 10*next.Tip, 11*last.Tip)
		require.LessOrEqual(t, next.Tip, next.Max)
		last, raises = next, raises+1
		require.Less(t, raises, 100)
	}
	require.LessOrEqual(t, last.Max, uint64(limit))
	require.Greater(t, last.Max, uint64(limit*0.9))
}

func TestCostsRoundUpAndHoldingsDown(t *testing.T) {
	s := &Sender{Config: Config{Fees: Fees{EtherPrice: 4000 * dollar}}}
	s.dialect = baseDialect{s}
	require.EqualValues(t, 2401, s.cost(50_000, 10_000_000, 100_000_000_001))
	require.EqualValues(t, 2400, s.worth(big.NewInt(600_000_000_001), false))
	s.dialect = tempoDialect{s}
	require.EqualValues(t, 10_713, s.cost(535_607, 20*params.GWei, 0))
}

func TestAClockThatIsSetBackBringsNoNewBudget(t *testing.T) {
	const day = 86_400_000
	spent := budget{Day: 10, Spent: 5}
	require.Equal(t, spent, spent.on(11*day-1))
	require.Equal(t, spent, spent.on(9*day))
	require.Equal(t, budget{Day: 11}, spent.on(11*day))
}
