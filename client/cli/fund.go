package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/rails/wallet"
	"pact/rails/x402"
)

type fundCmd struct {
	PactArg
	Payer      string         `placeholder:"mppx" xor:"how,from" help:"Pay a live rail from --account. The only payer is mppx, for both rails."`
	Account    accountName    `placeholder:"NAME" xor:"signer" help:"The wallet's account that pays, or that sent --tx-hash."`
	MaxAmount  *dollars       `placeholder:"USD" help:"The most that deposit and bond may come to, such as 1.50."`
	Passphrase passphraseFlag `embed:""`
	Chain      networkFlags   `embed:""`

	TxHash      *common.Hash  `placeholder:"HASH" xor:"how" help:"Fund with a transfer that you have sent to the escrow, on x402."`
	PrintText   bool          `xor:"signer" help:"Only print the text that the sender of --tx-hash must sign."`
	Signature   hexutil.Bytes `placeholder:"HEX" xor:"signer" help:"The sender's signature of that text."`
	RailAddress wire.Address  `placeholder:"ADDRESS" xor:"from" help:"The address that you pay from, if it is not --account."`
	ProofStdin  bool          `xor:"how" help:"Read a proof of payment, as JSON, from stdin."`
}

// dollars is an amount written as a decimal number.
type dollars money.Amount

func (d *dollars) UnmarshalText(text []byte) error {
	parts := regexp.MustCompile(`^(\d{1,10})(?:\.(\d{1,6}))?$`).FindStringSubmatch(string(text))
	if parts == nil {
		return fmt.Errorf("%q must be dollars such as 1.50, with at most ten digits before the point and six after it", text)
	}
	units, err := strconv.ParseInt(parts[1]+parts[2]+strings.Repeat("0", 6-len(parts[2])), 10, 64)
	*d = dollars(units)
	return err
}

// Validate is kong's hook. A flag that would be ignored is refused, since it may be meant as a limit.
func (cmd *fundCmd) Validate() error {
	switch {
	case cmd.Payer != "" && cmd.Payer != "mppx":
		return errors.New("--payer must be mppx, which pays both live rails")
	case cmd.Payer != "" && (cmd.Account == "" || cmd.MaxAmount == nil):
		return errors.New("--payer needs --account NAME and --max-amount USD")
	case cmd.Payer == "" && cmd.MaxAmount != nil:
		return errors.New("--max-amount needs --payer mppx")
	case cmd.Payer == "" && cmd.TxHash == nil && cmd.Account != "":
		return errors.New("--account needs --payer mppx or --tx-hash")
	case cmd.TxHash == nil && (cmd.PrintText || cmd.Signature != nil):
		return errors.New("--print-text and --signature need --tx-hash")
	}
	return nil
}

func (cmd *fundCmd) Run(ctx context.Context, s *Session) error {
	if cmd.PrintText {
		c, err := s.Signer()
		if err != nil {
			return err
		}
		return s.Print(struct {
			Text     string `json:"text"`
			NextStep string `json:"nextStep"`
		}{cmd.claim(c).Text(), "Sign the text as a message (EIP-191) with the key that sent the transfer. " +
			"Then run this command with --signature HEX --rail-address SENDER in place of --print-text."})
	}
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		if cmd.Payer != "" {
			return cmd.pay(ctx, s, c)
		}
		funding, err := cmd.funding(ctx, s, c)
		if err != nil {
			return engine.Record{}, err
		}
		return c.FundWith(ctx, cmd.ID, funding)
	})
}

