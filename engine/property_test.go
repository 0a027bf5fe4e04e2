package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// One seed is replayed with -run 'TestRandomPacts/^17$'.
func TestRandomPacts(t *testing.T) {
	const seeds, movesPerPact = 300, 50
	reached, played := map[string]bool{}, 0
	for seed := range uint64(seeds) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			s := simulate(t, seed)
			for range movesPerPact {
				s.move()
			}
			s.drain()
			s.checkMoney()
			s.checkOutlooks()
			reached[fmt.Sprintf("%s %s %s", s.State, s.Settlement.Reason, s.ruling())] = true
			played++
		})
	}
	if played == seeds {
		require.ElementsMatch(t, []string{
			"SETTLED cosigned ", "SETTLED silence ", "SETTLED no_verdict ",
			"SETTLED verdict rejected", "SETTLED verdict upheld", "SETTLED verdict split",
			"CANCELLED unfunded ", "CANCELLED undelivered ", "CANCELLED mutual ", "CANCELLED no_verdict ",
		}, slices.Collect(maps.Keys(reached)))
	}
}

var agents = []wire.Key{buyer, seller, third, stranger, keyOf(7)}

// simulation plays the parties, the rail and the clock. It counts the money
// that it sends in by itself, apart from the engine's ledger.
type simulation struct {
	*table
	random   *rand.Rand
	stakes   amounts
	paidIn   money.Amount
	inFlight []engine.PaymentConfirmed
	sent     []engine.Input
	outlooks []engine.Outlook
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func simulate(t *testing.T, seed uint64) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), stakes: amounts{}}
	amount := func() money.Amount { return pick[money.Amount](s.random, 0, 0, 1, 7, 1001, 99_999_999_999_999) }
	spec, slotDeposit, slotBond := specOf(pick(s.random, buyer.Party(), engine.AnyProposer)), amount(), amount()
	count := 1 + s.random.IntN(3)
	for i, key := range agents {
		deposit, bond := slotDeposit, slotBond
		if i < count {
			deposit, bond = amount(), amount()
			spec.Parties = append(spec.Parties, named(key, deposit, bond))
			spec.Parties[i].Required = new(i == 0 || !s.oneIn(5))
		}
		s.stakes[key.Party()] = deposit + bond
	}
	if s.oneIn(2) {
		spec = withSlots(spec, 1+s.random.IntN(2), slotDeposit, slotBond)
	}
	s.table = create(t, spec, pick(s.random, engine.FailToRefund, engine.FailToProposal))
	return s
}

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) move() {
	var err error
	switch roll := s.random.IntN(100); {
	case roll < 4:
		s.now += pick(s.random, -window/2, 1, window/2, window, 3*window) // the next input finds the deadlines due
	case roll < 14 && len(s.sent) > 0:
		err = s.repeat(pick(s.random, s.sent...))
	case roll < 26 && len(s.inFlight) > 0:
		s.resolvePayment()
	case roll < 32 && len(s.Payouts) > 0:
		status := pick(s.random, engine.Pending, engine.Blocked, engine.Paid, engine.Diverted)
		err = s.step(engine.PayoutReports{{SettlementID: pick(s.random, s.Payouts...).SettlementID, Status: status}})
	default:
		err = s.call()
	}
	if _, due := errors.AsType[engine.PaymentDue](err); err != nil && !due {
		require.NotEmpty(s.t, refusal.CodeOf(err), "a fault: %v", err)
	}
	for _, key := range agents {
		if outlook, err := s.Outlook(key.Party()); err == nil {
			s.outlooks = append(s.outlooks, outlook)
		}
	}
}

// repeat sends again an input that took effect, which may only let deadlines pass.
func (s *simulation) repeat(input engine.Input) error {
	poked, _ := engine.Step(s.Pact, engine.Poke{}, s.now)
	err := s.step(input)
	require.Equal(s.t, poked.Pact.Head, s.Head, "a repeated input took effect")
	return err
}

// call mostly follows Next, so that pacts get far, and otherwise sends anything from anyone.
func (s *simulation) call() error {
	key, nonce := pick(s.random, agents...), s.StateNonce
	verb := pick[engine.Verb](s.random, "fund", "fund", "fund", "withdraw", "upload", "propose", "cosign", "object", "cancel", "verdict")
	if next := s.Next(); len(next) > 0 && s.oneIn(2) {
		move := pick(s.random, next[0], pick(s.random, next...))
		verb = move.Action
		if i := slices.IndexFunc(agents, func(k wire.Key) bool { return slices.Contains(move.By.Parties, k.Party()) }); i >= 0 {
			key = agents[i]
		}
	}
	if s.oneIn(6) {
		nonce = s.random.Uint64N(nonce + 2)
	}
	poked, _ := engine.Step(s.Pact, engine.Poke{}, s.now)
	err := s.perform(verb, key, nonce)
	if s.Version > poked.Pact.Version {
		s.noteEffect()
	}
	return err
}

