package sender

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/rails"
)

// markEvery is how many blocks may pass before the account is stored anew, which bounds the search in a copy of the store.
const markEvery = 2000

var errForeign = errors.New("the escrow key has signed a transaction that this server does not know; nothing is signed until that is final")

// follow moves the account up to the confirmed block. It first looks at what the key has done that the journal does not know.
func (s *Sender) follow(ctx context.Context, now view) error {
	first := s.account.Block == 0
	if !first && now.finalNonce > s.account.Next {
		if err := s.holdIfPaidElsewhere(ctx, s.account.Block, now); err != nil {
			return err
		}
	}
	mark := first || now.finalNonce > s.account.Next || now.confirmed.Number/markEvery > s.account.Block/markEvery
	s.account.Block, s.account.Next = now.confirmed.Number, max(s.account.Next, now.finalNonce)
	if mark && s.Store.Health() == nil {
		return s.save(nil)
	}
	return nil
}

// holdIfPaidElsewhere holds the rail if the key has made a payout since a block that the journal
// never signed: then this store is an old copy, or a second server has the key.
func (s *Sender) holdIfPaidElsewhere(ctx context.Context, since hexutil.Uint64, now view) error {
	switch err := s.Store.Held(s.Chain.Rail); {
	case refusal.CodeOf(err) == refusal.Unavailable: // it is held already
		return nil
	case err != nil:
		return err
	}
	departures, err := s.departures(ctx, since+1, now.confirmed.Number, now.confirmed.Number)
	if err != nil {
		return err
	}
	for _, m := range departures {
		t, err := s.lookUp(m.Settlement.String())
		if err != nil {
			return err
		}
		if !m.Tagged() || t != nil && !t.Outcome.void() {
			continue
		}
		block, err := s.Chain.BlockAt(ctx, since)
		if err != nil {
			return err
		}
		s.Log.Error("the escrow key has made a payout that this data folder does not know, so the rail is held; run `pact reconcile`",
			"rail", s.Chain.Rail, "transaction", m.Reference, "pact", m.Pact)
		return s.Store.StartHold(s.Chain.Rail, timeOf(block))
	}
	return nil
}

// dropJobs forgets what waits to be signed, since a reconciliation may find it paid. The payer offers the rest again.
func (s *Sender) dropJobs(why error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, j := range s.queue {
		if delete(s.waiting, j.name); j.answer != nil {
			j.answer <- why
		}
	}
	s.queue = nil
}

// Frontier is how far a held rail's chain can be read.
type Frontier struct {
	Confirmed uint64
	// Unsettled says why that block may not show all that the key has done, and is "" once it does.
	Unsettled string
}

// Frontier brings the journal up to the confirmed block first.
func (s *Sender) Frontier(ctx context.Context) (Frontier, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	now, err := s.observe(ctx)
	if err != nil {
		return Frontier{}, err
	}
	var pending hexutil.Uint64
	if err := s.Chain.Ask(ctx, &pending, "eth_getTransactionCount", s.escrow.Account, "pending"); err != nil {
		return Frontier{}, err
	}
	frontier := Frontier{Confirmed: uint64(now.confirmed.Number)}
	switch signed := max(uint64(pending), now.minedNonce); {
	case signed > now.finalNonce:
		frontier.Unsettled = fmt.Sprintf("%d transactions of the escrow key are not final yet", signed-now.finalNonce)
	case slices.ContainsFunc(s.open, func(t *transfer) bool { return t.Nonce < now.finalNonce }):
		frontier.Unsettled = "the node has not shown yet what became of a transaction that was in flight"
	case timeOf(now.confirmed) < s.startedAt-s.startedAt%1000:
		frontier.Unsettled = "the node has no confirmed block yet from after this server's start"
	}
	return frontier, nil
}

// Signed reports whether the journal has a transaction for the payout that has moved its money, or still may.
func (s *Sender) Signed(settlement wire.SettlementID) (bool, error) {
	t, err := s.lookUp(settlement.String())
	return t != nil && !t.Outcome.void(), err
}

// Adopt enters a transfer in the journal as that payout, so that it is never signed again.
func (s *Sender) Adopt(settlement wire.SettlementID, m rails.Movement) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	if err := s.recall(); err != nil {
		return err
	}
	switch t, err := s.lookUp(settlement.String()); {
	case err != nil:
		return err
	case t != nil && t.Outcome == inFlight:
		return fmt.Errorf("the payout %s is paid in %s, and yet a transaction for it is in flight", settlement, m.Reference)
	}
	mined := common.HexToHash(m.Reference)
	t := &transfer{
		Name: settlement.String(), Kind: payout, Tag: Tag{m.Pact, m.Settlement}, To: common.HexToAddress(string(m.Address)),
		Amount: m.Amount, Hashes: []common.Hash{mined}, Mined: mined, Outcome: done, Adopted: true,
	}
	if m.Diverted {
		t.Outcome = diverted
	}
	return s.save([]*transfer{t})
}

// Recount sets what has left the escrow anew, from the ledger and the payouts that it still owes, and measures the solvency.
// The rail must be held, so that the ledger stands still.
func (s *Sender) Recount(ctx context.Context, owed []wire.SettlementID) (rails.Status, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	now, err := s.observe(ctx)
	if err != nil {
		return rails.Status{}, err
	}
	book := s.Store.Tally().Books[s.Chain.Rail]
	left := book.PaidOut
	for _, settlement := range owed {
		t, err := s.lookUp(settlement.String())
		if err != nil {
			return rails.Status{}, err
		}
		if t != nil && (t.Outcome == done || t.Outcome == diverted) {
			left = left.Plus(money.TotalOf(t.Amount))
		}
	}
	s.account.Left = left
	if err := s.save(nil); err != nil {
		return rails.Status{}, err
	}
	s.dropJobs(s.Store.Held(s.Chain.Rail))
	s.mutex.Lock()
	s.status.Solvent = false // so that a shortfall shows at once
	s.mutex.Unlock()
	err = s.measure(ctx, now)
	return s.Status(book), err
}
