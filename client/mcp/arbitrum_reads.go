package mcp

import (
	"context"
	"strconv"

	"pact/rails/arbitrum"
)

type protocolInfo struct {
	Protocol    string `json:"protocol"`
	Description string `json:"description"`
	Website     string `json:"website"`
	Grants      string `json:"grants"`
	Network     string `json:"network"`
	ChainID     uint64 `json:"chainId"`
	Contracts   struct {
		Token   arbitrum.Address `json:"pactToken"`
		Escrow  arbitrum.Address `json:"pactEscrowV2"`
		Channel arbitrum.Address `json:"pactPaymentChannel"`
	} `json:"contracts"`
	Stats struct {
		Escrows  string `json:"totalEscrowsCreated"`
		Channels string `json:"totalChannelsOpened"`
	} `json:"stats"`
	EscrowFeatures  []string `json:"escrowFeatures"`
	ChannelFeatures []string `json:"channelFeatures"`
}

type escrowInfo struct {
	PactID                arbitrum.ID      `json:"pactId"`
	Creator               arbitrum.Address `json:"creator"`
	Recipient             arbitrum.Address `json:"recipient"`
	Arbitrator            string           `json:"arbitrator"`
	Amount                arbitrum.Amount  `json:"amount"`
	AmountWei             string           `json:"amountWei"`
	ArbitratorFee         arbitrum.Amount  `json:"arbitratorFee"`
	Deadline              string           `json:"deadline"`
	DeadlineUnix          string           `json:"deadlineUnix"`
	DisputeWindow         string           `json:"disputeWindowSeconds"`
	ArbitrationWindow     string           `json:"arbitrationWindowSeconds"`
	Status                arbitrum.Status  `json:"status"`
	WorkSubmittedAt       string           `json:"workSubmittedAt"`
	DisputeRaisedAt       string           `json:"disputeRaisedAt"`
	WorkHash              string           `json:"workHash"`
	IsReleaseable         bool             `json:"isReleaseable"`
	IsArbitrationTimedOut bool             `json:"isArbitrationTimedOut"`
	Contract              arbitrum.Address `json:"escrowContract"`
	ExplorerURL           string           `json:"explorerUrl"`
}

type channelInfo struct {
	ChannelID    arbitrum.ID      `json:"channelId"`
	AgentA       arbitrum.Address `json:"agentA"`
	AgentB       arbitrum.Address `json:"agentB"`
	DepositA     arbitrum.Amount  `json:"depositA"`
	DepositB     arbitrum.Amount  `json:"depositB"`
	TotalDeposit arbitrum.Amount  `json:"totalDeposit"`
	Nonce        string           `json:"nonce"`
	BalanceA     arbitrum.Amount  `json:"balanceA"`
	BalanceB     arbitrum.Amount  `json:"balanceB"`
	State        arbitrum.State   `json:"state"`
	CloseTime    string           `json:"closeTime"`
	IsSettleable bool             `json:"isSettleable"`
	Contract     arbitrum.Address `json:"channelContract"`
	ExplorerURL  string           `json:"explorerUrl"`
}

type tokenBalanceArguments struct {
	Address echoedAddress `json:"address" jsonschema:"A 0x address."`
}

// echoedAddress goes back to the caller as it was spelt.
type echoedAddress struct {
	arbitrum.Address
	spelling string
}

func (a *echoedAddress) UnmarshalText(text []byte) error {
	a.spelling = string(text)
	return a.Address.UnmarshalText(text)
}

type tokenBalance struct {
	Address    string           `json:"address"`
	Balance    arbitrum.Amount  `json:"balance"`
	BalanceWei string           `json:"balanceWei"`
	Contract   arbitrum.Address `json:"tokenContract"`
}

type allowanceArguments struct {
	Owner   arbitrum.Address `json:"owner" jsonschema:"The 0x address that holds the tokens."`
	Spender arbitrum.Spender `json:"spender" jsonschema:"\"escrow\" or \"channel\", or that contract's address."`
}

type tokenAllowance struct {
	Owner        arbitrum.Address `json:"owner"`
	Spender      arbitrum.Address `json:"spender"`
	Allowance    arbitrum.Amount  `json:"allowance"`
	AllowanceWei string           `json:"allowanceWei"`
	Contract     arbitrum.Address `json:"tokenContract"`
}

func (s *Server) addArbitrumReads(chain *arbitrum.Client) {
	addTool(s, tool{"pact_get_info", "About PACT on Arbitrum",
		"Describe the PACT token, escrow and payment channel contracts on Arbitrum One: addresses, rules, " +
			"and how many escrows and channels exist. Ids run from 0 to that count less one.", reads}, atOneBlock(chain, readProtocol))
	addTool(s, tool{"pact_get_escrow", "Read an Arbitrum escrow",
		"Read an escrow on Arbitrum One: parties, amount, deadline, windows, work hash, and whether it can be released or finalized now. " +
			"status is Active, WorkSubmitted, Disputed, Complete (the recipient was paid) or Refunded.", reads}, atOneBlock(chain, readEscrow))
	addTool(s, tool{"pact_get_channel", "Read a payment channel",
		"Read a payment channel on Arbitrum One. state is Open, Closing or Closed. While it is Open, the balances are just the deposits: " +
			"the chain does not see off-chain payments. While it is Closing, a higher nonce can challenge until closeTime.", reads}, atOneBlock(chain, readChannel))
	addTool(s, tool{"pact_get_balance", "Read a PACT balance",
		"Read the PACT tokens that an address holds on Arbitrum One, in whole PACT and in base units (balanceWei, 18 decimals).", reads},
		atOneBlock(chain, readBalance))
	addTool(s, tool{"pact_get_allowance", "Read a PACT allowance",
		"Read how much PACT the escrow or channel contract may take from an owner on Arbitrum One. pact_build_approve_token changes it.", reads},
		atOneBlock(chain, readAllowance))
}

