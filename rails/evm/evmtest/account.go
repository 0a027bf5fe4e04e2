package evmtest

import (
	"crypto/ecdsa"
	"encoding/hex"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"
)

// Account is a key and its address.
type Account struct {
	Key     *ecdsa.PrivateKey
	Address common.Address
}

// NewAccount makes an account that holds nothing on any chain.
func NewAccount(t testing.TB) Account {
	t.Helper()
	key, err := crypto.GenerateKey()
	require.NoError(t, err)
	return Account{Key: key, Address: crypto.PubkeyToAddress(key.PublicKey)}
}

// NumberedAccount is the account whose private key is that small number, as in published vectors.
func NumberedAccount(t testing.TB, number uint64) Account {
	key, err := crypto.ToECDSA(Word(number).Bytes())
	require.NoError(t, err)
	return Account{Key: key, Address: crypto.PubkeyToAddress(key.PublicKey)}
}

// HexKey is the private key as 64 hex digits.
func (a Account) HexKey() string { return hex.EncodeToString(crypto.FromECDSA(a.Key)) }
