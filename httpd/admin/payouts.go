package admin

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"pact/actors/payer"
	"pact/engine"
	"pact/engine/wire"
	"pact/rails/evm"
)

const (
	// Payouts lists what is still owed, the blocked first. It reads no chain.
	Payouts Call[struct{}, Debt] = "/payouts"
	// ExplainPayouts gives all of one pact's payouts, with what the chain says of them now.
	ExplainPayouts Call[wire.PactID, Debt] = "/payouts/explain"
	// RetryPayout makes a blocked payout pending again.
	RetryPayout Call[PayoutID, PayoutID] = "/payouts/retry"
)

// PayoutID names a payout.
type PayoutID struct {
	Pact       wire.PactID       `json:"pact"`
	Settlement wire.SettlementID `json:"settlementId"`
}

// Debt is a payout as the operator sees it.
type Debt struct {
	payer.Debt
	To           wire.Address  `json:"to,omitzero"`
	Progress     string        `json:"progress,omitzero"`
	Nonce        *uint64       `json:"nonce,omitzero"`
	Transactions []Transaction `json:"transactions,omitempty"`
	Advice       string        `json:"advice"`
}

// Transaction is one that was signed for a payout. They share a nonce, so one at most can land.
type Transaction struct {
	Hash  common.Hash `json:"hash"`
	Chain string      `json:"chain,omitzero"`
}

func (o *Office) payouts(_ context.Context, _ struct{}, send func(*Debt) error) error {
	for owed, err := range payer.Debts(o.Store) {
		if err != nil {
			return err
		}
		debt, err := o.describe(owed)
		if err == nil {
			err = send(debt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *Office) explainPayouts(ctx context.Context, id wire.PactID, send func(*Debt) error) error {
	snapshot, err := o.Pacts.Read(id)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, chainTimeout)
	defer cancel()
	for _, payout := range snapshot.Pact.Payouts {
		debt, err := o.describe(payer.Debt{Pact: id, Rail: snapshot.Pact.Rail, Payout: payout})
		if err != nil {
			return err
		}
		for i := range debt.Transactions {
			debt.Transactions[i].Chain = fate(ctx, o.Senders[debt.Rail].Chain, debt.Transactions[i].Hash)
		}
		if err := send(debt); err != nil {
			return err
		}
	}
	return nil
}

func (o *Office) describe(owed payer.Debt) (_ *Debt, err error) {
	debt := &Debt{Debt: owed}
	if outlet := o.Senders[owed.Rail]; outlet != nil {
		story, err := outlet.Explain(owed.SettlementID)
		if err != nil {
			return nil, err
		}
		debt.To, debt.Progress, debt.Nonce = story.To, story.Detail, story.Nonce
		for _, hash := range story.Transactions {
			debt.Transactions = append(debt.Transactions, Transaction{Hash: hash})
		}
	}
	switch {
	case debt.To != "":
	case owed.Returns != nil:
		debt.To = owed.Returns.Sender
	case owed.Status.Owed():
		debt.To, err = o.Store.Address(owed.Rail, owed.Party)
	}
	debt.Advice = o.advise(owed)
	return debt, err
}

func (o *Office) advise(owed payer.Debt) string {
	retry := fmt.Sprintf("`pact payouts retry %s %s`", owed.Pact, owed.SettlementID)
	switch {
	case owed.Status == engine.Paid:
		return "Nothing: it is paid."
	case owed.Status == engine.Diverted:
		return "The money left the escrow, and is never sent again. The recipient must claim it on the chain."
	case owed.Reason == engine.AwaitsAddress:
		return fmt.Sprintf("Ask the party to run `pact bind-address --rail %s --address ADDRESS`. It is then paid at once.", owed.Rail)
	case owed.Reason == engine.AwaitsBudget:
		return "Wait for the next UTC day, or raise the rail's FEE_BUDGET setting and restart."
	case owed.Status == engine.Blocked && owed.Returns != nil:
		return "It can go only to the transfer's sender. Once the reason has passed, run " + retry + "."
	case owed.Status == engine.Blocked:
		return "Once the reason has passed, run " + retry + ". If the address is at fault, the party runs " +
			"`pact change-address`, and you `pact addresses approve`."
	}
	if rail, enabled := o.Rails[owed.Rail]; enabled {
		if err := rail.Ready(); err != nil {
			return fmt.Sprintf("Put the rail right: %v. Never send the money by hand: it would be paid twice.", err)
		}
	}
	return "Wait: the server sends it until it lands. Never send the money by hand: it would be paid twice."
}

// fate says what a chain knows of a transaction.
func fate(ctx context.Context, chain *evm.Chain, hash common.Hash) string {
	receipt, err := chain.Receipt(ctx, hash)
	if err == nil && receipt == nil {
		return "not mined"
	}
	var confirmed evm.Block
	var final bool
	if err == nil {
		confirmed, err = chain.Confirmed(ctx)
	}
	if err == nil {
		final, err = chain.IsFinal(ctx, receipt, confirmed)
	}
	if err != nil {
		return "unknown: " + err.Error()
	}
	result, depth := "succeeded", "confirmed"
	if receipt.Reverted() {
		result = "reverted"
	}
	if !final {
		depth = "not confirmed yet"
	}
	return fmt.Sprintf("%s in block %d, %s", result, uint64(receipt.Block), depth)
}

func (o *Office) retryPayout(_ context.Context, id PayoutID, send func(*PayoutID) error) error {
	snapshot, err := o.Pacts.Read(id.Pact)
	if err != nil {
		return err
	}
	actor := o.Payers[snapshot.Pact.Rail]
	if actor == nil {
		return engine.ErrRailDisabled
	}
	if err := actor.Retry(id.Pact, id.Settlement); err != nil {
		return err
	}
	return send(&id)
}