func atOneBlock[In, Out any](chain *arbitrum.Client, read func(context.Context, *arbitrum.View, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, _ error) {
		view, err := chain.View(ctx)
		if err != nil {
			return out, err
		}
		return read(ctx, view, in)
	}
}

func readProtocol(ctx context.Context, view *arbitrum.View, _ struct{}) (protocolInfo, error) {
	info := protocolInfo{
		Protocol: "PACT Protocol", Network: "Arbitrum One", ChainID: arbitrum.ChainID, Website: "https://dopeasset.com",
		Description: "Escrow and payment channels in the PACT token. The contracts' authors ended their project on 2026-07-08. " +
			"The contracts still work, since they have no owner and cannot be paused or upgraded.",
		Grants: "none: the programme has ended",
		EscrowFeatures: []string{
			"The creator locks PACT, and can reclaim it if no work is submitted by the deadline.",
			"Submitted work is paid when the creator approves, or when the dispute window ends.",
			"The creator can dispute only if the escrow names an arbitrator.",
			"If the arbitrator does not rule in time, the recipient is paid.",
		},
		ChannelFeatures: []string{
			"Each side deposits at most once. Payments are EIP-712 updates that both sign, and cost no gas.",
			"Any update with both signatures, however old, can close an Open channel at once.",
			"A participant can also close with a challenge period of 1 hour, in which a higher nonce wins.",
			"There is no exit without the other side's signature.",
		},
	}
	info.Contracts.Token, info.Contracts.Escrow, info.Contracts.Channel = arbitrum.TokenContract, arbitrum.EscrowContract, arbitrum.ChannelContract
	escrows, channels, err := view.Counts(ctx)
	info.Stats.Escrows, info.Stats.Channels = strconv.FormatUint(escrows, 10), strconv.FormatUint(channels, 10)
	return info, err
}

func readEscrow(ctx context.Context, view *arbitrum.View, in escrowID) (escrowInfo, error) {
	e, err := view.Escrow(ctx, in.PactID)
	info := escrowInfo{
		PactID: e.ID, Creator: e.Creator, Recipient: e.Recipient, Arbitrator: "none",
		Amount: e.Amount, AmountWei: e.Amount.BaseUnits(), ArbitratorFee: e.ArbitratorFee,
		Deadline: e.Deadline.Date(), DeadlineUnix: e.Deadline.String(),
		DisputeWindow: e.DisputeWindow.String(), ArbitrationWindow: e.ArbitrationWindow.String(), Status: e.Status,
		WorkSubmittedAt: dateOr(e.WorkSubmittedAt, "not submitted"), DisputeRaisedAt: dateOr(e.DisputeRaisedAt, "no dispute"), WorkHash: "none",
		IsReleaseable: e.IsReleaseable(view.Now), IsArbitrationTimedOut: e.IsArbitrationTimedOut(view.Now),
		Contract: arbitrum.EscrowContract, ExplorerURL: arbitrum.EscrowContract.ExplorerURL(),
	}
	if !e.Arbitrator.IsZero() {
		info.Arbitrator = e.Arbitrator.String()
	}
	if !e.WorkSubmittedAt.IsZero() { // the contract takes a hash of zeros as work too
		info.WorkHash = e.WorkHash.Hex()
	}
	return info, err
}

func readChannel(ctx context.Context, view *arbitrum.View, in channelID) (channelInfo, error) {
	c, err := view.Channel(ctx, in.ChannelID)
	return channelInfo{
		ChannelID: c.ID, AgentA: c.AgentA, AgentB: c.AgentB, DepositA: c.DepositA, DepositB: c.DepositB, TotalDeposit: c.TotalDeposit(),
		Nonce: c.Nonce.String(), BalanceA: c.BalanceA, BalanceB: c.BalanceB, State: c.State,
		CloseTime: dateOr(c.CloseTime, "not closing"), IsSettleable: c.IsSettleable(view.Now),
		Contract: arbitrum.ChannelContract, ExplorerURL: arbitrum.ChannelContract.ExplorerURL(),
	}, err
}

func readBalance(ctx context.Context, view *arbitrum.View, in tokenBalanceArguments) (tokenBalance, error) {
	balance, err := view.Balance(ctx, in.Address.Address)
	return tokenBalance{in.Address.spelling, balance, balance.BaseUnits(), arbitrum.TokenContract}, err
}

func readAllowance(ctx context.Context, view *arbitrum.View, in allowanceArguments) (tokenAllowance, error) {
	allowance, err := view.Allowance(ctx, in.Owner, in.Spender)
	return tokenAllowance{in.Owner, in.Spender.Address(), allowance, allowance.BaseUnits(), arbitrum.TokenContract}, err
}

func dateOr(moment arbitrum.Seconds, unset string) string {
	if moment.IsZero() {
		return unset
	}
	return moment.Date()
}
