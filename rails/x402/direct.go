package x402

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
)

// clockSlack is how many seconds older than its pact a transfer's block may be, since the server's clock may run ahead of the chain's.
const clockSlack = 60

// transferProof is the X-PAYMENT header.
type transferProof struct {
	Transaction common.Hash   `json:"txHash"`
	Signature   hexutil.Bytes `json:"signature,omitzero"`
}

// TransferClaim is a sender's word on whose stake its direct transfer is.
type TransferClaim struct {
	Server      string // its public URL
	Pact        wire.PactID
	Party       wire.PartyID
	Transaction common.Hash
}

// Text is what the sender signs, as any wallet signs a message (EIP-191).
func (c TransferClaim) Text() string {
	return fmt.Sprintf("Credit my transfer %s to party %s in pact %s on %s", c.Transaction, c.Party, c.Pact, strings.TrimRight(c.Server, "/"))
}

func (c TransferClaim) digest() common.Hash { return common.Hash(accounts.TextHash([]byte(c.Text()))) }

// ReadProof implements rails.DirectIntake.
func (r *Intake) ReadProof(bill rails.Bill, header rails.Headers) (*rails.Proof, error) {
	text := header(HeaderProof)
	if len(text) == 0 {
		return nil, nil
	}
	shown, err := decodeHeader[transferProof](HeaderProof, text)
	switch {
	case err == nil && shown.Transaction != common.Hash{}:
	case len(header(HeaderSignature)) > 0:
		return nil, nil // a payer may send its authorization under the header names of both versions
	case err != nil:
		return nil, rails.Reject(rails.Malformed, "%v", err)
	default:
		return nil, rails.Reject(rails.Malformed, "the %s header needs the txHash of a direct transfer; an authorization goes in %s, by x402 version %d", HeaderProof, HeaderSignature, version)
	}

	claim := r.claim(bill, shown.Transaction)
	proof, sender := &rails.Proof{Reference: shown.Transaction.Hex()}, common.HexToAddress(string(bill.Payer))
	if len(shown.Signature) == 0 {
		proof.Unsigned = rails.Reject(rails.Unverified, "do not pay again: add to the proof a signature by the transfer's sender (EIP-191) of the text %q", claim.Text())
	} else if sender, err = evm.Signer(claim.digest(), withWalletV(shown.Signature)); err != nil {
		return nil, rails.Reject(rails.Malformed, "do not pay again, but sign the proof afresh: %v", err)
	}
	// One transaction may hold the transfers of several senders.
	proof.Payment = r.transferID(shown.Transaction, sender)
	proof.Sender = evm.Spell(sender)
	return proof, nil
}

func (r *Intake) transferID(transaction common.Hash, sender common.Address) wire.PaymentID {
	return wire.PaymentID(fmt.Sprintf("%s/transfer/%x/%x", r.CAIP2(), transaction, sender))
}

// PaymentOf names a transfer into escrow as its claim does: by the authorization that moved it, or else as a direct transfer.
func (r *Intake) PaymentOf(receipt *evm.Receipt, transfer evm.Log) wire.PaymentID {
	sender, events := common.BytesToAddress(transfer.Topics[1][:]), r.tokenEvents(receipt)
	if i := slices.IndexFunc(events, func(event evm.Log) bool { return event.Index == transfer.Index }); i > 0 && events[i-1].Topics[0] == topicUsed {
		return r.paymentID(authorization{From: sender, Nonce: events[i-1].Topics[2]})
	}
	return r.transferID(transfer.Transaction, sender)
}

func (r *Intake) claim(bill rails.Bill, transaction common.Hash) TransferClaim {
	return TransferClaim{r.publicURL, bill.Pact, bill.Party, transaction}
}

// withWalletV turns the v of 0 or 1 that some hardware wallets give into 27 or 28.
func withWalletV(signature []byte) []byte {
	if len(signature) == crypto.SignatureLength && signature[crypto.RecoveryIDOffset] < 2 {
		signature[crypto.RecoveryIDOffset] += 27
	}
	return signature
}

// AwaitTransfer implements rails.DirectIntake. A hash that the node does not know is waited for, since it may yet be mined.
func (r *Intake) AwaitTransfer(ctx context.Context, bill rails.Bill, proof *rails.Proof) (money.Amount, error) {
	transaction := common.HexToHash(proof.Reference)
	receipt, block, err := r.awaitFinal(ctx, transaction)
	if err != nil {
		return 0, err
	}
	sum := r.sumTransfers(receipt, common.HexToAddress(string(proof.Sender)))
	switch {
	case receipt.Reverted():
		return 0, rails.Reject(rails.Unverified, "the transaction reverted, so it paid nothing")
	case uint64(block.Time)+clockSlack < seconds(bill.CreatedAt):
		return 0, rails.Reject(rails.Unverified, "the transaction is over %d s older than the pact", clockSlack)
	case sum.Sign() == 0:
		return 0, rails.Reject(rails.Unverified, "the transaction holds no direct transfer of %s to the escrow from %s, the proof's signer; the sender must sign the text %q",
			r.Symbol, proof.Sender, r.claim(bill, transaction).Text())
	case sum.Cmp(evm.Units(money.Max).Big()) > 0:
		return 0, rails.Reject(rails.Unverified, "the transfer is over the limit of %s; ask the operator for it", money.Max)
	}
	return money.Amount(sum.Int64()), nil
}

// awaitFinal returns a transaction's receipt and block, once that is confirmed.
func (r *Intake) awaitFinal(ctx context.Context, transaction common.Hash) (*evm.Receipt, evm.Block, error) {
	for {
		receipt, err := r.chain.Receipt(ctx, transaction)
		if err != nil {
			return nil, evm.Block{}, err
		}
		if receipt != nil {
			block, err := r.chain.Confirmed(ctx)
			if err == nil && receipt.Block < block.Number {
				block, err = r.chain.BlockAt(ctx, receipt.Block)
			}
			if err != nil || block.Hash == receipt.BlockHash {
				return receipt, block, err
			}
		}
		if err := pause(ctx, r.Poll); err != nil {
			return nil, evm.Block{}, err
		}
	}
}

// sumTransfers adds up what a sender moved into escrow. It leaves out what authorizations moved, which is credited by their nonces.
func (r *Intake) sumTransfers(receipt *evm.Receipt, sender common.Address) *big.Int {
	sum, topics := new(big.Int), []common.Hash{evm.TopicTransfer, evm.Word(sender), evm.Word(r.Account)}
	events := r.tokenEvents(receipt)
	for i, event := range events {
		if authorized := i > 0 && events[i-1].Topics[0] == topicUsed; !authorized && slices.Equal(event.Topics, topics) {
			sum.Add(sum, new(big.Int).SetBytes(event.Data))
		}
	}
	return sum
}
