package evm

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// Chain reads one network through a node.
type Chain struct {
	*Node
	Network
}

// Block is the part of a header that matters here. Its hash is the node's word,
// since go-ethereum cannot recompute that of every chain.
type Block struct {
	Number  hexutil.Uint64 `json:"number"`
	Hash    common.Hash    `json:"hash"`
	Time    hexutil.Uint64 `json:"timestamp"` // in seconds
	BaseFee *hexutil.Big   `json:"baseFeePerGas"`
}

// Log is an event of a contract.
type Log struct {
	Emitter     common.Address `json:"address"`
	Topics      []common.Hash  `json:"topics"`
	Data        hexutil.Bytes  `json:"data"`
	Transaction common.Hash    `json:"transactionHash"`
	Block       hexutil.Uint64 `json:"blockNumber"`
	Index       hexutil.Uint64 `json:"logIndex"`
}

// Receipt is the result of a mined transaction.
type Receipt struct {
	Transaction common.Hash    `json:"transactionHash"`
	Status      hexutil.Uint64 `json:"status"`
	Block       hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	GasUsed     hexutil.Uint64 `json:"gasUsed"`
	GasPrice    *hexutil.Big   `json:"effectiveGasPrice"`
	L1Fee       *hexutil.Big   `json:"l1Fee"` // only on a rollup
	Logs        []Log          `json:"logs"`
}

// Reverted reports whether the transaction was mined to no effect but its fee.
func (r *Receipt) Reverted() bool { return r.Status != 1 }

// Head returns the newest block.
func (n *Node) Head(ctx context.Context) (Block, error) { return n.block(ctx, "latest") }

// BlockAt fails if the node has no block of that number.
func (n *Node) BlockAt(ctx context.Context, number hexutil.Uint64) (Block, error) {
	return n.block(ctx, number.String())
}

func (n *Node) block(ctx context.Context, tag string) (Block, error) {
	var block Block
	if err := n.Ask(ctx, &block, "eth_getBlockByNumber", tag, false); err != nil || block.Hash != (common.Hash{}) {
		return block, err
	}
	return block, fmt.Errorf("the node has no block %s", tag)
}

// Confirmed returns the newest block that is deep enough to be relied on.
func (c *Chain) Confirmed(ctx context.Context) (Block, error) {
	head, err := c.Head(ctx)
	if err != nil || c.Confirmations <= 1 {
		return head, err
	}
	return c.BlockAt(ctx, head.Number-min(head.Number, hexutil.Uint64(c.Confirmations-1)))
}

// Receipt returns nil for a transaction that the node has not seen mined.
func (n *Node) Receipt(ctx context.Context, transaction common.Hash) (receipt *Receipt, err error) {
	err = n.Ask(ctx, &receipt, "eth_getTransactionReceipt", transaction)
	return receipt, err
}

// IsFinal reports whether a receipt's block is on the chain, at or below a block from Confirmed.
// A node may also give receipts of preconfirmations, and of blocks that a reorg has dropped.
func (n *Node) IsFinal(ctx context.Context, receipt *Receipt, confirmed Block) (bool, error) {
	if receipt.Block >= confirmed.Number {
		return receipt.BlockHash == confirmed.Hash, nil
	}
	block, err := n.BlockAt(ctx, receipt.Block)
	return err == nil && block.Hash == receipt.BlockHash, err
}

// maxLogSpan is a number of blocks that hosted nodes search in one request.
const maxLogSpan = 2000

// Logs returns the token's events in the blocks from and to, both included. Each list of topics
// holds the choices for its position, and nil matches all.
func (c *Chain) Logs(ctx context.Context, from, to hexutil.Uint64, topics ...[]common.Hash) (logs []Log, _ error) {
	for ; from <= to; from += maxLogSpan {
		var page []Log
		filter := map[string]any{"address": c.Token, "topics": topics, "fromBlock": from, "toBlock": min(to, from+maxLogSpan-1)}
		if err := c.Ask(ctx, &page, "eth_getLogs", filter); err != nil {
			return nil, err
		}
		logs = append(logs, page...)
	}
	return logs, nil
}

// Call runs a contract's code at a block, and stores nothing.
func (n *Node) Call(ctx context.Context, from, to common.Address, data []byte, block hexutil.Uint64) (result hexutil.Bytes, err error) {
	err = n.Ask(ctx, &result, "eth_call", map[string]any{"from": from, "to": to, "data": hexutil.Bytes(data)}, block)
	return result, err
}

// ReadToken calls a view of the token that returns one word.
func (c *Chain) ReadToken(ctx context.Context, data []byte, block hexutil.Uint64) (*big.Int, error) {
	word, err := c.Call(ctx, common.Address{}, c.Token, data, block)
	if err == nil && len(word) != common.HashLength {
		err = fmt.Errorf("there is no token at %s on this chain", c.Token)
	}
	return new(big.Int).SetBytes(word), err
}

// Balance returns an account's units of the token at a block.
func (c *Chain) Balance(ctx context.Context, account common.Address, block hexutil.Uint64) (*big.Int, error) {
	return c.ReadToken(ctx, BalanceOf.With(Word(account)), block)
}

// Broadcast hands a signed transaction to the node.
func (n *Node) Broadcast(ctx context.Context, raw []byte) error {
	return n.Ask(ctx, nil, "eth_sendRawTransaction", hexutil.Bytes(raw))
}

// Is reports whether the log is exactly this event of that contract.
func (l Log) Is(emitter common.Address, data common.Hash, topics ...common.Hash) bool {
	return l.Emitter == emitter && slices.Equal(l.Data, data[:]) && slices.Equal(l.Topics, topics)
}
