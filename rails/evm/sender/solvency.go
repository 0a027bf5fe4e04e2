package sender

import (
	"context"
	"errors"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/holiman/uint256"

	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
)

const (
	staleAfter = time.Minute
	// A shortfall stops all signing at once, but is called insolvency only after this many
	// of the network's polls: a deposit may have been booked on the word of a node that is ahead.
	doubtPolls = 5
)

var (
	errInsolvent  = errors.New("the escrow holds less than it owes")
	errLowReserve = errors.New("the operator's reserve for fees is too low")
	errDear       = errors.New("the network's fees are above the operator's cap")
	errFrozen     = errors.New("the token lets nothing leave the escrow")
	errStale      = errors.New("the chain cannot be read")
	errStore      = errors.New("the server cannot store writes")
)

// Status implements rails.Outlet.
func (s *Sender) Status(book ledger.Book) rails.Status {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.status.PolledAt == 0 {
		return rails.Status{Liabilities: book.Liabilities()}
	}
	return s.status
}

// Ready implements rails.Outlet.
func (s *Sender) Ready() error {
	if held := s.Store.Held(s.Chain.Rail); held != nil {
		return held
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.Store.Health() != nil:
		return errStore
	case errors.Is(s.failure, errWrongChain):
		return errWrongChain
	case s.status.PolledAt == 0 || s.Clock()-s.status.PolledAt > wire.Millis((staleAfter+idlePolls*s.Chain.Poll).Milliseconds()):
		return errStale
	}
	return s.unfit
}

// measure compares the balance at the confirmed block with what the escrow owed at that block.
func (s *Sender) measure(ctx context.Context, now view) error {
	units, err := s.Chain.Balance(ctx, s.escrow.Account, now.confirmed.Number)
	if err != nil {
		return err
	}
	balance := money.Total(*uint256.MustFromBig(units))
	// unsure may have left by that block, and undone was booked and then brought back by a reorg.
	var unsure, undone money.Total
	for _, t := range s.open {
		if t.Kind == payout && t.Nonce < now.finalNonce {
			unsure = unsure.Plus(money.TotalOf(t.Amount))
		} else if t.Kind == filler {
			undone = undone.Plus(money.TotalOf(t.Amount))
		}
	}
	liabilities := less(now.paidIn, s.account.Left.Plus(unsure))
	_, covered := balance.Minus(liabilities)

	reserve, err := s.reserve(ctx, now, less(balance, undone), liabilities)
	if err != nil {
		return err
	}
	if reserve != s.account.Reserve {
		if s.account.Reserve = reserve; s.dialect.feesInToken() {
			if err := s.save(nil); err != nil {
				return err
			}
		}
	}
	frozen := s.probe(ctx, 0, now)
	if frozen != nil && !evm.IsRevert(frozen) {
		return frozen
	}
	s.publish(rails.Status{Solvent: covered, Balance: balance, Liabilities: liabilities, Reserve: reserve}, now, frozen != nil)
	return nil
}

// reserve returns the operator's money for fees.
func (s *Sender) reserve(ctx context.Context, now view, balance, liabilities money.Total) (money.Amount, error) {
	if !s.dialect.feesInToken() {
		var wei hexutil.Big
		err := s.Chain.Ask(ctx, &wei, "eth_getBalance", s.escrow.Account, now.confirmed.Number)
		return s.worth((*big.Int)(&wei), false), err
	}
	// A payment that has landed is an open attempt until it is in the book, so read in this order none is missed.
	arriving, err := s.Store.Arriving(s.Chain.Rail)
	if err != nil {
		return 0, err
	}
	claims := less(s.Store.Tally().Books[s.Chain.Rail].PaidIn.Plus(arriving), s.account.Left)
	// Between the two bounds the balance cannot say whose money it is. There the reserve stays what it was, less its fees.
	atLeast, atMost := amountOf(less(balance, claims)), amountOf(less(balance, liabilities))
	return min(max(s.account.Reserve, atLeast), atMost), nil
}

func less(a, b money.Total) money.Total {
	if rest, enough := a.Minus(b); enough {
		return rest
	}
	return money.Total{}
}

func amountOf(total money.Total) money.Amount { return capped((*uint256.Int)(&total).ToBig()) }

func (s *Sender) publish(status rails.Status, now view, frozen bool) {
	status.PolledAt, status.InFlight = s.Clock(), len(s.open)
	status.BudgetLeft = max(s.Fees.DailyBudget-s.committed().Spent, 0)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if status.Solvent {
		s.shortSince = 0
	} else if s.shortSince == 0 {
		s.shortSince = status.PolledAt
	}
	if !status.Solvent && s.status.Solvent && status.PolledAt-s.shortSince < wire.Millis(doubtPolls*s.Chain.Poll.Milliseconds()) {
		return
	}
	var unfit error
	switch {
	case !status.Solvent:
		unfit = errInsolvent
	case frozen:
		unfit = errFrozen
	case now.baseFee > s.Fees.MaxRate:
		unfit = errDear
	case status.Reserve < max(s.Fees.MinReserve, s.cost(s.dialect.gasLimit(maxDepositGas+leastGas, s.account.Next), s.offer(now).Max, now.dataFee)):
		unfit = errLowReserve
	}
	if unfit != nil && !errors.Is(unfit, s.unfit) && s.Store.Held(s.Chain.Rail) == nil { // a held rail's books are behind
		s.Log.Error("the rail takes no new money", "rail", s.Chain.Rail, "cause", unfit, "balance", status.Balance, "liabilities", status.Liabilities, "reserve", status.Reserve)
	}
	s.status, s.unfit = status, unfit
}
