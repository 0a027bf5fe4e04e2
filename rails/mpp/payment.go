package mpp

import (
	"context"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"

	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
)

// payment is what is stored of an admitted credential.
type payment struct {
	Payer       common.Address `json:"payer"`
	Payee       common.Address `json:"payee"`
	Amount      money.Amount   `json:"amount"`
	Memo        common.Hash    `json:"memo"` // with no program named
	Hash        common.Hash    `json:"hash"`
	Raw         hexutil.Bytes  `json:"raw,omitzero"` // absent if it was on chain already
	ValidBefore uint64         `json:"validBefore,string"`
	Searched    hexutil.Uint64 `json:"searched"` // the payment is in a later block, if in any
}

// id is the same for every transaction that a payer signs for one challenge. So only one
// of them is ever admitted, and whichever of them lands can be credited to no other attempt.
func (p payment) id() wire.PaymentID { return wire.PaymentID(fmt.Sprintf("%#x:%#x", p.Payer, p.Memo)) }

// PaymentOf names a transfer into escrow as its claim does, by the log of its memo. One with no memo can pay for nothing.
func (in *Intake) PaymentOf(receipt *evm.Receipt, transfer evm.Log) wire.PaymentID {
	p := payment{Payer: common.BytesToAddress(transfer.Topics[1][:]), Payee: in.Account}
	for _, log := range receipt.Logs {
		if topics := p.topics(); log.Index == transfer.Index+1 && len(log.Topics) > len(topics) {
			if memo := log.Topics[len(topics)]; log.Is(in.Token, common.BytesToHash(transfer.Data), append(topics, memo)...) {
				p.Memo = withoutClient(memo)
				return p.id()
			}
		}
	}
	return ""
}

func (p payment) admission() *rails.Admission {
	return &rails.Admission{Payment: p.id(), Credential: wire.MustCanonical(p)}
}

// Send implements rails.Intake. It makes one request, and does not repeat it whatever comes of it.
func (in *Intake) Send(ctx context.Context, credential rails.Credential) error {
	var p payment
	if err := json.Unmarshal(credential, &p); err != nil || len(p.Raw) == 0 {
		return err
	}
	return in.chain.Broadcast(ctx, p.Raw)
}

// Look implements rails.Intake.
func (in *Intake) Look(ctx context.Context, credential rails.Credential) (rails.Outcome, error) {
	var p payment
	if err := json.Unmarshal(credential, &p); err != nil {
		return rails.Outcome{}, err
	}
	outcome, err := in.look(ctx, p)
	if outcome.Progress == rails.Paid || outcome.Progress == rails.Failed {
		in.searched.Delete(p.id())
	}
	outcome.Detail, outcome.LookAgain = fmt.Sprintf("transaction %s %s", p.Hash, outcome.Detail), in.Poll
	return outcome, err
}

func (in *Intake) look(ctx context.Context, p payment) (rails.Outcome, error) {
	confirmed, err := in.chain.Confirmed(ctx)
	if err != nil {
		return rails.Outcome{}, err
	}
	mined, err := in.chain.Receipt(ctx, p.Hash)
	if err != nil {
		return rails.Outcome{}, err
	}
	if mined != nil {
		if final, err := in.chain.IsFinal(ctx, mined, confirmed); !final {
			return rails.Outcome{Detail: "is mined, but not yet confirmed"}, err
		}
		if mined.Reverted() {
			return in.unlessPaid(ctx, p, mined.Block, rails.Outcome{Progress: rails.Failed, Detail: "was reverted"})
		}
		if log := in.find(p, mined.Logs); log != nil {
			return paidBy(log), nil
		}
	}
	// A transaction that was on chain when admitted may have no ValidBefore, so time alone does not show that the node has caught up.
	if confirmed.Number > p.Searched && uint64(confirmed.Time) >= p.ValidBefore {
		return in.unlessPaid(ctx, p, confirmed.Number, rails.Outcome{Progress: rails.Failed, Detail: "expired without paying"})
	}
	held, err := in.chain.Balance(ctx, p.Payer, confirmed.Number)
	// A block from before the admission may be from before the payer had the money.
	if err == nil && confirmed.Number >= p.Searched && held.Cmp(big.NewInt(int64(p.Amount))) < 0 {
		return in.unlessPaid(ctx, p, confirmed.Number, rails.Outcome{Progress: rails.Short, Detail: "has not paid, and its payer lacks the balance"})
	}
	return rails.Outcome{Detail: fmt.Sprintf("has not paid, and can until the block time %d", p.ValidBefore)}, err
}

// unlessPaid gives bad news only if no block up to last holds the payment. A missing receipt proves nothing, and
// nor does a search of a range of blocks: behind a load balancer, a node that lags answers both with nothing.
// Asked for one block by its hash, it must fail instead.
func (in *Intake) unlessPaid(ctx context.Context, p payment, last hexutil.Uint64, bad rails.Outcome) (rails.Outcome, error) {
	if searched, ok := in.searched.Load(p.id()); ok {
		p.Searched = max(p.Searched, searched.(hexutil.Uint64))
	}
	for number := p.Searched + 1; number <= last; number++ {
		block, err := in.chain.BlockAt(ctx, number)
		if err != nil {
			return rails.Outcome{}, err
		}
		var logs []evm.Log
		filter := map[string]any{"blockHash": block.Hash, "address": in.Token, "topics": p.topics()}
		if err := in.chain.Ask(ctx, &logs, "eth_getLogs", filter); err != nil {
			return rails.Outcome{}, err
		}
		if log := in.find(p, logs); log != nil {
			return paidBy(log), nil
		}
		if uint64(block.Time) >= p.ValidBefore {
			break
		}
		in.searched.Store(p.id(), number)
	}
	return bad, nil
}

// topics are those of the payment's log, but for the memo.
func (p payment) topics() []common.Hash {
	return []common.Hash{evm.TopicTransferWithMemo, evm.Word(p.Payer), evm.Word(p.Payee)}
}

// find returns the log that makes a payment, or nil. The plain Transfer beside it, and that of the fee, do not count.
func (in *Intake) find(p payment, logs []evm.Log) *evm.Log {
	topics := p.topics()
	for _, log := range logs {
		if len(log.Topics) <= len(topics) {
			continue
		}
		if memo := log.Topics[len(topics)]; withoutClient(memo) == p.Memo && log.Is(in.Token, evm.Units(p.Amount), append(topics, memo)...) {
			return &log
		}
	}
	return nil
}

func paidBy(log *evm.Log) rails.Outcome {
	return rails.Outcome{Progress: rails.Paid, Reference: log.Transaction.Hex(), Detail: fmt.Sprintf("is paid in block %d", uint64(log.Block))}
}
