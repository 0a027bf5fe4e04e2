package arbitrum

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"pact/rails/evm"
)

// State is where a channel stands.
type State string

// The states.
const (
	Open    State = "Open"
	Closing State = "Closing"
	Closed  State = "Closed"
)

// Channel is the contract's record. While it is Open, its balances are the deposits.
type Channel struct {
	ID                 ID
	AgentA, AgentB     Address
	DepositA, DepositB Amount
	Nonce              Nonce
	BalanceA, BalanceB Amount
	CloseTime          Seconds
	State              State
}

// TotalDeposit is what the balances of every update must add up to.
func (c Channel) TotalDeposit() Amount { return c.DepositA.plus(c.DepositB) }

// IsSettleable reports whether the challenge period is over and the balances wait to be paid.
func (c Channel) IsSettleable(now Seconds) bool { return c.State == Closing && !c.CloseTime.after(now) }

func (c Channel) checkState(needed State) error {
	if c.State != needed {
		return fmt.Errorf("channel %d is %s, and this needs it to be %s", c.ID, c.State, needed)
	}
	return nil
}

func (c Channel) checkParticipant(from Address) error {
	if from != c.AgentA && from != c.AgentB {
		return fmt.Errorf("from is %s, and the participants of channel %d are %s and %s", from, c.ID, c.AgentA, c.AgentB)
	}
	return nil
}

// OpenChannel plans an approval and the channel that uses it up.
func (c *Client) OpenChannel(ctx context.Context, from *Address, agentB Address, deposit Amount) (*Plan, error) {
	if err := agentB.checkParty("agentB"); err != nil {
		return nil, err
	}
	if from != nil && *from == agentB {
		return nil, errors.New("agentB cannot be the sender, who becomes agentA")
	}
	if deposit.IsZero() {
		return nil, errors.New("depositA must be above zero")
	}
	plan := call(ChannelContract, "open(address,uint256)", agentB.word(), deposit.word()).plan(
		"Open a payment channel to %s with a deposit of %s, which cannot be topped up. "+
			"The new channelId is topic 1 of the channel contract's log in the receipt.", agentB, deposit).afterApproval(ForChannel, deposit)
	plan.warn(warnOldUpdate, warnNoExit, warnLateFund)
	return c.checked(ctx, plan, from, func(view *View) error {
		if err := view.checkCanSign(ctx, *from, agentB); err != nil {
			return err
		}
		return view.checkDeposit(ctx, plan, *from, ForChannel, deposit)
	})
}

// onChannel is check for a result that concerns one channel.
func onChannel(ctx context.Context, id ID, test func(*View, Channel) error) func(*View) error {
	return func(view *View) error {
		channel, err := view.Channel(ctx, id)
		if err != nil {
			return err
		}
		return test(view, channel)
	}
}

// FundChannel plans an approval and agentB's one deposit.
func (c *Client) FundChannel(ctx context.Context, from *Address, id ID, deposit Amount) (*Plan, error) {
	if deposit.IsZero() {
		return nil, errors.New("depositB must be above zero")
	}
	plan := call(ChannelContract, "fund(uint256,uint256)", id.word(), deposit.word()).plan(
		"As agentB, deposit %s in channel %d. This can be done once.", deposit, id).afterApproval(ForChannel, deposit)
	plan.warn(warnOldUpdate, warnNoExit, warnLateFund)
	return c.checked(ctx, plan, from, onChannel(ctx, id, func(view *View, channel Channel) error {
		if err := cmp.Or(channel.checkState(Open), checkRole(*from, "channel's agentB", channel.AgentB)); err != nil {
			return err
		}
		if !channel.DepositB.IsZero() {
			return fmt.Errorf("channel %d is already funded with %s, and agentB can fund only once", id, channel.DepositB)
		}
		if err := view.checkCanSign(ctx, channel.AgentA, channel.AgentB); err != nil {
			return err
		}
		return view.checkDeposit(ctx, plan, *from, ForChannel, deposit)
	}))
}

