package evm

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// Number is an integer as an argument.
func Number(n uint64) common.Hash { return common.BigToHash(new(big.Int).SetUint64(n)) }

// Domain ties an EIP-712 signature to one contract on one chain.
type Domain struct {
	Name     string
	Version  string
	ChainID  uint64
	Contract common.Address
}

// Digest is what is signed for a struct of a type such as "Mail(address to,uint256 id)", whose members are one word each.
func (d Domain) Digest(structType string, members ...common.Hash) common.Hash {
	separator := hashStruct("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)",
		crypto.Keccak256Hash([]byte(d.Name)), crypto.Keccak256Hash([]byte(d.Version)), Number(d.ChainID), Word(d.Contract))
	return crypto.Keccak256Hash([]byte{0x19, 0x01}, separator, hashStruct(structType, members...))
}

func hashStruct(structType string, members ...common.Hash) []byte {
	encoded := crypto.Keccak256([]byte(structType))
	for _, member := range members {
		encoded = append(encoded, member[:]...)
	}
	return crypto.Keccak256(encoded)
}
