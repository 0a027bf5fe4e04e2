// Package tempo reads and signs Tempo's own kind of transaction, which go-ethereum does not know.
// It has the plain form only: an ordinary key signs, and pays its own fee.
package tempo

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"
	"github.com/holiman/uint256"

	"pact/rails/evm"
)

// Type is a transaction's first byte.
const Type = 0x76

// ExpiringNonce is the NonceKey that has no sequence: the chain remembers the transaction until ValidBefore.
var ExpiringNonce = *new(uint256.Int).SetAllOne()

// ErrUnsupported marks a form of transaction that the chain knows and this package does not.
var ErrUnsupported = errors.New("not supported")

// Call is one step of a transaction.
type Call struct {
	To    common.Address
	Value uint256.Int
	Data  []byte
}

// Transaction is what a sender signs. The fields are in the order of the wire.
type Transaction struct {
	ChainID uint64
	// The prices are in 10^-12 units of the fee token for each gas.
	MaxPriorityFee, MaxFee uint64
	Gas                    uint64
	Calls                  []Call
	AccessList             types.AccessList
	NonceKey               uint256.Int // 0 is the account's ordinary nonce
	Nonce                  uint64
	// The times are in seconds, and 0 sets no bound.
	ValidBefore, ValidAfter uint64
	FeeToken                *common.Address `rlp:"nil"` // nil leaves the choice to the chain
}

// The wire has these items after a Transaction's fields, and then the signature.
const (
	sponsorItem = iota + 11
	authorizationsItem
	signatureItem
)

// Signed is a transaction in its one canonical spelling.
type Signed struct {
	Transaction
	Sender common.Address
	Raw    []byte
	Hash   common.Hash
}

// Sign is deterministic: the same transaction and key give the same bytes.
func (t Transaction) Sign(key *ecdsa.PrivateKey) (*Signed, error) {
	signature, err := evm.Sign(key, t.SigningHash())
	if err != nil {
		return nil, err
	}
	return t.signed(crypto.PubkeyToAddress(key.PublicKey), signature), nil
}

// SigningHash is the digest that the sender signs.
func (t Transaction) SigningHash() common.Hash { return crypto.Keccak256Hash(t.encode()) }

func (t Transaction) signed(sender common.Address, signature []byte) *Signed {
	raw := t.encode(signature)
	return &Signed{Transaction: t, Sender: sender, Raw: raw, Hash: crypto.Keccak256Hash(raw)}
}

func (t Transaction) encode(signature ...[]byte) []byte {
	fields, _ := rlp.EncodeToBytes(&t) // every value of these types has an encoding
	fields, _, _ = rlp.SplitList(fields)
	out := rlp.NewEncoderBuffer(nil)
	list := out.List()
	_, _ = out.Write(slices.Concat(fields, rlp.EmptyString, rlp.EmptyList)) // no sponsor, no authorizations
	for _, item := range signature {
		out.WriteBytes(item)
	}
	out.ListEnd(list)
	return out.AppendToBytes([]byte{Type})
}

// Decode reads a signed transaction and recovers its sender. A node also takes
// v as 0 or 1, but hashes it as 27 or 28, so Raw may differ from raw in that byte.
func Decode(raw []byte) (*Signed, error) {
	if len(raw) == 0 || raw[0] != Type {
		return nil, fmt.Errorf("a Tempo transaction starts with the byte %#x", Type)
	}
	var items []rlp.RawValue
	if err := rlp.DecodeBytes(raw[1:], &items); err != nil {
		return nil, err
	}
	switch {
	case len(items) != signatureItem+1 && len(items) != signatureItem+2:
		return nil, fmt.Errorf("a signed transaction has %d items, not %d", signatureItem+1, len(items))
	case len(items) == signatureItem+2:
		return nil, fmt.Errorf("a key authorization is %w", ErrUnsupported)
	case !slices.Equal(items[sponsorItem], rlp.EmptyString):
		return nil, fmt.Errorf("a sponsored fee is %w", ErrUnsupported)
	case !slices.Equal(items[authorizationsItem], rlp.EmptyList):
		return nil, fmt.Errorf("an authorization list is %w", ErrUnsupported)
	}
	var (
		t         Transaction
		signature []byte
	)
	fields, _ := rlp.EncodeToBytes(items[:sponsorItem])
	if err := errors.Join(rlp.DecodeBytes(fields, &t), rlp.DecodeBytes(items[signatureItem], &signature)); err != nil {
		return nil, err
	}
	if len(signature) > crypto.SignatureLength {
		return nil, fmt.Errorf("a signature by a passkey, an access key or several keys is %w", ErrUnsupported)
	}
	if len(signature) == crypto.SignatureLength && signature[crypto.RecoveryIDOffset] <= 1 {
		signature[crypto.RecoveryIDOffset] += 27
	}
	sender, err := evm.Signer(t.SigningHash(), signature)
	if err != nil {
		return nil, err
	}
	return t.signed(sender, signature), nil
}

// Fee returns the units of the fee token that an amount of gas costs at a price.
func Fee(gas, price uint64) *big.Int {
	const scale = 1e12
	fee := new(big.Int).Mul(new(big.Int).SetUint64(gas), new(big.Int).SetUint64(price))
	return fee.Div(fee.Add(fee, big.NewInt(scale-1)), big.NewInt(scale))
}
