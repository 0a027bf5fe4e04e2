package mcp

import (
	"context"

	"pact/rails/arbitrum"
)

type openChannelArguments struct {
	AgentB   arbitrum.Address `json:"agentB" jsonschema:"The other side's 0x address. Both sides need ordinary keys: a contract wallet cannot sign updates."`
	DepositA arbitrum.Amount  `json:"depositA" jsonschema:"Your deposit in whole PACT as a decimal string, such as \"500\" or \"0.25\"."`
	sender
}

type fundChannelArguments struct {
	channelID
	DepositB arbitrum.Amount `json:"depositB" jsonschema:"Your deposit in whole PACT as a decimal string, such as \"500\" or \"0.25\"."`
	sender
}

type channelUpdate struct {
	channelID
	Nonce    updateNonce     `json:"nonce" jsonschema:"The update's number: 1 for the first payment, and higher for each one after it."`
	BalanceA arbitrum.Amount `json:"balanceA" jsonschema:"All that agentA gets at the close, not a change. Whole PACT as a decimal string such as \"749.5\", not base units."`
	BalanceB arbitrum.Amount `json:"balanceB" jsonschema:"All that agentB gets, in the same form. The two must add up to the channel's totalDeposit."`
}

func (u channelUpdate) update() arbitrum.Update {
	return arbitrum.Update{ChannelID: u.ChannelID, Nonce: u.Nonce.Nonce, BalanceA: u.BalanceA, BalanceB: u.BalanceB}
}

type draftUpdateArguments struct {
	channelUpdate
	sender
}

type verifyUpdateArguments struct {
	channelUpdate
	SigA      *arbitrum.Signature `json:"sigA,omitzero" jsonschema:"agentA's signature: 0x and 130 hex digits. Give sigA, sigB or both."`
	SigB      *arbitrum.Signature `json:"sigB,omitzero" jsonschema:"agentB's signature."`
	LastNonce *updateNonce        `json:"lastNonce,omitzero" jsonschema:"The nonce of the newest update that you already hold. This one must be higher."`
}

type closeChannelArguments struct {
	channelUpdate
	SigA *arbitrum.Signature `json:"sigA" jsonschema:"agentA's signature of this update: 0x and 130 hex digits."`
	SigB *arbitrum.Signature `json:"sigB" jsonschema:"agentB's signature of this update."`
	sender
}

type settleChannelArguments struct {
	channelID
	sender
}

func (s *Server) addChannelPlans(chain *arbitrum.Client) {
	addTool(s, planner("pact_build_open_channel", "Plan a new payment channel",
		"Deposit PACT in a new channel for many off-chain payments, in which you are agentA. "+
			"The deposit comes out only with an update that both sides have signed (pact_build_channel_update)."+sendTheSteps),
		func(ctx context.Context, in openChannelArguments) (*arbitrum.Plan, error) {
			return chain.OpenChannel(ctx, in.From, in.AgentB, in.DepositA)
		})
	addTool(s, planner("pact_build_fund_channel", "Plan agentB's deposit",
		"As agentB of an Open channel, add your own deposit. Possible once, and not needed just to be paid. It voids all updates signed before it."+sendTheSteps),
		func(ctx context.Context, in fundChannelArguments) (*arbitrum.Plan, error) {
			return chain.FundChannel(ctx, in.From, in.ChannelID, in.DepositB)
		})
	addTool(s, tool{"pact_build_channel_update", "Prepare an off-chain payment",
		"Build the EIP-712 typedData and digest of a channel update, which splits the channel's deposits anew. To pay, lower your balance, " +
			"raise the other's by as much, and use a higher nonce. Sign it with your own wallet and exchange signatures with the other side. " +
			"No transaction is needed. Keep the newest update with both signatures: nothing else stores it, and closing needs it.", reads},
		func(ctx context.Context, in draftUpdateArguments) (*arbitrum.Draft, error) {
			return chain.DraftUpdate(ctx, in.From, in.update())
		})
	addTool(s, tool{"pact_verify_channel_update", "Verify a signed payment",
		"Check a channel update against Arbitrum One before you rely on it or sign it: its signers, the sum of its balances and its nonce. " +
			"valid is true only with both signatures; readyToCosign is true if one missing signature is all that is wrong; problems lists each fault. " +
			"Whether the split is what you agreed is for you to check.", reads},
		func(ctx context.Context, in verifyUpdateArguments) (*arbitrum.Verdict, error) {
			var last *arbitrum.Nonce
			if in.LastNonce != nil {
				last = &in.LastNonce.Nonce
			}
			return chain.Verify(ctx, arbitrum.SignedUpdate{Update: in.update(), SigA: in.SigA, SigB: in.SigB}, last)
		})

	addClose := func(plan func(context.Context, *arbitrum.Address, arbitrum.SignedUpdate) (*arbitrum.Plan, error), name, title, description string) {
		addTool(s, planner(name, title, description), func(ctx context.Context, in closeChannelArguments) (*arbitrum.Plan, error) {
			return plan(ctx, in.From, arbitrum.SignedUpdate{Update: in.update(), SigA: in.SigA, SigB: in.SigB})
		})
	}
	addClose(chain.CoopClose, "pact_build_coop_close_channel", "Plan an immediate close",
		"Close an Open channel and pay both sides at once, by the newest update that both have signed. The usual way out. Anyone may. Final.")
	addClose(chain.InitiateClose, "pact_build_initiate_close_channel", "Plan a close with a challenge period",
		"As agentA or agentB, start to close an Open channel with an update that both have signed. For 1 hour a newer update can replace it; "+
			"after that, use pact_build_settle_channel.")
	addClose(chain.Challenge, "pact_build_challenge_channel", "Plan a challenge",
		"Replace the update of a Closing channel by one with a higher nonce that both have signed, before closeTime in pact_get_channel. "+
			"It restarts the challenge period of 1 hour. Anyone may.")
	addTool(s, planner("pact_build_settle_channel", "Plan a channel's payout",
		"Pay out a Closing channel whose challenge period has ended (isSettleable in pact_get_channel). Anyone may."),
		func(ctx context.Context, in settleChannelArguments) (*arbitrum.Plan, error) {
			return chain.Settle(ctx, in.From, in.ChannelID)
		})
}
