package sender

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"pact/engine/money"
	"pact/rails/evm"
)

// view is the chain as one round sees it. State is always asked for by a block's
// number, so that a node which lags behind fails and does not give an old answer.
type view struct {
	// paidIn is read before the blocks, so that all of it has landed by the confirmed one.
	paidIn          money.Total
	head, confirmed evm.Block
	// The account's next nonce at each of the two.
	minedNonce, finalNonce uint64

	baseFee, tip uint64 // for each gas
	dataFee      uint64 // what a rollup charges for each transaction beside its gas
}

var errWrongChain = errors.New("the node serves another chain")

func (s *Sender) look(ctx context.Context) (v view, err error) {
	v.paidIn = s.Store.Tally().Books[s.Chain.Rail].PaidIn
	var chainID, tip hexutil.Uint64
	if err := s.Chain.Ask(ctx, &chainID, "eth_chainId"); err != nil {
		return v, err
	}
	if uint64(chainID) != s.Chain.ChainID {
		return v, fmt.Errorf("%w: chain %d, not %d", errWrongChain, uint64(chainID), s.Chain.ChainID)
	}
	if v.confirmed, err = s.Chain.Confirmed(ctx); err != nil {
		return v, err
	}
	if v.head, err = s.Chain.Head(ctx); err != nil {
		return v, err
	}
	if v.confirmed.Number < s.account.Block || v.head.Number < v.confirmed.Number {
		return v, errors.New("the node lags behind blocks that were seen before")
	}
	if v.finalNonce, err = s.nonceAt(ctx, v.confirmed.Number); err != nil {
		return v, err
	}
	if v.minedNonce, err = s.nonceAt(ctx, v.head.Number); err != nil {
		return v, err
	}
	if v.minedNonce < v.finalNonce {
		return v, errors.New("the node gives the escrow a lower nonce at a later block")
	}
	if err := s.Chain.Ask(ctx, &tip, "eth_maxPriorityFeePerGas"); err != nil {
		return v, err
	}
	if v.dataFee, err = s.dialect.dataFee(ctx, v.head.Number); err != nil {
		return v, err
	}
	v.baseFee, v.tip = small(v.head.BaseFee), min(uint64(tip), s.Fees.MaxRate)
	return v, nil
}

func (s *Sender) nonceAt(ctx context.Context, block hexutil.Uint64) (uint64, error) {
	var nonce hexutil.Uint64
	err := s.Chain.Ask(ctx, &nonce, "eth_getTransactionCount", s.escrow.Account, block)
	return uint64(nonce), err
}

// small reads a node's number as one that a few sums cannot overflow.
func small(n *hexutil.Big) uint64 {
	const limit = math.MaxUint64 >> 4
	switch {
	case n == nil:
		return 0
	case !n.ToInt().IsUint64():
		return limit
	}
	return min(n.ToInt().Uint64(), limit)
}
