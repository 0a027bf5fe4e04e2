package simulation_test

import (
	"math/rand/v2"
	"slices"
	"time"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence/storetest"
)

var (
	judgeKey = storetest.Key(250)
	treasury = storetest.Key(251).Party()
	// All pacts draw on one cast, so that they meet in the store's rows for parties.
	cast = func() (parties [64]wire.PartyID) {
		for i := range parties {
			parties[i] = storetest.Key(byte(i)).Party()
		}
		return parties
	}()
)

func addressOf(party wire.PartyID) wire.Address { return wire.Address(party[len(party)-16:]) }

type method int

const (
	byCredential method = iota
	byTransfer
	byWrongTransfer // which comes back, and is followed by a right one
)

// plan is one pact's input.
type plan struct {
	deal
	intent    course
	parties   []wire.PartyID
	methods   []method
	openSlot  bool // the last party is not named, and joins
	withdraws bool // the first party does, and funds again
	window    time.Duration
}

// randomPlan makes the first party a buyer and the second the proposer.
func randomPlan(dice *rand.Rand) plan {
	oneIn := func(n int) bool { return dice.IntN(n) == 0 }
	// Round amounts make remainders tie.
	amount := func() int64 { return 10_000 + dice.Int64N([]int64{3, 1e6, 1e13}[dice.IntN(3)]) }
	count := []int{2, 2, 2, 2, 2, 3, 3, 4}[dice.IntN(8)]
	p := plan{window: time.Minute, openSlot: count > 2 && oneIn(2)}
	first := dice.IntN(len(cast))
	for i := range count {
		var owes stake
		if i != 1 {
			owes.deposit = amount()
		}
		if !oneIn(3) {
			owes.bond = amount()
		}
		p.stakes, p.parties = append(p.stakes, owes), append(p.parties, cast[(first+7*i)%len(cast)])
		p.methods = append(p.methods, []method{byCredential, byCredential, byTransfer}[dice.IntN(3)])
		if oneIn(30) {
			p.methods[i] = byWrongTransfer
		}
		p.intent.funded = append(p.intent.funded, owes.total() == 0 || !oneIn(25))
		p.intent.replies = append(p.intent.replies, []reply{cosigns, cosigns, cosigns, cosigns, objects, silent}[dice.IntN(6)])
	}
	p.withdraws = p.stakes[count-1].total() > 0 && oneIn(12)
	p.proposer, p.proposal, p.proposalStands = 1, randomShares(dice, count), oneIn(2)
	p.intent.proposed, p.intent.cancelled, p.intent.ruled = !oneIn(8), oneIn(12), !oneIn(6)
	if p.intent.replies[p.proposer] = silent; p.intent.cancelled {
		clear(p.intent.replies)
	}
	p.ruling.objection = []string{"rejected", "upheld", "split"}[dice.IntN(3)]
	if p.ruling.objection != "rejected" && !oneIn(3) {
		p.ruling.shares = randomShares(dice, count)
	}
	return p
}

func randomShares(dice *rand.Rand, count int) []int64 {
	step, left := []int64{1, 2500}[dice.IntN(2)], int64(10_000)
	shares := make([]int64, count)
	for i := range count - 1 {
		shares[i] = step * dice.Int64N(left/step+1)
		left -= shares[i]
	}
	shares[count-1] = left
	return shares
}

// disputedPlan uses both ways to pay, and ends with a payout to each party and one to the treasury.
func disputedPlan(*rand.Rand) plan {
	return plan{
		deal: deal{
			stakes: []stake{{100_001, 20_001}, {0, 30_001}}, proposer: 1, proposal: []int64{0, 10_000},
			ruling: ruling{"split", []int64{3333, 6667}},
		},
		intent:  course{funded: []bool{true, true}, proposed: true, replies: []reply{objects, silent}, ruled: true},
		parties: slices.Clone(cast[:2]), methods: []method{byCredential, byTransfer}, window: 10 * time.Minute,
	}
}

func (p *plan) millis() wire.Millis { return wire.Millis(p.window.Milliseconds()) }

func (p *plan) policy() *engine.Policy {
	policy := &engine.Policy{
		Treasury: treasury, EscrowAccounts: map[wire.Rail]wire.Address{live: escrow},
		Evaluator: engine.Evaluator{Pubkey: judgeKey.Party(), Model: judgeName, PromptVersion: judgeName, TimeoutMs: p.millis(), OnFailure: engine.FailToRefund},
	}
	if p.proposalStands {
		policy.Evaluator.OnFailure = engine.FailToProposal
	}
	return policy
}
