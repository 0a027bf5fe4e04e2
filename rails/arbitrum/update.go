package arbitrum

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"pact/rails/evm"
)

var channelDomain = evm.Domain{Name: "PactPaymentChannel", Version: "1", ChainID: ChainID, Contract: common.Address(ChannelContract)}

// Update is an off-chain split of all of a channel's deposits.
type Update struct {
	ChannelID          ID
	Nonce              Nonce
	BalanceA, BalanceB Amount
}

// SignedUpdate has nil for a signature that is missing.
type SignedUpdate struct {
	Update
	SigA, SigB *Signature
}

// Digest is what both sides sign, by EIP-712.
func (u Update) Digest() common.Hash {
	return channelDomain.Digest("PaymentUpdate(uint256 channelId,uint256 nonce,uint256 balanceA,uint256 balanceB)",
		u.ChannelID.word(), u.Nonce.value.Bytes32(), u.BalanceA.word(), u.BalanceB.word())
}

func (u Update) total() Amount { return u.BalanceA.plus(u.BalanceB) }

func (u Update) validate() error {
	if u.total().IsZero() || u.total().exceeds(supply) {
		return fmt.Errorf("balanceA and balanceB add up to %s, which no channel can hold", u.total())
	}
	return nil
}

// Signature is r, s and v, kept as it was given.
type Signature [crypto.SignatureLength]byte

// UnmarshalText takes hex with 0x, or without it as the contracts' Python SDK writes it.
func (s *Signature) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(strings.TrimPrefix(string(text), "0x"))
	if err != nil || len(raw) != len(s) {
		return errors.New("must be a signature of 65 bytes: 0x and 130 hex digits")
	}
	*s = Signature(raw)
	return nil
}

// signer takes every form that the contract takes, v of 0 or 1 and a high s included:
// to refuse one would strand the money of whoever holds it.
func (s *Signature) signer(argument string, digest common.Hash) (Address, error) {
	if s == nil {
		return Address{}, fmt.Errorf("%s is missing", argument)
	}
	plain := *s
	v := &plain[crypto.RecoveryIDOffset]
	if *v < 27 {
		*v += 27
	}
	order, given := crypto.S256().Params().N, new(big.Int).SetBytes(plain[32:64])
	if mirrored := new(big.Int).Sub(order, given); mirrored.Sign() > 0 && mirrored.Cmp(given) < 0 {
		mirrored.FillBytes(plain[32:64])
		*v = 27 + 28 - *v
	}
	signer, err := evm.Signer(digest, plain[:])
	if err != nil {
		return Address{}, fmt.Errorf("%s is an invalid signature, which fits no key", argument)
	}
	return Address(signer), nil
}

func (s *Signature) check(argument string, digest common.Hash, agent Address) error {
	signer, err := s.signer(argument, digest)
	if err == nil && signer != agent {
		return fmt.Errorf("%s is not the signature of %s on this update: another key made it, or it is for other values", argument, agent)
	}
	return err
}

func (c Channel) checkSum(u Update) error {
	if u.total() != c.TotalDeposit() {
		return fmt.Errorf("balanceA and balanceB add up to %s, and channel %d holds %s", u.total(), c.ID, c.TotalDeposit())
	}
	return nil
}

func (c Channel) checkSigned(u SignedUpdate) error {
	return cmp.Or(c.checkSum(u.Update), u.SigA.check("sigA", u.Digest(), c.AgentA), u.SigB.check("sigB", u.Digest(), c.AgentB))
}

// checkUsable fails if the channel is too far gone for an update of this nonce to decide its payout.
func (c Channel) checkUsable(u Update, now Seconds) error {
	switch {
	case c.State == Closed:
		return fmt.Errorf("channel %d is Closed", c.ID)
	case c.IsSettleable(now):
		return fmt.Errorf("the challenge period ended at %s, and the chain's time is %s", c.CloseTime.Date(), now.Date())
	case c.State == Closing && !u.Nonce.exceeds(c.Nonce):
		return fmt.Errorf("nonce %s is not higher than %s, with which channel %d is closing", u.Nonce, c.Nonce, c.ID)
	}
	return nil
}

func (c Channel) warnIfClosing(review *Review) {
	if c.State == Closing {
		review.warn(fmt.Sprintf("The channel is closing: this update counts only if a challenge with it is mined before %s.", c.CloseTime.Date()))
	}
}

// TypedData is the argument of eth_signTypedData_v4.
type TypedData struct {
	Domain struct {
		Name              string  `json:"name"`
		Version           string  `json:"version"`
		ChainID           uint64  `json:"chainId"`
		VerifyingContract Address `json:"verifyingContract"`
	} `json:"domain"`
	Types struct {
		EIP712Domain  []Member `json:"EIP712Domain"`
		PaymentUpdate []Member `json:"PaymentUpdate"`
	} `json:"types"`
	PrimaryType string `json:"primaryType"`
	Message     struct {
		ChannelID string `json:"channelId"`
		Nonce     string `json:"nonce"`
		BalanceA  string `json:"balanceA"`
		BalanceB  string `json:"balanceB"`
	} `json:"message"`
}

