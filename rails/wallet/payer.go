package wallet

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/mpp"
	"pact/rails/x402"
)

var (
	// ErrUnknownNetwork is wrapped when a server asks for a chain or token that the payer does not know.
	ErrUnknownNetwork = errors.New("this wallet does not pay on that network")
	// ErrNode is wrapped when a chain cannot be read.
	ErrNode = errors.New("cannot use the node")
)

// Payer pays both live rails from one account. It is the SDK's client.Payer.
type Payer struct {
	Account
	// Networks are those that it pays on. Default: the presets.
	Networks []evm.Network
	// TempoRPC is read for MPP's fees. Default: the network's public node. x402 needs no node.
	TempoRPC string
}

// Sign implements client.Payer.
func (p Payer) Sign(ctx context.Context, invoice engine.Invoice) (engine.Voucher, error) {
	if p.Networks == nil {
		p.Networks = evm.Networks
	}
	network, err := findNetwork(p.Networks, invoice)
	if err != nil {
		return engine.Voucher{}, err
	}
	payee, err := evm.ParseAddress(invoice.PayTo)
	if err != nil {
		return engine.Voucher{}, fmt.Errorf("the pact's escrow account %w", err)
	}
	key, err := p.unlock(ctx)
	if err != nil {
		return engine.Voucher{}, err
	}
	voucher := engine.Voucher{From: p.Address(), ChainID: network.ChainID}
	if network.Rail == wire.X402 {
		order := x402.Order{Network: network, PayTo: payee, Amount: invoice.Amount, URL: invoice.URL, Body: invoice.Body}
		payment, err := order.Pay(key, invoice.Requirement, invoice.Header, time.Now())
		voucher.Header, voucher.Value, voucher.ExpiresAt = x402.HeaderSignature, payment.Header, wire.MillisOf(payment.Expires)
		return voucher, err
	}

	chain, err := dial(ctx, network, p.TempoRPC)
	if err != nil {
		return voucher, err
	}
	payer := mpp.Payer{Chain: chain, Key: key, Clock: func() wire.Millis { return wire.MillisOf(time.Now()) }}
	order := mpp.Order{Pact: invoice.Pact, Party: invoice.Party, Amount: invoice.Amount, Payee: payee, Body: invoice.Body}
	payment, err := payer.Pay(ctx, order, invoice.Requirement, invoice.Header)
	if err != nil {
		return voucher, err
	}
	voucher.Header, voucher.Value, voucher.ExpiresAt = mpp.CredentialHeader, payment.Authorization, wire.MillisOf(payment.Expires)
	voucher.Transaction = payment.Transaction.Hex()
	return voucher, nil
}

// CheckReceipt implements client.Payer. It goes by the voucher, which an earlier run may have signed with other settings.
func (Payer) CheckReceipt(invoice engine.Invoice, voucher engine.Voucher, header map[string][]string) error {
	if invoice.Rail == wire.MPP {
		return mpp.CheckReceipt(header, mpp.Order{Pact: invoice.Pact, Party: invoice.Party}, common.HexToHash(voucher.Transaction))
	}
	order := x402.Order{Network: evm.Network{ChainID: voucher.ChainID}, Amount: invoice.Amount}
	_, err := order.CheckReceipt(common.HexToAddress(string(voucher.From)), header)
	return err
}

// ProveTransfer signs for a direct transfer that the account has sent, and returns the SDK's Funding.Proof.
func (a Account) ProveTransfer(ctx context.Context, claim x402.TransferClaim) (jsontext.Value, error) {
	key, err := a.unlock(ctx)
	if err != nil {
		return nil, err
	}
	header, err := claim.Prove(key)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(header)
}

// TransferProof is ProveTransfer for a signature of the claim's text that another wallet has made.
func TransferProof(claim x402.TransferClaim, signature []byte) (jsontext.Value, error) {
	return base64.StdEncoding.DecodeString(claim.Proof(signature))
}
