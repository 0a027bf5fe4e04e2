package sender

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
)

// A node that lags answers a search of blocks that it lacks with nothing. So this many
// of the newest are asked for one by one and by their hashes, where it must fail instead.
const recentBlocks = 256

var tempoFeeManager = common.HexToAddress("0xfeec000000000000000000000000000000000000")

// PaymentNamer is the part of an intake that says as which payment a transfer into escrow is claimed.
type PaymentNamer interface {
	// PaymentOf returns "" for a transfer that no pact could take.
	PaymentOf(receipt *evm.Receipt, transfer evm.Log) wire.PaymentID
}

// Movements returns the escrow's transfers, but for its fees, in the blocks from and to. The transfers of one payment are one.
func (s *Sender) Movements(ctx context.Context, from, to, confirmed uint64, namer PaymentNamer) (movements []rails.Movement, _ error) {
	escrow := []common.Hash{evm.Word(s.escrow.Account)}
	logs, err := s.transfersOf(ctx, hexutil.Uint64(from), hexutil.Uint64(to), hexutil.Uint64(confirmed), nil, escrow)
	if err != nil {
		return nil, err
	}
	arrivals, err := gather(logs, func(log evm.Log) (rails.Movement, error) {
		m := movementOf(log, false)
		receipt, err := s.knownReceipt(ctx, log)
		if err == nil {
			m.Payment = namer.PaymentOf(receipt, log)
		}
		return m, err
	})
	if err != nil {
		return nil, err
	}
	firstOf := map[string]int{}
	for _, m := range arrivals {
		name := m.Reference + string(m.Payment)
		if i, seen := firstOf[name]; seen && m.Payment != "" {
			movements[i].Amount = min(movements[i].Amount+m.Amount, money.Max)
			continue
		}
		firstOf[name], movements = len(movements), append(movements, m)
	}
	departures, err := s.departures(ctx, hexutil.Uint64(from), hexutil.Uint64(to), hexutil.Uint64(confirmed))
	return append(movements, departures...), err
}

func (s *Sender) departures(ctx context.Context, from, to, confirmed hexutil.Uint64) ([]rails.Movement, error) {
	logs, err := s.transfersOf(ctx, from, to, confirmed, []common.Hash{evm.Word(s.escrow.Account)}, nil)
	if err != nil {
		return nil, err
	}
	return gather(logs, func(log evm.Log) (rails.Movement, error) {
		m := movementOf(log, true)
		receipt, err := s.knownReceipt(ctx, log)
		if err != nil {
			return m, err
		}
		type call struct{ Input, Data *hexutil.Bytes } // nodes use either name, and make the other null
		var sent *struct {
			call
			Calls []call // on Tempo
		}
		if err := s.Chain.Ask(ctx, &sent, "eth_getTransactionByHash", log.Transaction); err != nil || sent == nil {
			return m, cmp.Or(err, errNotYet)
		}
		if len(sent.Calls) == 1 {
			sent.call = sent.Calls[0]
		}
		tag, _ := TagOfCall(*cmp.Or(sent.Input, sent.Data, &hexutil.Bytes{}))
		m.Pact, m.Settlement, m.Diverted = tag.Pact, tag.Settlement, wasDiverted(receipt)
		return m, nil
	})
}

func movementOf(log evm.Log, outgoing bool) rails.Movement {
	id, other := wire.Sum(fmt.Appendf(nil, "%s %d", log.Transaction, log.Index)), log.Topics[1]
	if outgoing {
		other = log.Topics[2]
	}
	return rails.Movement{
		ID: hex.EncodeToString(id[:8]), Outgoing: outgoing, Amount: capped(common.BytesToHash(log.Data).Big()),
		Address: evm.Spell(common.BytesToAddress(other[:])), Reference: log.Transaction.Hex(), Block: uint64(log.Block),
	}
}

func (s *Sender) knownReceipt(ctx context.Context, log evm.Log) (*evm.Receipt, error) {
	receipt, err := s.Chain.Receipt(ctx, log.Transaction)
	if err == nil && receipt == nil {
		err = errNotYet
	}
	return receipt, err
}

// transfersOf leaves out fees and what moves nothing.
func (s *Sender) transfersOf(ctx context.Context, from, to, confirmed hexutil.Uint64, senders, recipients []common.Hash) (logs []evm.Log, err error) {
	topics := [][]common.Hash{{evm.TopicTransfer}, senders, recipients}
	recent := max(from, confirmed-min(confirmed, recentBlocks))
	if from < recent {
		if logs, err = s.Chain.Logs(ctx, from, min(to, recent-1), topics...); err != nil {
			return nil, err
		}
	}
	var numbers []hexutil.Uint64
	for number := recent; number <= to; number++ {
		numbers = append(numbers, number)
	}
	blocks, err := gather(numbers, func(number hexutil.Uint64) (logs []evm.Log, _ error) {
		block, err := s.Chain.BlockAt(ctx, number)
		if err == nil {
			err = s.Chain.Ask(ctx, &logs, "eth_getLogs", map[string]any{"blockHash": block.Hash, "address": s.Chain.Token, "topics": topics})
		}
		return logs, err
	})
	return slices.DeleteFunc(append(logs, slices.Concat(blocks...)...), func(log evm.Log) bool {
		return len(log.Topics) != len(topics) || log.Topics[1] == log.Topics[2] || common.BytesToHash(log.Data) == common.Hash{} ||
			s.dialect.feesInToken() && slices.Contains(log.Topics, evm.Word(tempoFeeManager))
	}), err
}

// gather is inParallel for requests that must all succeed.
func gather[T, R any](items []T, ask func(T) (R, error)) ([]R, error) {
	results, failures := make([]R, len(items)), make([]error, len(items))
	inParallel(items, func(i int, item T) { results[i], failures[i] = ask(item) })
	return results, cmp.Or(failures...)
}

// BlockBefore returns the last block that is older than a time, or else the first.
func (s *Sender) BlockBefore(ctx context.Context, at wire.Millis, confirmed uint64) (uint64, error) {
	// From the newest backwards, since a node may have dropped old blocks.
	before, after := uint64(0), confirmed+1
	for stride := uint64(1); after > before+1; {
		number := after - min(stride, (after-before)/2)
		block, err := s.Chain.BlockAt(ctx, hexutil.Uint64(number))
		switch {
		case err != nil:
			return 0, err
		case timeOf(block) < at:
			before = number
		default:
			after, stride = number, min(2*stride, after)
		}
	}
	return before, nil
}

func timeOf(block evm.Block) wire.Millis { return wire.Millis(block.Time) * 1000 }