// Member is a field of an EIP-712 struct.
type Member struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (u Update) typedData() (data TypedData) {
	data.Domain.Name, data.Domain.Version = channelDomain.Name, channelDomain.Version
	data.Domain.ChainID, data.Domain.VerifyingContract = channelDomain.ChainID, ChannelContract
	data.Types.EIP712Domain = []Member{{"name", "string"}, {"version", "string"}, {"chainId", "uint256"}, {"verifyingContract", "address"}}
	data.Types.PaymentUpdate = []Member{{"channelId", "uint256"}, {"nonce", "uint256"}, {"balanceA", "uint256"}, {"balanceB", "uint256"}}
	data.PrimaryType = "PaymentUpdate"
	data.Message.ChannelID, data.Message.Nonce = strconv.FormatUint(uint64(u.ChannelID), 10), u.Nonce.String()
	data.Message.BalanceA, data.Message.BalanceB = u.BalanceA.BaseUnits(), u.BalanceB.BaseUnits()
	return data
}

// Draft is an update for a wallet to sign.
type Draft struct {
	TypedData   TypedData   `json:"typedData"`
	Digest      common.Hash `json:"digest"`
	Description string      `json:"description"`
	Review
}

// DraftUpdate prepares an off-chain payment. Here from is the side that will sign.
func (c *Client) DraftUpdate(ctx context.Context, from *Address, u Update) (*Draft, error) {
	if err := u.validate(); err != nil {
		return nil, err
	}
	draft := &Draft{TypedData: u.typedData(), Digest: u.Digest(), Description: fmt.Sprintf(
		"Update %s of channel %d leaves agentA %s and agentB %s. Send no transaction: each side signs typedData with eth_signTypedData_v4, "+
			"or digest as a raw hash with no message prefix.", u.Nonce, u.ChannelID, u.BalanceA, u.BalanceB)}
	draft.warn(warnOldUpdate, warnNoExit, warnLateFund)
	err := c.check(ctx, &draft.Review, from, onChannel(ctx, u.ChannelID, func(view *View, channel Channel) error {
		channel.warnIfClosing(&draft.Review)
		return cmp.Or(channel.checkUsable(u, view.Now), channel.checkParticipant(*from), channel.checkSum(u))
	}))
	if err != nil {
		return nil, err
	}
	return draft, nil
}

// Verdict is what an update is worth on the chain as it stands.
type Verdict struct {
	// Valid means that the contract would take the update now.
	Valid bool `json:"valid"`
	// ReadyToCosign means that all is well, except that one signature is missing.
	ReadyToCosign bool        `json:"readyToCosign"`
	Problems      []string    `json:"problems"`
	Digest        common.Hash `json:"digest"`
	AgentA        Address     `json:"agentA"`
	AgentB        Address     `json:"agentB"`
	SignerA       Address     `json:"signerA,omitzero"`
	SignerB       Address     `json:"signerB,omitzero"`
	TotalDeposit  Amount      `json:"totalDeposit"`
	State         State       `json:"state"`
	Review
}

// Verify checks an update's signers, sum and nonce. The chain knows no nonce while a channel is Open,
// so last is that of the newest update that the caller holds, if any.
func (c *Client) Verify(ctx context.Context, u SignedUpdate, last *Nonce) (*Verdict, error) {
	if u.SigA == nil && u.SigB == nil {
		return nil, errors.New("give sigA, sigB or both")
	}
	view, err := c.View(ctx)
	if err != nil {
		return nil, err
	}
	channel, err := view.Channel(ctx, u.ChannelID)
	if err != nil {
		return nil, err
	}
	verdict := &Verdict{Digest: u.Digest(), AgentA: channel.AgentA, AgentB: channel.AgentB, TotalDeposit: channel.TotalDeposit(), State: channel.State}
	verdict.Checked = fmt.Sprintf("Checked on chain at block %d (%s).", view.Block, view.Now.Date())
	verdict.warnIfOutOfStep(view.Now, c.clock())
	// A signature that names no signer is among the problems below.
	verdict.SignerA, _ = u.SigA.signer("sigA", verdict.Digest)
	verdict.SignerB, _ = u.SigB.signer("sigB", verdict.Digest)
	problems := []error{
		channel.checkUsable(u.Update, view.Now), channel.checkSum(u.Update),
		u.SigA.check("sigA", verdict.Digest, channel.AgentA), u.SigB.check("sigB", verdict.Digest, channel.AgentB),
	}
	if last != nil && !u.Nonce.exceeds(*last) {
		problems = append(problems, fmt.Errorf("nonce %s is not higher than lastNonce %s", u.Nonce, last))
	}
	for _, problem := range problems {
		if problem != nil {
			verdict.Problems = append(verdict.Problems, problem.Error())
		}
	}
	verdict.Valid = len(verdict.Problems) == 0
	verdict.ReadyToCosign = len(verdict.Problems) == 1 && (u.SigA == nil || u.SigB == nil)
	if channel.State == Open {
		verdict.warn(warnOldUpdate)
		if channel.DepositB.IsZero() {
			verdict.warn(warnLateFund)
		}
		if last == nil {
			verdict.warn("The nonce was compared with nothing, since the chain holds none while a channel is Open. Pass lastNonce to catch a replayed update.")
		}
	}
	channel.warnIfClosing(&verdict.Review)
	return verdict, nil
}