func (cmd *fundCmd) pay(ctx context.Context, s *Session, c *client.Client) (engine.Record, error) {
	account, _, err := s.account(cmd.Account, cmd.Passphrase)
	if err != nil {
		return engine.Record{}, err
	}
	journal, err := s.homePath("payments")
	if err != nil {
		return engine.Record{}, err
	}
	paid, err := c.Pay(ctx, cmd.ID, client.Payment{
		Payer: wallet.Payer{Account: account, Networks: cmd.Chain.Network.only, TempoRPC: cmd.Chain.TempoRPC},
		Max:   money.Amount(*cmd.MaxAmount), Journal: journal,
	})
	if err == nil && paid.Already {
		s.Notef("This party has already funded the pact, so nothing more was paid.")
	}
	return paid.Record, err
}

func (cmd *fundCmd) claim(c *client.Client) x402.TransferClaim {
	return x402.TransferClaim{Server: c.Server(), Pact: cmd.ID, Party: c.Party(), Transaction: *cmd.TxHash}
}

func (cmd *fundCmd) funding(ctx context.Context, s *Session, c *client.Client) (funding client.Funding, err error) {
	funding.RailAddress = cmd.RailAddress
	switch {
	case cmd.ProofStdin:
		var proof jsontext.Value
		if proof, err = s.readJSON(ctx, "the payment proof", ""); err == nil {
			err = proof.Compact()
		}
		funding.Proof = proof
	case cmd.Account != "":
		var account wallet.Account
		if account, _, err = s.account(cmd.Account, cmd.Passphrase); err != nil {
			return funding, err
		}
		if cmd.RailAddress != "" && !strings.EqualFold(string(cmd.RailAddress), string(account.Address())) {
			return funding, fmt.Errorf("--rail-address is not the address of --account, which is %s; give only one of them", account.Address())
		}
		funding.RailAddress = account.Address()
		funding.Proof, err = account.ProveTransfer(ctx, cmd.claim(c))
	case cmd.TxHash != nil:
		funding.Proof, err = wallet.TransferProof(cmd.claim(c), cmd.Signature)
	}
	return funding, err
}

// paymentAdvice returns the next step after an error that has to do with paying, and else "".
func paymentAdvice(err error) string {
	const again = "Run the same command again: it sends the same payment, and never pays twice."
	declined, _ := errors.AsType[*client.PaymentRefusedError](err)
	refused, _ := errors.AsType[*client.Error](err)
	switch code := refusal.CodeOf(err); {
	case errors.Is(err, client.ErrPaymentUnclear):
		return "Do not pay by other means. " + again
	case declined != nil:
		return fmt.Sprintf("Put the cause right. Until %s the same command offers this payment again; after that it signs a new one.",
			time.UnixMilli(int64(declined.Until)).UTC().Format(time.RFC3339))
	case errors.Is(err, client.ErrPaymentRefunded):
		return "`pact get` shows the refund. If the pact is still CREATED, the same command pays anew."
	case errors.Is(err, client.ErrOverMax):
		return "Nothing was paid. Read the pact with `pact outcomes`, and raise --max-amount if you agree to it."
	case errors.Is(err, client.ErrWrongDemand):
		return "Do not pay this server until its operator has explained that."
	case errors.Is(err, wallet.ErrUnknownNetwork):
		return "If you trust that chain and token, name them with --network."
	case errors.Is(err, wallet.ErrNode):
		return "Name a node of that network with --tempo-rpc or, for balances on Base, --base-rpc."
	case errors.Is(err, wallet.ErrWrongPassphrase):
		return "It comes from --passphrase-file or PACT_WALLET_PASSPHRASE_FILE, or else PACT_WALLET_PASSPHRASE, or else the prompt."
	case code == refusal.PaymentPending:
		return "Do not pay again. Run the same command later."
	case code == refusal.AddressBound:
		return "Pay from the address that `pact party` shows, or ask for another with `pact change-address`."
	case refused != nil && (refused.Requirement != nil && refused.Requirement.Rail.Live() || refused.Refusal.Detail.Field == "railAddress"):
		return "Pay with `pact fund ID --payer mppx --account NAME --max-amount USD`. " +
			"If you have sent a transfer already, do not: prove it with --tx-hash, and --account or --signature."
	}
	return ""
}
