package x402

import (
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
)

// backdating is how many seconds a payer's clock may be ahead of the chain's.
const backdating = 600

// Payment is a signed authorization, ready to send with the order's body.
type Payment struct {
	Header  string    // the value of HeaderSignature
	Expires time.Time // no block of this time or later can hold it
}

// Pay checks a 402 answer against the order, which holds what the payer expects, and then signs an authorization bound to its URL and body.
func (o Order) Pay(key *ecdsa.PrivateKey, requirement engine.Requirement, answer http.Header, now time.Time) (Payment, error) {
	if err := o.checkChallenge(requirement, answer); err != nil {
		return Payment{}, err
	}
	var salt [32]byte
	rand.Read(salt[:])
	return o.sign(key, hex.EncodeToString(salt[:]), now)
}

func (o Order) checkChallenge(requirement engine.Requirement, answer http.Header) error {
	want, data := o.price(), requirement.RailData
	stated := want
	stated.Scheme, stated.Network, stated.Asset, stated.PayTo, stated.Amount = data.Scheme, data.Network, data.Asset, data.PayTo, data.Amount
	if difference := stated.differsFrom(want); difference != "" {
		return fmt.Errorf("the server asks for another payment: its %s", difference)
	}
	if requirement.Rail != wire.X402 || !data.Live || requirement.PayTo != want.PayTo || requirement.Amount != money.Units(o.Amount) {
		return fmt.Errorf("the server asks for another payment than %s to %s by x402", o.Amount, want.PayTo)
	}

	challenge, err := decodeHeader[paymentRequired](HeaderRequired, []byte(answer.Get(HeaderRequired)))
	switch {
	case err != nil:
		return err
	case challenge.Version != version || len(challenge.Accepts) != 1:
		return fmt.Errorf("the challenge must offer one payment, by x402 version %d", version)
	case challenge.Resource.URL != o.URL:
		return fmt.Errorf("the challenge is for %.200q, and not for %q; use the server's public URL", challenge.Resource.URL, o.URL)
	case challenge.Extensions.Binding.Route != o.extensions("").Binding.Route:
		return errors.New("the challenge is not for the request that was sent")
	}
	if difference := challenge.Accepts[0].differsFrom(want); difference != "" {
		return fmt.Errorf("the challenge asks for another payment: its %s", difference)
	}
	return nil
}

func (o Order) sign(key *ecdsa.PrivateKey, salt string, now time.Time) (Payment, error) {
	nonce, err := o.routeNonce(salt)
	if err != nil {
		return Payment{}, err
	}
	a := authorization{
		From: crypto.PubkeyToAddress(key.PublicKey), To: o.PayTo, Value: o.Amount, Nonce: nonce,
		ValidAfter: uint64(max(0, now.Unix()-backdating)), ValidBefore: uint64(now.Unix() + lifetime),
	}
	signature, err := evm.Sign(key, a.digest(o.Network))
	if err != nil {
		return Payment{}, err
	}
	payment := paymentPayload{version, o.price(), resource{o.URL}, o.extensions(salt), signedAuthorization{a, signature}}
	return Payment{Header: encodeHeader(payment), Expires: a.expiry()}, nil
}

// CheckReceipt reads the headers of the answer to a paid order, and returns the transaction that they name.
func (o Order) CheckReceipt(payer common.Address, answer http.Header) (transaction common.Hash, _ error) {
	receipt, err := decodeHeader[settlement](HeaderResponse, []byte(answer.Get(HeaderResponse)))
	if err != nil {
		return transaction, err
	}
	named, err := evm.ParseAddress(receipt.Payer)
	switch {
	case !receipt.Success:
		return transaction, errors.New("the receipt reports no success")
	case err != nil || named != payer || receipt.Network != o.Network.CAIP2() || receipt.Amount != 0 && receipt.Amount != o.Amount:
		return transaction, errors.New("the receipt names another payer, network or amount")
	case transaction.UnmarshalText([]byte(receipt.Transaction)) != nil:
		return common.Hash{}, errors.New("the receipt names no transaction")
	}
	return transaction, nil
}

// Prove signs the claim with the key that sent the transfer, and returns the value of HeaderProof.
func (c TransferClaim) Prove(key *ecdsa.PrivateKey) (string, error) {
	signature, err := evm.Sign(key, c.digest())
	if err != nil {
		return "", err
	}
	return c.Proof(signature), nil
}

// Proof returns the value of HeaderProof for a signature of Text that some wallet has made. Without one it only resumes.
func (c TransferClaim) Proof(signature []byte) string {
	return encodeHeader(transferProof{c.Transaction, signature})
}
