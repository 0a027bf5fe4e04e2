package mpp

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"pact/engine/money"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/tempo"
)

// No transfer runs on less gas, and no block takes a transaction with more.
const minGas, maxGas = 30_000, 30_000_000

// Tempo keeps the nonces of every key but 0 in a contract.
var (
	nonceKeeper = common.HexToAddress("0x4e4f4e4345000000000000000000000000000000")
	getNonce    = evm.SelectorOf("getNonce(address,uint256)")
)

// checkMinable rejects a transfer that would evidently fail on top of a block. It must be
// found out here, since a node may take such a transaction and then drop it without a word.
func checkMinable(ctx context.Context, chain *evm.Chain, head evm.Block, signed *tempo.Signed, amount money.Amount) error {
	switch {
	case signed.Gas < minGas || signed.Gas > maxGas:
		return rails.Reject(rails.Unverified, "the gas limit must be from %d to %d, not %d", minGas, maxGas, signed.Gas)
	case signed.MaxPriorityFee > signed.MaxFee:
		return rails.Reject(rails.Unverified, "the priority fee is above the maximum fee")
	case signed.MaxFee < baseFee(head):
		return rails.Reject(rails.Unverified, "the maximum fee of %d is below the chain's base fee of %d", signed.MaxFee, baseFee(head))
	}
	if err := checkNonce(ctx, chain, head, signed); err != nil {
		return err
	}
	if err := checkBalances(ctx, chain, head, signed, amount); err != nil {
		return err
	}
	_, err := chain.Call(ctx, signed.Sender, chain.Token, signed.Calls[0].Data, head.Number)
	if evm.IsRevert(err) {
		return rails.Reject(rails.Unverified, "the token refuses the transfer: %v", err)
	}
	return err
}

func baseFee(block evm.Block) uint64 {
	if block.BaseFee == nil {
		return 0
	}
	return block.BaseFee.ToInt().Uint64()
}

func checkNonce(ctx context.Context, chain *evm.Chain, head evm.Block, signed *tempo.Signed) (err error) {
	var next hexutil.Uint64
	switch {
	case signed.NonceKey == tempo.ExpiringNonce:
		return nil
	case signed.NonceKey.IsZero():
		err = chain.Ask(ctx, &next, "eth_getTransactionCount", signed.Sender, head.Number)
	default:
		var word []byte
		word, err = chain.Call(ctx, signed.Sender, nonceKeeper, getNonce.With(evm.Word(signed.Sender), signed.NonceKey.Bytes32()), head.Number)
		next = hexutil.Uint64(new(big.Int).SetBytes(word).Uint64())
	}
	if err == nil && signed.Nonce != uint64(next) {
		return rails.Reject(rails.Unverified, "the next nonce of that nonce key is %d, not %d", uint64(next), signed.Nonce)
	}
	return err
}

// checkBalances counts the highest possible fee, which the chain takes first. With no fee token named, it cannot.
func checkBalances(ctx context.Context, chain *evm.Chain, head evm.Block, signed *tempo.Signed, amount money.Amount) error {
	need := func(token common.Address, units *big.Int) error {
		word, err := chain.Call(ctx, signed.Sender, token, evm.BalanceOf.With(evm.Word(signed.Sender)), head.Number)
		if evm.IsRevert(err) {
			return rails.Reject(rails.Unverified, "%s is not a token", token)
		}
		if held := new(big.Int).SetBytes(word); err == nil && held.Cmp(units) < 0 {
			return rails.Reject(rails.Insufficient, "%s holds %d units of the token %s, and needs %d for this payment and its highest fee", signed.Sender, held, token, units)
		}
		return err
	}
	units, fee := big.NewInt(int64(amount)), tempo.Fee(signed.Gas, signed.MaxFee)
	switch {
	case signed.FeeToken == nil:
	case *signed.FeeToken == chain.Token:
		units.Add(units, fee)
	case !evm.IsTIP20(*signed.FeeToken):
		return rails.Reject(rails.Unverified, "the fee token must be a TIP-20 token")
	default:
		if err := need(*signed.FeeToken, fee); err != nil {
			return err
		}
	}
	return need(chain.Token, units)
}
