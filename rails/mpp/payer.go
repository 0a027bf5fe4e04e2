package mpp

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/tempo"
)

// A payer's limits, which are the public client's. Gas that is not used is not charged.
const (
	payerGas            = 400_000
	payerMaxFee         = 25e9
	payerMaxPriorityFee = 5e9
	payerValidity       = 25 // seconds
	payerMaxExpiry      = challengeLife + 30*time.Second
	payerName           = "pact-go"
)

// Order is what a payer means to pay. It must come from the pact, and not from the 402 answer.
type Order struct {
	Pact   wire.PactID
	Party  wire.PartyID
	Amount money.Amount
	Payee  common.Address
	Body   []byte // of the fund, exactly as it is sent
}

func (o Order) charge(network evm.Network, realm string) charge {
	return charge{
		escrow: evm.Escrow{Network: network, Account: o.Payee}, realm: realm,
		pact: o.Pact.String(), party: string(o.Party), amount: o.Amount, body: o.Body,
	}
}

// Payer signs payments on one network. It only reads from the node.
type Payer struct {
	Chain *evm.Chain
	Key   *ecdsa.PrivateKey
	Clock wire.Clock
}

// Payment is signed, and not yet sent.
type Payment struct {
	// Authorization is the value of CredentialHeader. Whoever holds it can make the payment.
	Authorization string
	Transaction   common.Hash
	// Expires is the block time from which it can no longer land.
	Expires time.Time
}

// Pay answers a 402, provided that it asks for exactly the order.
func (p Payer) Pay(ctx context.Context, order Order, asked engine.Requirement, header http.Header) (*Payment, error) {
	offered, err := parseChallenge(header.Get(ChallengeHeader))
	if err != nil {
		return nil, err
	}
	charge := order.charge(p.Chain.Network, offered.Realm)
	if err := checkRequirement(charge, asked); err != nil {
		return nil, err
	}
	if name := offered.differsFrom(charge.challenge(offered.ID, offered.Expires)); name != "" {
		return nil, fmt.Errorf("the challenge's %s is not that of this fund", name)
	}
	expires, err := time.Parse(time.RFC3339, offered.Expires)
	if left := expires.Sub(time.UnixMilli(int64(p.Clock()))); err != nil || left <= 0 || left > payerMaxExpiry {
		return nil, fmt.Errorf("the challenge must expire within %s from now, not at %.40q; check this computer's clock", payerMaxExpiry, offered.Expires)
	}
	signed, err := p.sign(ctx, charge, memoOf(offered), expires)
	if err != nil {
		return nil, err
	}
	answer := credential{
		Challenge: offered, Payload: payload{Type: pullPayload, Transaction: hexutil.Encode(signed.Raw)},
		Source: "did:pkh:" + p.Chain.CAIP2() + ":" + signed.Sender.Hex(),
	}
	return &Payment{Authorization: answer.header(), Transaction: signed.Hash, Expires: time.Unix(int64(signed.ValidBefore), 0)}, nil
}

func checkRequirement(charge charge, asked engine.Requirement) error {
	due := charge.railData()
	var dueParticulars, askedParticulars particulars
	if errors.Join(json.Unmarshal(due.Particular, &dueParticulars), json.Unmarshal(asked.RailData.Particular, &askedParticulars)) != nil {
		return errors.New("the server's railData is not that of MPP")
	}
	for _, member := range []struct {
		name       string
		asked, due any
	}{
		{"rail", asked.Rail, wire.MPP},
		{"amount", asked.Amount, money.Units(charge.amount)},
		{"asset", asked.Asset, money.USDC},
		{"payTo", asked.PayTo, due.PayTo},
		{"railData.protocol", asked.RailData.Protocol, due.Protocol},
		{"railData.live", asked.RailData.Live, due.Live},
		{"railData.network", asked.RailData.Network, due.Network},
		{"railData.asset", asked.RailData.Asset, due.Asset},
		{"railData.amount", asked.RailData.Amount, due.Amount},
		{"railData.payTo", asked.RailData.PayTo, due.PayTo},
		{"terms in railData", askedParticulars, dueParticulars},
	} {
		if !reflect.DeepEqual(member.asked, member.due) {
			return fmt.Errorf("the server asks for %s %.200q, but this fund has %q", member.name, fmt.Sprint(member.asked), fmt.Sprint(member.due))
		}
	}
	return CheckRealm(charge.realm)
}

func (p Payer) sign(ctx context.Context, charge charge, memo common.Hash, expires time.Time) (*tempo.Signed, error) {
	if err := p.Chain.CheckChain(ctx, p.Chain.ChainID); err != nil {
		return nil, err
	}
	head, err := p.Chain.Head(ctx)
	if err != nil {
		return nil, err
	}
	if baseFee(head) > payerMaxFee {
		return nil, fmt.Errorf("the chain's base fee of %d is above the limit of %d; try again later", baseFee(head), uint64(payerMaxFee))
	}
	var suggested hexutil.Uint64
	if err := p.Chain.Ask(ctx, &suggested, "eth_maxPriorityFeePerGas"); err != nil {
		return nil, err
	}
	tip := min(uint64(suggested), payerMaxPriorityFee)
	copy(memo[clientStart:clientEnd], crypto.Keccak256([]byte(payerName)))
	signed, err := tempo.Transaction{
		ChainID: p.Chain.ChainID, MaxPriorityFee: tip, MaxFee: min(2*baseFee(head)+tip, payerMaxFee), Gas: payerGas,
		Calls:    []tempo.Call{{To: p.Chain.Token, Data: charge.transfer(memo)}},
		NonceKey: tempo.ExpiringNonce, ValidBefore: min(chainTime(p.Clock, head)+payerValidity, uint64(expires.Unix())), FeeToken: &p.Chain.Token,
	}.Sign(p.Key)
	if err != nil {
		return nil, err
	}
	return signed, checkMinable(ctx, p.Chain, head, signed, charge.amount)
}

// CheckReceipt fails unless the headers of an answer say that this transaction has paid the order.
func CheckReceipt(header http.Header, order Order, transaction common.Hash) error {
	var given receipt
	if err := deserialize(header.Get(ReceiptHeader), &given); err != nil {
		return fmt.Errorf("the answer's %s header %w", ReceiptHeader, err)
	}
	_, err := time.Parse(time.RFC3339, given.Timestamp)
	if err != nil || given != order.charge(evm.Network{}, "").receipt(transaction.Hex(), given.Timestamp) {
		return fmt.Errorf("the answer's receipt is not one for the transaction %s and this fund", transaction)
	}
	return nil
}