func (s *simulation) perform(verb engine.Verb, key wire.Key, nonce uint64) error {
	var call any = empty
	switch verb {
	case engine.VerbUpload:
		return s.upload(key, strconv.Itoa(s.random.IntN(3)))
	case engine.VerbPropose:
		call = engine.ProposeCall{Distribution: s.shares()}
	case engine.VerbObject:
		call = engine.ObjectCall{Reason: "not as agreed"}
	case engine.VerbCancel:
		call = s.consents(slices.DeleteFunc(slices.Clone(agents), func(k wire.Key) bool { return s.Party(k.Party()) == nil || s.oneIn(3) })...)
	case engine.VerbVerdict:
		verdict := engine.Verdict{Objection: pick(s.random, engine.Rejected, engine.Upheld, engine.Split), Reasoning: "at random"}
		if verdict.Objection != engine.Rejected {
			verdict.Distribution = pick(s.random, engine.Award{Refund: true}, engine.Award{Shares: s.shares()})
		}
		call, key = verdict, pick(s.random, judge, key, key, key, key)
	}
	return s.sendAt(nonce, key, wire.Action("pacts."+verb), call, pick(s.random, arrived, arrived, arrived, &engine.Payment{}, nil))
}

func (s *simulation) shares() []engine.Share {
	shares, left := make([]engine.Share, len(s.Parties)), money.Whole
	for i, at := range s.random.Perm(len(shares)) {
		shares[i] = engine.Share{Party: s.Parties[at].Party, BP: money.BasisPoints(s.random.IntN(int(left) + 1))}
		left -= shares[i].BP
	}
	shares[0].BP += left
	return shares
}

// noteEffect counts the money of a call that has just entered the history.
func (s *simulation) noteEffect() {
	if fund, ok := s.last.(engine.Fund); ok {
		if s.Party(fund.Signer).Reserved {
			s.inFlight = append(s.inFlight, engine.PaymentConfirmed{Party: fund.Signer, Attempt: s.Version - 1, Reference: "slow"})
			return
		}
		s.paidIn += s.stakes[fund.Signer]
	}
	s.sent = append(s.sent, s.last)
}

func (s *simulation) resolvePayment() {
	i := s.random.IntN(len(s.inFlight))
	payment := s.inFlight[i]
	if s.oneIn(3) {
		s.must(s.step(engine.PayerShort{Party: payment.Party, Attempt: payment.Attempt}))
		return
	}
	s.inFlight = slices.Delete(s.inFlight, i, i+1)
	if s.oneIn(3) {
		s.must(s.step(engine.PaymentFailed{Party: payment.Party, Attempt: payment.Attempt}))
	} else {
		s.must(s.step(payment))
		s.paidIn += s.stakes[payment.Party]
	}
	s.sent = append(s.sent, s.last)
}

// drain shows that time and the rail alone, with no party's help, release every stake.
func (s *simulation) drain() {
	for deadlines := 0; !s.State.Ended(); deadlines++ {
		require.Less(s.t, deadlines, 2, "the pact does not end by itself")
		_, s.now = s.Deadline()
		s.must(s.step(engine.Poke{}))
	}
	for len(s.inFlight) > 0 {
		s.resolvePayment()
	}
	for _, payout := range s.Payouts {
		s.must(s.step(engine.PayoutReports{{SettlementID: payout.SettlementID, Status: engine.Paid}}))
	}
}

func (s *simulation) checkMoney() {
	var paidOut money.Amount
	ids := map[wire.SettlementID]bool{}
	for _, payout := range s.Payouts {
		require.Positive(s.t, payout.Amount)
		ids[payout.SettlementID] = true
		paidOut += payout.Amount
	}
	require.Len(s.t, ids, len(s.Payouts), "two payouts share a settlementId")
	require.Equal(s.t, s.paidIn, paidOut)
	require.Equal(s.t, money.TotalOf(s.paidIn), s.book.PaidOut)
	require.Zero(s.t, s.book.Liabilities())
}

func (s *simulation) ruling() engine.Ruling {
	if s.Verdict == nil {
		return ""
	}
	return s.Verdict.Objection
}

// checkOutlooks holds what the ending paid each party against every outlook that it was shown.
func (s *simulation) checkOutlooks() {
	for _, outlook := range s.outlooks {
		if party := s.Party(outlook.Party); party == nil || !party.Confirmed {
			continue
		}
		i := slices.IndexFunc(outlook.Outcomes, func(o engine.Outcome) bool {
			return o.State == s.State && o.Reason == s.Settlement.Reason && o.Objection == s.ruling()
		})
		require.NotEqual(s.t, -1, i, "the ending was not foreseen: %+v", outlook)
		require.GreaterOrEqual(s.t, s.atEnding[outlook.Party], outlook.Outcomes[i].Worst.Amount)
		require.LessOrEqual(s.t, s.atEnding[outlook.Party], outlook.Outcomes[i].Best.Amount)
	}
}