// CoopClose plans the payout of a signed update in one transaction.
func (c *Client) CoopClose(ctx context.Context, from *Address, update SignedUpdate) (*Plan, error) {
	plan, err := update.plan("coopClose", "Close channel %d at once and pay out %s. Anyone may send this, and it is final.")
	if err != nil {
		return nil, err
	}
	plan.warn(warnOldUpdate, "The contract does not compare nonces here, so make sure that this update is the latest.")
	return c.checked(ctx, plan, from, onChannel(ctx, update.ChannelID, func(_ *View, channel Channel) error {
		return cmp.Or(channel.checkState(Open), channel.checkSigned(update))
	}))
}

// InitiateClose plans the start of the challenge period.
func (c *Client) InitiateClose(ctx context.Context, from *Address, update SignedUpdate) (*Plan, error) {
	plan, err := update.plan("initiateClose", "As a participant, start to close channel %d with %s. Settle it after the challenge period of 1 hour.")
	if err != nil {
		return nil, err
	}
	plan.warn(warnOldUpdate)
	return c.checked(ctx, plan, from, onChannel(ctx, update.ChannelID, func(_ *View, channel Channel) error {
		return cmp.Or(channel.checkState(Open), channel.checkParticipant(*from), channel.checkSigned(update))
	}))
}

// Challenge plans the replacement of a closing channel's update by a newer one.
func (c *Client) Challenge(ctx context.Context, from *Address, update SignedUpdate) (*Plan, error) {
	if !update.Nonce.exceeds(Nonce{}) {
		return nil, errors.New("a challenge needs a higher nonce than the closing update's, so nonce 0 can never win")
	}
	plan, err := update.plan("challenge", "Replace the update that channel %d is closing with by %s. "+
		"Anyone may send this before the channel's closeTime, and it restarts the challenge period of 1 hour.")
	if err != nil {
		return nil, err
	}
	return c.checked(ctx, plan, from, onChannel(ctx, update.ChannelID, func(view *View, channel Channel) error {
		return cmp.Or(channel.checkState(Closing), channel.checkUsable(update.Update, view.Now), channel.checkSigned(update),
			plan.checkMinedBy("challenge period", channel.CloseTime.secondBefore(), view.Now))
	}))
}

// Settle plans the payout after the challenge period.
func (c *Client) Settle(ctx context.Context, from *Address, id ID) (*Plan, error) {
	plan := call(ChannelContract, "settle(uint256)", id.word()).plan(
		"Pay out the balances that channel %d is closing with, once its challenge period has ended. Anyone may send this.", id)
	return c.checked(ctx, plan, from, onChannel(ctx, id, func(view *View, channel Channel) error {
		if channel.State == Closing && !channel.IsSettleable(view.Now) {
			return fmt.Errorf("the challenge period runs until %s, and the chain's time is %s", channel.CloseTime.Date(), view.Now.Date())
		}
		return channel.checkState(Closing)
	}))
}

// plan calls one of the functions that take an update. The format gets the channel's id and the update in words.
func (u SignedUpdate) plan(function, format string) (*Plan, error) {
	signerA, errA := u.SigA.signer("sigA", u.Digest())
	signerB, errB := u.SigB.signer("sigB", u.Digest())
	if err := cmp.Or(u.validate(), errA, errB); err != nil {
		return nil, err
	}
	if signerA == signerB {
		return nil, errors.New("sigA and sigB are from the same key, and a channel needs one from each side")
	}
	// The nonce comes after the balances here, and before them in what is signed.
	const headWords, signatureWords = 6, 4
	words := []common.Hash{
		u.ChannelID.word(), u.BalanceA.word(), u.BalanceB.word(), u.Nonce.value.Bytes32(),
		evm.Number(headWords * common.HashLength), evm.Number((headWords + signatureWords) * common.HashLength),
	}
	for _, signature := range []*Signature{u.SigA, u.SigB} {
		words = append(words, evm.Number(crypto.SignatureLength), common.Hash(signature[:32]), common.Hash(signature[32:64]), common.Hash{signature[64]})
	}
	split := fmt.Sprintf("update %s: %s to agentA, signed as %s, and %s to agentB, signed as %s", u.Nonce, u.BalanceA, signerA, u.BalanceB, signerB)
	return call(ChannelContract, function+"(uint256,uint256,uint256,uint256,bytes,bytes)", words...).plan(format, u.ChannelID, split), nil
}
