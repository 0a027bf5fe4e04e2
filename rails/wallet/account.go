// Package wallet is a party's side of the live rails: its encrypted key, and the payments that it signs.
package wallet

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"pact/engine/wire"
	"pact/rails/evm"
)

// ScryptN is the work that a guess at a new key file's passphrase takes. Only tests lower it.
var ScryptN = keystore.StandardScryptN

// Account is an address, and a way to get its key when something must be signed.
type Account struct {
	address common.Address
	unlock  func(context.Context) (*ecdsa.PrivateKey, error)
}

// AccountOf is the account of a key that is at hand.
func AccountOf(key *ecdsa.PrivateKey) Account {
	return Account{crypto.PubkeyToAddress(key.PublicKey), func(context.Context) (*ecdsa.PrivateKey, error) { return key, nil }}
}

// Address is the same on every network.
func (a Account) Address() wire.Address { return evm.Spell(a.address) }

// NewKeyFile makes a key, encrypted in the Web3 Secret Storage format.
func NewKeyFile(passphrase string) ([]byte, error) {
	key, err := crypto.GenerateKey()
	if err != nil {
		return nil, err
	}
	stored := &keystore.Key{Id: uuid.New(), Address: crypto.PubkeyToAddress(key.PublicKey), PrivateKey: key}
	return keystore.EncryptKey(stored, passphrase, ScryptN, keystore.StandardScryptP)
}

// ErrWrongPassphrase is returned when a key file does not open.
var ErrWrongPassphrase = errors.New("the passphrase is wrong")

// ReadKeyFile returns a key file's account, which asks for the passphrase only when it signs.
func ReadKeyFile(content []byte, passphrase func(context.Context) (string, error)) (Account, error) {
	var file struct {
		Address string `json:"address"`
	}
	if json.Unmarshal(content, &file) != nil || !common.IsHexAddress(file.Address) {
		return Account{}, errors.New("it is not a keystore file with an address")
	}
	address := common.HexToAddress(file.Address)
	return Account{address, func(ctx context.Context) (*ecdsa.PrivateKey, error) {
		secret, err := passphrase(ctx)
		if err != nil {
			return nil, err
		}
		key, err := decrypt(content, secret)
		switch {
		case errors.Is(err, keystore.ErrDecrypt):
			return nil, ErrWrongPassphrase
		case err != nil:
			return nil, fmt.Errorf("the key file is damaged, so restore it from a backup: %w", err)
		case key.Address != address:
			return nil, fmt.Errorf("the key file names the address %s, but holds the key of %s", address, key.Address)
		}
		return key.PrivateKey, nil
	}}, nil
}

// decrypt recovers, because go-ethereum panics on a file that lacks a parameter.
func decrypt(content []byte, passphrase string) (_ *keystore.Key, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("its parameters are malformed")
		}
	}()
	return keystore.DecryptKey(content, passphrase)
}
