package sender

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"pact/engine/money"
	"pact/rails/evm"
)

// A payout that passes its simulation and still reverts this often is left to the operator.
const maxReverts = 2

var (
	errNotYet = errors.New("the node has not shown enough yet")

	topicTransferBlocked = common.HexToHash("0x361d86e46fd139dc3eac4148f16b53597f0f8ddd9aba772aae0034bda5531b1c")
)

// closeFinal gives an outcome to the transfers whose nonce is spent in a confirmed block.
func (s *Sender) closeFinal(ctx context.Context, now view) error {
	spent := slices.DeleteFunc(slices.Clone(s.open), func(t *transfer) bool { return t.Nonce >= now.finalNonce })
	inParallel(spent, func(_ int, t *transfer) {
		switch receipt, err := s.fate(ctx, t, now); {
		case err != nil && !errors.Is(err, errNotYet):
			s.Log.Debug("cannot tell yet what became of a transaction", "rail", s.Chain.Rail, "nonce", t.Nonce, "error", err)
		case err == nil && receipt == nil:
			t.Outcome, t.Fee = displaced, 0
		case err == nil:
			t.Outcome, t.Mined = s.outcomeOf(t, receipt), receipt.Transaction
			t.Fee = s.cost(uint64(receipt.GasUsed), small(receipt.GasPrice), small(receipt.L1Fee))
		}
	})
	closed := slices.DeleteFunc(spent, func(t *transfer) bool { return t.Outcome == inFlight })
	if len(closed) == 0 {
		return nil
	}
	if i := slices.IndexFunc(closed, func(t *transfer) bool { return t.Outcome == displaced }); i >= 0 {
		if err := s.holdIfPaidElsewhere(ctx, closed[i].Since, now); err != nil {
			s.recalled = false // the outcomes are not stored
			return err
		}
	}
	s.open = slices.DeleteFunc(s.open, func(t *transfer) bool { return t.Outcome != inFlight })
	for _, t := range closed {
		s.book(t)
	}
	if err := s.save(closed); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, t := range closed {
		if t.Kind == payout {
			s.wake(t.Tag.Pact)
		}
	}
	return nil
}

func (s *Sender) book(t *transfer) {
	if t.Outcome == reverted {
		t.Reverts, t.Budgeted = t.Reverts+1, true
	}
	s.account.Budget = s.account.Budget.on(s.Clock())
	s.account.Budget.charge(t)
	s.account.Reserve = max(s.account.Reserve-t.Fee, 0)
	if t.Kind == filler && t.Amount > 0 && t.Outcome.void() {
		s.Log.Error("a booked transfer that a reorg undid has not happened again", "rail", s.Chain.Rail, "nonce", t.Nonce, "pact", t.Tag.Pact, "amount", t.Amount)
	}
	if t.Kind != payout {
		return
	}
	if t.Outcome == done || t.Outcome == diverted {
		s.account.Left = s.account.Left.Plus(money.TotalOf(t.Amount))
	}
	if t.Outcome == reverted && t.Reverts >= maxReverts {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.judge(t.Tag.Settlement, "its transactions keep reverting, the last being "+t.Mined.Hex())
	}
}

func (s *Sender) outcomeOf(t *transfer, receipt *evm.Receipt) outcome {
	switch {
	case receipt.Reverted():
		return reverted
	case t.Kind != payout:
		return done
	case wasDiverted(receipt):
		return diverted
	case slices.ContainsFunc(receipt.Logs, func(l evm.Log) bool { return s.proves(l, t) }):
		return done
	}
	return unproven
}

func wasDiverted(receipt *evm.Receipt) bool {
	return slices.ContainsFunc(receipt.Logs, func(l evm.Log) bool { return len(l.Topics) > 0 && l.Topics[0] == topicTransferBlocked })
}

func (s *Sender) proves(log evm.Log, t *transfer) bool {
	return log.Is(s.Chain.Token, evm.Units(t.Amount), s.dialect.event(t)...)
}

// fate returns the final receipt of a transfer whose nonce is spent, or nil once it is proven that there is none.
// A missing receipt proves nothing, since the node that was asked may lag. Nor does the account's nonce, which a
// node may take from a block that it is still building. Only the transaction that took its place does.
func (s *Sender) fate(ctx context.Context, t *transfer, now view) (*evm.Receipt, error) {
	for _, hash := range slices.Backward(t.Hashes) {
		if receipt, err := s.finalReceipt(ctx, hash, now); !errors.Is(err, errNotYet) {
			return receipt, err
		}
	}
	spentIn, err := s.blockThatSpent(ctx, t, now)
	if err != nil {
		return nil, err
	}
	var block struct{ Transactions []minedTransaction }
	if err := s.Chain.Ask(ctx, &block, "eth_getBlockByNumber", spentIn, true); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(block.Transactions, func(m minedTransaction) bool { return m.displaces(t, s.escrow.Account) }) {
		return nil, errNotYet
	}
	if t.Kind != payout {
		return nil, nil
	}
	return s.paidOtherwise(ctx, t, now)
}

// minedTransaction is the part of a block's transaction that says which nonce it spent.
type minedTransaction struct {
	Hash     common.Hash
	From     common.Address
	Nonce    hexutil.Uint64
	NonceKey hexutil.Big // on Tempo, where only 0 is the account's ordinary nonce
}

func (m minedTransaction) displaces(t *transfer, escrow common.Address) bool {
	return m.From == escrow && uint64(m.Nonce) == t.Nonce && m.NonceKey.ToInt().Sign() == 0 && !slices.Contains(t.Hashes, m.Hash)
}

func (s *Sender) finalReceipt(ctx context.Context, transaction common.Hash, now view) (*evm.Receipt, error) {
	receipt, err := s.Chain.Receipt(ctx, transaction)
	final := false
	if err == nil && receipt != nil {
		final, err = s.Chain.IsFinal(ctx, receipt, now.confirmed)
	}
	if err == nil && !final {
		err = errNotYet
	}
	return receipt, err
}

// blockThatSpent searches from the newest block backwards, since many nodes keep only recent state.
func (s *Sender) blockThatSpent(ctx context.Context, t *transfer, now view) (hexutil.Uint64, error) {
	unspent, spent := t.Since, now.confirmed.Number
	for stride := hexutil.Uint64(1); spent > unspent+1; {
		block := spent - min(stride, (spent-unspent)/2)
		next, err := s.nonceAt(ctx, block)
		switch {
		case err != nil:
			return 0, err
		case next > t.Nonce:
			spent, stride = block, min(2*stride, spent)
		default:
			unspent = block
		}
	}
	return spent, nil
}

// paidOtherwise looks for this payout in a transaction that the journal does not know, as after a restore from a backup.
func (s *Sender) paidOtherwise(ctx context.Context, t *transfer, now view) (*evm.Receipt, error) {
	var topics [][]common.Hash
	for _, topic := range s.dialect.event(t) {
		topics = append(topics, []common.Hash{topic})
	}
	logs, err := s.Chain.Logs(ctx, t.Since, now.confirmed.Number, topics...)
	if err != nil {
		return nil, err
	}
	for _, log := range logs {
		if !s.proves(log, t) {
			continue
		}
		switch tagged, err := s.dialect.tagged(ctx, log.Transaction, t); {
		case err != nil:
			return nil, err
		case tagged:
			return s.finalReceipt(ctx, log.Transaction, now)
		}
	}
	return nil, nil
}
