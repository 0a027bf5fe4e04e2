package x402

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"pact/engine/money"
	"pact/rails/evm"
)

// The token's part of EIP-3009.
var (
	transferWithAuthorization = evm.SelectorOf("transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)")
	authorizationState        = evm.SelectorOf("authorizationState(address,bytes32)")

	topicUsed     = crypto.Keccak256Hash([]byte("AuthorizationUsed(address,bytes32)"))
	topicCanceled = crypto.Keccak256Hash([]byte("AuthorizationCanceled(address,bytes32)"))
)

const authorizationType = "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"

// authorization lets anyone move a payer's tokens once, in a block whose time in seconds lies strictly between its bounds.
type authorization struct {
	From        common.Address `json:"from"`
	To          common.Address `json:"to"`
	Value       money.Amount   `json:"value"`
	ValidAfter  uint64         `json:"validAfter,string"`
	ValidBefore uint64         `json:"validBefore,string"`
	Nonce       common.Hash    `json:"nonce"`
}

func (a authorization) expiry() time.Time { return time.Unix(int64(a.ValidBefore), 0).UTC() }

func (a authorization) words() []common.Hash {
	return []common.Hash{evm.Word(a.From), evm.Word(a.To), evm.Units(a.Value), evm.Number(a.ValidAfter), evm.Number(a.ValidBefore), a.Nonce}
}

// digest is what the payer signs, by EIP-712.
func (a authorization) digest(network evm.Network) common.Hash {
	domain := evm.Domain{Name: network.TokenName, Version: network.TokenVersion, ChainID: network.ChainID, Contract: network.Token}
	return domain.Digest(authorizationType, a.words()...)
}

// callData needs a signature that evm.Signer has accepted.
func (s signedAuthorization) callData() []byte {
	v := evm.Number(uint64(s.Signature[crypto.RecoveryIDOffset]))
	return transferWithAuthorization.With(append(s.Authorization.words(), v, common.Hash(s.Signature[:32]), common.Hash(s.Signature[32:64]))...)
}

// spent reports whether the nonce is used or cancelled at a block, by this authorization or by another.
func (r *Intake) spent(ctx context.Context, a authorization, block hexutil.Uint64) (bool, error) {
	state, err := r.chain.ReadToken(ctx, authorizationState.With(evm.Word(a.From), a.Nonce), block)
	return err == nil && state.Sign() != 0, err
}

// lacksBalance reports whether the payer holds less than the authorization's value at a block.
func (r *Intake) lacksBalance(ctx context.Context, a authorization, block hexutil.Uint64) (bool, error) {
	balance, err := r.chain.Balance(ctx, a.From, block)
	return err == nil && balance.Cmp(evm.Units(a.Value).Big()) < 0, err
}
