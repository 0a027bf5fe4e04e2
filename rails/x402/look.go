package x402

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"

	"pact/rails"
	"pact/rails/evm"
)

const (
	// searchStep is more blocks than an authorization lives on Base, so one step finds a payment however old it is.
	searchStep = 2000
	// maxSearchSteps bounds the search for a nonce that its payer has spent after the authorization expired.
	maxSearchSteps = 32
	// stalePause spaces the looks at a nonce whose spending a whole step has not found.
	stalePause = time.Minute
)

// use is the transaction that spent an authorization's nonce.
type use struct {
	receipt *evm.Receipt
	paid    bool // it is not a cancellation, nor another transfer signed with the same nonce
}

// Look implements rails.Intake. An empty search proves nothing, since a node's logs may lag or be pruned:
// a payment has failed only by the token's own state, or by the receipt of what spent its nonce.
func (r *Intake) Look(ctx context.Context, credential rails.Credential) (rails.Outcome, error) {
	var s stored
	if err := json.Unmarshal(credential, &s); err != nil {
		return rails.Outcome{}, err
	}
	a := s.Signed.Authorization
	confirmed, err := r.chain.Confirmed(ctx)
	if err != nil {
		return rails.Outcome{}, err
	}
	spent, err := r.spent(ctx, a, confirmed.Number)
	switch {
	case err != nil:
		return rails.Outcome{}, err
	case spent:
		return r.lookAtUse(ctx, s, confirmed)
	case uint64(confirmed.Time) >= a.ValidBefore:
		return rails.Outcome{Progress: rails.Failed, Detail: "the authorization expired unused"}, nil
	}
	return r.lookAtHead(ctx, a)
}

func (r *Intake) lookAtUse(ctx context.Context, s stored, confirmed evm.Block) (rails.Outcome, error) {
	used, err := r.findUse(ctx, s, confirmed.Number)
	if err != nil {
		return rails.Outcome{}, err
	}
	if used == nil {
		outcome := r.unknown("the nonce is spent, but the node shows no transaction that spent it")
		if confirmed.Number >= s.SearchFrom+searchStep {
			outcome.LookAgain = stalePause
		}
		return outcome, nil
	}
	final, err := r.chain.IsFinal(ctx, used.receipt, confirmed)
	switch {
	case !final:
		return r.unknown("the transaction that spent the nonce is not confirmed"), err
	case !used.paid:
		return rails.Outcome{Progress: rails.Failed, Detail: fmt.Sprintf("the nonce was cancelled, or spent on another transfer, in %s", used.receipt.Transaction)}, nil
	}
	return rails.Outcome{Progress: rails.Paid, Reference: used.receipt.Transaction.Hex()}, nil
}

// lookAtHead reads the nonce and the balance at one block, since the payment itself may have emptied the account.
func (r *Intake) lookAtHead(ctx context.Context, a authorization) (rails.Outcome, error) {
	head, err := r.chain.Head(ctx)
	if err != nil {
		return rails.Outcome{}, err
	}
	short, err := r.lacksBalance(ctx, a, head.Number)
	if err != nil {
		return rails.Outcome{}, err
	}
	spent, err := r.spent(ctx, a, head.Number)
	switch {
	case err != nil:
		return rails.Outcome{}, err
	case spent:
		return r.unknown("the nonce is spent in a block that is not confirmed yet"), nil
	case short:
		return rails.Outcome{Progress: rails.Short, Detail: "the payer lacks the balance", LookAgain: r.Poll}, nil
	}
	return r.unknown("the authorization is unused, and can land until " + a.expiry().Format(time.RFC3339)), nil
}

func (r *Intake) unknown(detail string) rails.Outcome {
	return rails.Outcome{Detail: detail, LookAgain: r.Poll}
}

// findUse returns nil if the node shows no use of the nonce up to the last block.
func (r *Intake) findUse(ctx context.Context, s stored, last hexutil.Uint64) (*use, error) {
	a := s.Signed.Authorization
	last = min(last, s.SearchFrom+maxSearchSteps*searchStep-1)
	for from := s.SearchFrom; from <= last; from += searchStep {
		logs, err := r.chain.Logs(ctx, from, min(last, from+searchStep-1),
			[]common.Hash{topicUsed, topicCanceled}, []common.Hash{evm.Word(a.From)}, []common.Hash{a.Nonce})
		if err != nil {
			return nil, err
		}
		if len(logs) > 0 {
			receipt, err := r.chain.Receipt(ctx, logs[0].Transaction)
			if err != nil || receipt == nil {
				return nil, err
			}
			return r.useIn(receipt, a), nil
		}
	}
	return nil, nil
}

// useIn trusts only the receipt: after a reorg the same transaction may have done something else.
func (r *Intake) useIn(receipt *evm.Receipt, a authorization) *use {
	events := r.tokenEvents(receipt)
	for i, event := range events {
		switch payer := evm.Word(a.From); {
		case slices.Equal(event.Topics, []common.Hash{topicCanceled, payer, a.Nonce}):
			return &use{receipt: receipt}
		case slices.Equal(event.Topics, []common.Hash{topicUsed, payer, a.Nonce}) && i+1 < len(events):
			return &use{receipt, events[i+1].Is(r.Token, evm.Units(a.Value), evm.TopicTransfer, payer, evm.Word(a.To))}
		}
	}
	return nil
}

// tokenEvents returns the token's own logs. Among them an authorization's Transfer is the one right after its AuthorizationUsed.
func (r *Intake) tokenEvents(receipt *evm.Receipt) []evm.Log {
	if receipt.Reverted() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(receipt.Logs), func(log evm.Log) bool { return log.Emitter != r.Token || len(log.Topics) == 0 })
}
