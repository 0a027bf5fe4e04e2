package evm

import (
	"crypto/ecdsa"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"pact/engine/money"
)

// Selector names a contract's function.
type Selector [4]byte

// SelectorOf takes a signature such as "transfer(address,uint256)".
func SelectorOf(signature string) Selector { return Selector(crypto.Keccak256([]byte(signature))) }

// With returns the call data for arguments of one word each.
func (s Selector) With(words ...common.Hash) []byte {
	data := append(make([]byte, 0, len(s)+len(words)*common.HashLength), s[:]...)
	for _, word := range words {
		data = append(data, word[:]...)
	}
	return data
}

// The token's functions and events that several rails use.
var (
	BalanceOf        = SelectorOf("balanceOf(address)")
	Transfer         = SelectorOf("transfer(address,uint256)")
	TransferWithMemo = SelectorOf("transferWithMemo(address,uint256,bytes32)")

	TopicTransfer         = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))
	TopicTransferWithMemo = crypto.Keccak256Hash([]byte("TransferWithMemo(address,address,uint256,bytes32)"))
)

// Word pads an address as an argument or a topic.
func Word(address common.Address) common.Hash { return common.BytesToHash(address[:]) }

// Units is an amount as an argument or as an event's data.
func Units(amount money.Amount) common.Hash { return common.BigToHash(big.NewInt(int64(amount))) }

// Sign returns r ‖ s ‖ v with v 27 or 28, as wallets give it.
func Sign(key *ecdsa.PrivateKey, digest common.Hash) ([]byte, error) {
	signature, err := crypto.Sign(digest[:], key)
	if err == nil {
		signature[crypto.RecoveryIDOffset] += 27
	}
	return signature, err
}

// Signer recovers the address that made a signature. It takes only the form that
// Sign gives, with a low s, so that one signature has one spelling.
func Signer(digest common.Hash, signature []byte) (common.Address, error) {
	if len(signature) != crypto.SignatureLength {
		return common.Address{}, errors.New("a signature must be 65 bytes from an ordinary key")
	}
	plain := [crypto.SignatureLength]byte(signature)
	plain[crypto.RecoveryIDOffset] -= 27
	r, s := new(big.Int).SetBytes(plain[:32]), new(big.Int).SetBytes(plain[32:64])
	if !crypto.ValidateSignatureValues(plain[crypto.RecoveryIDOffset], r, s, true) {
		return common.Address{}, errors.New("a signature must have a low s, and v 27 or 28")
	}
	public, err := crypto.SigToPub(digest[:], plain[:])
	if err != nil {
		return common.Address{}, errors.New("the signature fits no key")
	}
	return crypto.PubkeyToAddress(*public), nil
}
