package sender

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
)

const (
	// maxDepositGas is twice what an ordinary key's authorization takes.
	maxDepositGas = 250_000
	// An authorization with less time left than this would probably expire on its way.
	minValidity = 4 * time.Second
)

// denial is why a job is given up. Any other error only leaves it waiting.
type denial string

func (d denial) Error() string { return string(d) }

var (
	errReserve       = errors.New("the reserve cannot cover its fee")
	errSignedAlready = errors.New("it is signed already")
)

// draft is a job in the hands of a round.
type draft struct {
	*job
	transfer *transfer
	estimate uint64 // of its gas
	err      error
}

// signWaiting gives nonces to the jobs that would succeed and can be paid for, and stores them in one write.
func (s *Sender) signWaiting(ctx context.Context, now view) error {
	spare, budget := s.spare(now), s.committed()
	cheapest := s.cost(s.dialect.gasLimit(leastGas, 1), s.offer(now).Max, now.dataFee)
	drafts := s.takeJobs(int(min(money.Amount(maxInFlight-len(s.open)), spare/max(cheapest, 1))), now)
	stored := false
	defer func() { s.release(drafts, stored) }()

	budgetSpent := budget.Spent+s.likelyFee(leastGas, now) > s.Fees.DailyBudget
	inParallel(drafts, func(_ int, d *draft) {
		if budgetSpent && (d.payout.Withdrawal || d.payout.Reason == engine.AwaitsBudget && d.payout.Amount < s.likelyFee(leastGas, now)) {
			d.err = denial(engine.AwaitsBudget) // with no request, since thousands may wait
		} else {
			d.err = s.prepare(ctx, d, now)
		}
	})
	var signed []*transfer
	for _, d := range drafts {
		if d.err != nil {
			continue
		}
		t := d.transfer
		t.Nonce, t.Since, t.Rate = s.account.Next, now.confirmed.Number, s.offer(now)
		t.Gas, t.Fee = s.dialect.gasLimit(d.estimate, t.Nonce), s.likelyFee(d.estimate, now)
		t.Budgeted = d.payout.Withdrawal || t.Amount < t.Fee
		after := budget
		switch after.charge(t); {
		case t.Kind == payout && t.Budgeted && after.Spent > s.Fees.DailyBudget:
			d.err = denial(engine.AwaitsBudget)
		case t.Kind == deposit && after.OnDeposits > s.Fees.DailyBudget:
			d.err = denial("today's budget for the fees of failed and very small payments is spent")
		case s.worstFee(t, now) > spare:
			d.err = errReserve
		default:
			d.err = s.sign(t, now)
		}
		if d.err == nil {
			spare, budget, signed = spare-s.worstFee(t, now), after, append(signed, t)
			s.account.Next++
		}
	}
	if len(signed) > 0 {
		if err := s.save(signed); err != nil {
			return err
		}
		s.open = append(s.open, signed...)
	}
	stored = true
	return nil
}

func (s *Sender) takeJobs(room int, now view) (drafts []*draft) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// If there is not enough for all, who gets it is for the operator to say.
	if s.shortSince != 0 || now.baseFee > s.Fees.MaxRate || room <= 0 {
		return nil
	}
	room = min(room, len(s.queue))
	for _, j := range s.queue[:room] {
		drafts = append(drafts, &draft{job: j})
	}
	s.queue = slices.Delete(s.queue, 0, room)
	return drafts
}

// release lets go of the jobs that are stored or denied. The others go last, so that none holds up the rest.
func (s *Sender) release(drafts []*draft, stored bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.status.InFlight = len(s.open)
	for _, d := range drafts {
		reason, denied := errors.AsType[denial](d.err)
		signed := stored && d.err == nil || errors.Is(d.err, errSignedAlready)
		if !signed && !denied {
			d.delay, s.queue = d.err, append(s.queue, d.job)
			continue
		}
		switch delete(s.waiting, d.name); {
		case d.answer != nil && denied:
			d.answer <- reason
		case d.answer != nil:
			d.answer <- nil
		case denied && d.payout.Reason == string(reason):
			// This is no news, and a wake would offer the pact's other waiting payouts again, and so on without end.
		case denied:
			s.judge(d.payout.SettlementID, string(reason))
			s.wake(d.pact)
		case d.payout.Status == engine.Blocked:
			s.wake(d.pact)
		}
	}
}

// prepare makes a job's call and simulates it.
func (s *Sender) prepare(ctx context.Context, d *draft, now view) error {
	earlier, err := s.lookUp(d.name)
	switch {
	case err != nil:
		return err
	case earlier != nil && !earlier.Outcome.void():
		return errSignedAlready
	case d.authorization != nil:
		return s.prepareDeposit(ctx, d, now)
	}
	address, err := s.destination(d.payout)
	if err != nil {
		return err
	}
	if _, err := s.escrow.CheckAddress(address); err != nil {
		return denial(fmt.Sprintf("the address %s %v", address, err))
	}
	t := &transfer{Name: d.name, Kind: payout, Tag: Tag{d.pact, d.payout.SettlementID}, Amount: d.payout.Amount}
	if t.To, _ = evm.ParseAddress(address); earlier != nil {
		t.Reverts = earlier.Reverts
	}
	t.Data, d.transfer = s.dialect.call(t.To, t.Amount, t.Tag), t
	if d.estimate, err = s.simulate(ctx, t.Data, now); !evm.IsRevert(err) {
		return err
	}
	// A token that is paused, or a node that has not seen the deposit yet, is no fault of the recipient's.
	if err := s.probe(ctx, t.Amount, now); err != nil {
		return err
	}
	return denial(fmt.Sprintf("the token refuses a transfer to %s: %v", address, err))
}

func (s *Sender) prepareDeposit(ctx context.Context, d *draft, now view) (err error) {
	a := d.authorization
	if max(s.Clock(), wire.Millis(now.head.Time)*1000) > wire.MillisOf(a.ValidBefore.Add(-minValidity)) {
		return denial("the authorization is about to expire")
	}
	d.transfer = &transfer{Name: d.name, Kind: deposit, Amount: a.Amount, Data: a.Data}
	switch d.estimate, err = s.simulate(ctx, a.Data, now); {
	case evm.IsRevert(err):
		return denial(fmt.Sprintf("the token refuses the authorization: %v", err))
	case d.estimate > maxDepositGas:
		return denial(fmt.Sprintf("the authorization takes more than %d gas", maxDepositGas))
	}
	return err
}

func (s *Sender) simulate(ctx context.Context, data []byte, now view) (uint64, error) {
	var gas hexutil.Uint64
	call := map[string]any{"from": s.escrow.Account, "to": s.Chain.Token, "data": hexutil.Bytes(data)}
	err := s.Chain.Ask(ctx, &gas, "eth_estimateGas", call, now.head.Number)
	return uint64(gas), err
}

// probe asks whether the token would let the escrow pay an amount to itself.
func (s *Sender) probe(ctx context.Context, amount money.Amount, now view) error {
	_, err := s.Chain.Call(ctx, s.escrow.Account, s.Chain.Token, s.dialect.call(s.escrow.Account, amount, Tag{}), now.head.Number)
	return err
}

// sign makes a transaction at the transfer's Rate, and adds it to those that are watched.
func (s *Sender) sign(t *transfer, now view) error {
	raw, err := s.dialect.sign(t)
	if err == nil {
		t.Raw, t.Hashes, t.SignedAt = raw, append(t.Hashes, crypto.Keccak256Hash(raw)), now.head.Number
		t.sentAt, t.sends = 0, 0
	}
	return err
}
