package arbitrum

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"pact/rails/evm"
)

// Client reads the contracts and plans transactions. It is safe for concurrent use.
type Client struct {
	node *evm.Node
	now  func() time.Time
}

// New makes no request. Deadlines count from the clock.
func New(rpcURL string, now func() time.Time) (*Client, error) {
	node, err := evm.NewNode(rpcURL)
	if err != nil {
		return nil, err
	}
	return &Client{node: node, now: now}, nil
}

// View is the chain at one block, so that its reads agree with one another.
type View struct {
	node  *evm.Node
	Block uint64
	Now   Seconds // the block's time
}

// View pins the newest block, once the node has shown that it serves Arbitrum One.
func (c *Client) View(ctx context.Context) (*View, error) {
	if err := c.node.CheckChain(ctx, ChainID); err != nil {
		return nil, unreadable(err)
	}
	head, err := c.node.Head(ctx)
	if err != nil {
		return nil, unreadable(err)
	}
	return &View{node: c.node, Block: uint64(head.Number), Now: secondsOf(uint64(head.Time))}, nil
}

func unreadable(err error) error { return fmt.Errorf("cannot read Arbitrum One: %w", err) }

// read calls a view that returns a known count of words.
func (v *View) read(ctx context.Context, contract Address, count int, signature string, arguments ...common.Hash) ([]common.Hash, error) {
	data, err := v.node.Call(ctx, common.Address{}, common.Address(contract), evm.SelectorOf(signature).With(arguments...), hexutil.Uint64(v.Block))
	if err != nil {
		return nil, unreadable(err)
	}
	if len(data) != count*common.HashLength {
		return nil, unreadable(fmt.Errorf("the node has no PACT contract at %s", contract))
	}
	words := make([]common.Hash, 0, count)
	for word := range slices.Chunk(data, common.HashLength) {
		words = append(words, common.Hash(word))
	}
	return words, nil
}

func (v *View) readWord(ctx context.Context, contract Address, signature string, arguments ...common.Hash) (common.Hash, error) {
	words, err := v.read(ctx, contract, 1, signature, arguments...)
	if err != nil {
		return common.Hash{}, err
	}
	return words[0], nil
}

// Balance returns the PACT that an account holds.
func (v *View) Balance(ctx context.Context, account Address) (Amount, error) {
	word, err := v.readWord(ctx, TokenContract, "balanceOf(address)", account.word())
	return amountOf(word), err
}

// Allowance returns the PACT that a contract may take from an account.
func (v *View) Allowance(ctx context.Context, owner Address, spender Spender) (Amount, error) {
	word, err := v.readWord(ctx, TokenContract, "allowance(address,address)", owner.word(), spender.Address().word())
	return amountOf(word), err
}

// Counts returns how many escrows and channels were ever made, which are also the next ids.
func (v *View) Counts(ctx context.Context) (escrows, channels uint64, _ error) {
	nextEscrow, err := v.readWord(ctx, EscrowContract, "nextPactId()")
	if err != nil {
		return 0, 0, err
	}
	nextChannel, err := v.readWord(ctx, ChannelContract, "nextChannelId()")
	return nextEscrow.Big().Uint64(), nextChannel.Big().Uint64(), err
}

// Escrow fails for an unused id, which the contract shows as an Active record of zeros.
func (v *View) Escrow(ctx context.Context, id ID) (Escrow, error) {
	w, err := v.read(ctx, EscrowContract, 12, "getPact(uint256)", id.word())
	if err != nil {
		return Escrow{}, err
	}
	if addressOf(w[0]).IsZero() {
		return Escrow{}, fmt.Errorf("there is no escrow %d", id)
	}
	status, err := oneOf(w[11], Active, WorkSubmitted, Disputed, Complete, Refunded)
	return Escrow{
		ID: id, Creator: addressOf(w[0]), Recipient: addressOf(w[1]), Arbitrator: addressOf(w[2]),
		Amount: amountOf(w[3]), ArbitratorFee: amountOf(w[4]),
		Deadline: Seconds{integerOf(w[5])}, DisputeWindow: Seconds{integerOf(w[6])}, ArbitrationWindow: Seconds{integerOf(w[7])},
		WorkSubmittedAt: Seconds{integerOf(w[8])}, DisputeRaisedAt: Seconds{integerOf(w[9])}, WorkHash: w[10], Status: status,
	}, err
}

// Channel fails for an unused id, which the contract shows as an Open record of zeros.
func (v *View) Channel(ctx context.Context, id ID) (Channel, error) {
	w, err := v.read(ctx, ChannelContract, 9, "getChannel(uint256)", id.word())
	if err != nil {
		return Channel{}, err
	}
	if addressOf(w[0]).IsZero() {
		return Channel{}, fmt.Errorf("there is no channel %d", id)
	}
	state, err := oneOf(w[8], Open, Closing, Closed)
	return Channel{
		ID: id, AgentA: addressOf(w[0]), AgentB: addressOf(w[1]), DepositA: amountOf(w[2]), DepositB: amountOf(w[3]),
		Nonce: Nonce{integerOf(w[4])}, BalanceA: amountOf(w[5]), BalanceB: amountOf(w[6]), CloseTime: Seconds{integerOf(w[7])}, State: state,
	}, err
}

// checkCanSign refuses a contract wallet, whose signature the channel cannot verify.
func (v *View) checkCanSign(ctx context.Context, agents ...Address) error {
	delegation := []byte{0xef, 0x01, 0x00} // by EIP-7702, an account that still has its key
	for _, agent := range agents {
		var code hexutil.Bytes
		if err := v.node.Ask(ctx, &code, "eth_getCode", common.Address(agent), hexutil.Uint64(v.Block)); err != nil {
			return unreadable(err)
		}
		if len(code) > 0 && !bytes.HasPrefix(code, delegation) {
			return fmt.Errorf("%s is a contract, and a channel accepts only signatures of ordinary keys: the deposit could never come out", agent)
		}
	}
	return nil
}

func addressOf(word common.Hash) Address { return Address(common.BytesToAddress(word[:])) }

// oneOf decodes an enum.
func oneOf[T ~string](word common.Hash, values ...T) (T, error) {
	index := integerOf(word)
	if !index.LtUint64(uint64(len(values))) {
		return "", unreadable(fmt.Errorf("the node gave the unknown state %s", index.Dec()))
	}
	return values[index.Uint64()], nil
}
