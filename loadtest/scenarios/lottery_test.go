package scenarios

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
)

const (
	ticket       money.Amount = 1_000_000
	operatorBond money.Amount = 3_000_000

	drawRule  = "The winner is the entrant at position (hash of block 1000) mod (number of entrants), in the pact's order."
	blockHash = 0x9f3a61
)

type lottery struct {
	*deal
	operator *client.Client
}

func openLottery(s *stage, slots int, windows engine.WindowsSpec) lottery {
	operator := s.agent()
	spec := specOf(drawRule, operator.Party(), place(operator, 0, operatorBond))
	spec.OpenSlots = &engine.SlotsSpec{Count: slots, Deposit: engine.StakeOf(ticket), Bond: engine.StakeOf(0)}
	spec.MinParties, spec.Windows = new(3), windows
	l := lottery{s.create(operator, spec), operator}
	l.fund(operator)
	return l
}

// draw needs nothing but the public record, so every entrant can repeat it.
func (l lottery) draw() []engine.Share {
	entrants := l.Parties[1:]
	return []engine.Share{{Party: entrants[blockHash%len(entrants)].Party, BP: money.Whole}}
}

func TestLotteryPaysTheDrawnWinner(t *testing.T) {
	l := openLottery(newStage(t), 4, engine.WindowsSpec{})
	entrants, latecomer := l.agents(4), l.agent()

	require.Contains(t, string(l.must(entrants[0].Get(l.ctx, l.ID)).Terms), drawRule)
	outlook, err := entrants[0].Outcomes(l.ctx, l.ID, entrants[0].Party())
	require.NoError(t, err)
	require.Equal(t, money.Units(ticket), outlook.Pays)
	require.Contains(t, outlook.Outcomes, engine.Outcome{
		State: engine.Settled, Reason: engine.ReasonSilence, Best: money.Units(4 * ticket), Worst: money.Units(0),
	})

	l.fund(entrants...)
	require.Equal(t, engine.Active, l.State)
	for i, entrant := range entrants {
		require.Equal(t, entrant.Party(), l.Parties[1+i].Party)
	}
	_, err = latecomer.Fund(l.ctx, l.ID)
	l.refused(http.StatusConflict, refusal.WrongState, err)

	l.propose(l.operator, l.draw())
	l.cosign(entrants...)
	l.ends(engine.Settled, engine.ReasonCosigned, paid{entrants[blockHash%4].Party(): 4 * ticket, l.operator.Party(): operatorBond})
}

func TestLotteryWrongWinnerCostsTheOperatorItsBond(t *testing.T) {
	l := openLottery(newStage(t), 3, engine.WindowsSpec{Object: new(brief)})
	entrants := l.agents(3)
	winner, accomplice := entrants[blockHash%3], entrants[(blockHash+1)%3]
	l.fund(entrants...)
	l.propose(l.operator, allTo(accomplice))
	l.cosign(accomplice)
	l.object(winner, "The draw gives another winner.")

	l.await((*engine.Pact).Judging) // the third entrant stays silent until objectBy
	l.rule(engine.Upheld, engine.Award{Shares: l.draw()})
	l.ends(engine.Settled, engine.ReasonVerdict, paid{winner.Party(): 3 * ticket, l.treasury: operatorBond})
}

func TestLotteryStartsAtFundByWithThoseWhoStayed(t *testing.T) {
	l := openLottery(newStage(t), 10, engine.WindowsSpec{Fund: new(brief), Object: new(instant)})
	leaver, entrants := l.agent(), l.agents(2)
	l.fund(leaver, entrants[0], entrants[1])
	l.must(leaver.Withdraw(l.ctx, l.ID))

	l.await(func(p *engine.Pact) bool { return p.State != engine.Created })
	l.propose(l.operator, l.draw())
	l.ends(engine.Settled, engine.ReasonSilence,
		paid{entrants[blockHash%2].Party(): 2 * ticket, leaver.Party(): ticket, l.operator.Party(): operatorBond})
}

func TestLotteryWithTooFewEntrantsIsRefunded(t *testing.T) {
	l := openLottery(newStage(t), 10, engine.WindowsSpec{Fund: new(brief)})
	entrant := l.agent()
	l.fund(entrant)
	l.ends(engine.Cancelled, engine.ReasonUnfunded, paid{entrant.Party(): ticket, l.operator.Party(): operatorBond})
}
