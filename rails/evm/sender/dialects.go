package sender

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"pact/engine/money"
	"pact/rails/evm"
	"pact/rails/tempo"
)

// dialect is all in which the chains differ.
type dialect interface {
	// call returns the call data of a payout.
	call(to common.Address, amount money.Amount, tag Tag) []byte
	// event returns the topics of the token's log that proves a payout.
	event(t *transfer) []common.Hash
	// tagged reports whether a transaction with that event is this very payout.
	tagged(ctx context.Context, transaction common.Hash, t *transfer) (bool, error)
	sign(t *transfer) (raw []byte, _ error)
	// gasLimit adds room for what may change between an estimate and the block.
	gasLimit(estimate, nonce uint64) uint64
	dataFee(ctx context.Context, block hexutil.Uint64) (uint64, error)
	// coinPrice is the worth of 10^18 of the units in which gas is priced.
	coinPrice() money.Amount
	// feesInToken reports whether fees leave the balance that backs the escrow.
	feesInToken() bool
}

type baseDialect struct{ s *Sender }

func (baseDialect) call(to common.Address, amount money.Amount, tag Tag) []byte {
	return evm.Transfer.With(evm.Word(to), evm.Units(amount), tag.Word())
}

func (d baseDialect) event(t *transfer) []common.Hash {
	return []common.Hash{evm.TopicTransfer, evm.Word(d.s.escrow.Account), evm.Word(t.To)}
}

func (d baseDialect) tagged(ctx context.Context, transaction common.Hash, t *transfer) (bool, error) {
	var found *struct{ Input hexutil.Bytes }
	if err := d.s.Chain.Ask(ctx, &found, "eth_getTransactionByHash", transaction); err != nil {
		return false, err
	}
	if found == nil {
		return false, errNotYet
	}
	return slices.Equal(found.Input, t.Data), nil
}

func (d baseDialect) sign(t *transfer) ([]byte, error) {
	number := func(n uint64) *big.Int { return new(big.Int).SetUint64(n) }
	signed, err := types.SignNewTx(d.s.Key, types.LatestSignerForChainID(number(d.s.Chain.ChainID)), &types.DynamicFeeTx{
		Nonce: t.Nonce, To: &d.s.Chain.Token, Data: t.Data, Gas: t.Gas, GasTipCap: number(t.Rate.Tip), GasFeeCap: number(t.Rate.Max),
	})
	if err != nil {
		return nil, err
	}
	return signed.MarshalBinary()
}

// A recipient may empty its balance meanwhile, and a fresh slot costs 20,000.
func (baseDialect) gasLimit(estimate, _ uint64) uint64 { return estimate + 40_000 }

var (
	gasPriceOracle  = common.HexToAddress("0x420000000000000000000000000000000000000F")
	l1FeeUpperBound = evm.SelectorOf("getL1FeeUpperBound(uint256)")
)

// dataFee is 0 on a chain that has no oracle at that address.
func (d baseDialect) dataFee(ctx context.Context, block hexutil.Uint64) (uint64, error) {
	const transactionBytes = 360 // of an authorization, the longest call
	word, err := d.s.Chain.Call(ctx, common.Address{}, gasPriceOracle, l1FeeUpperBound.With(evm.Units(transactionBytes)), block)
	return small((*hexutil.Big)(new(big.Int).SetBytes(word))), err
}

func (d baseDialect) coinPrice() money.Amount { return d.s.Fees.EtherPrice }

func (baseDialect) feesInToken() bool { return false }

type tempoDialect struct{ s *Sender }

func (tempoDialect) call(to common.Address, amount money.Amount, tag Tag) []byte {
	return evm.TransferWithMemo.With(evm.Word(to), evm.Units(amount), tag.Word())
}

func (d tempoDialect) event(t *transfer) []common.Hash {
	return []common.Hash{evm.TopicTransferWithMemo, evm.Word(d.s.escrow.Account), evm.Word(t.To), t.Tag.Word()}
}

// The memo is a topic of the event.
func (tempoDialect) tagged(context.Context, common.Hash, *transfer) (bool, error) { return true, nil }

func (d tempoDialect) sign(t *transfer) ([]byte, error) {
	token := d.s.Chain.Token
	signed, err := tempo.Transaction{
		ChainID: d.s.Chain.ChainID, MaxPriorityFee: t.Rate.Tip, MaxFee: t.Rate.Max, Gas: t.Gas,
		Calls: []tempo.Call{{To: token, Data: t.Data}}, Nonce: t.Nonce, FeeToken: &token,
	}.Sign(d.s.Key)
	if err != nil {
		return nil, err
	}
	return signed.Raw, nil
}

// A fresh slot costs 250,000: a recipient's emptied balance is one, and the account's first nonce another.
func (tempoDialect) gasLimit(estimate, nonce uint64) uint64 {
	if nonce == 0 {
		estimate += 250_000
	}
	return estimate + 300_000
}

func (tempoDialect) dataFee(context.Context, hexutil.Uint64) (uint64, error) { return 0, nil }

func (tempoDialect) coinPrice() money.Amount { return dollar }

func (tempoDialect) feesInToken() bool { return true }
