package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"pact/client"
	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/wallet"
)

type walletCommands struct {
	Wallet struct {
		Accounts accountCommands `embed:""`
		Mppx     accountCommands `cmd:"" help:"The same commands, as the public CLI spells them." example:"pact wallet mppx create --account main"`
	} `cmd:"" help:"Keep the accounts that pay on live rails." example:"pact wallet create --account main"`
}

type accountCommands struct {
	Create walletCreateCmd `cmd:"" help:"Make an account, with its key encrypted." example:"pact wallet create --account main --passphrase-file ./passphrase"`
	View   walletViewCmd   `cmd:"" help:"Print an account's address, and its balances if asked." example:"pact wallet view --account main --balances"`
	List   walletListCmd   `cmd:"" help:"Print every account." example:"pact wallet list"`
}

// accountName is safe as a file's name on every system.
type accountName string

func (n *accountName) UnmarshalText(text []byte) error {
	*n = accountName(text)
	if len(text) == 0 || len(text) > 64 || text[0] == '-' || strings.Trim(string(text), "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") != "" {
		return fmt.Errorf("%q must be 1 to 64 letters, digits, hyphens or underscores, and not start with a hyphen", text)
	}
	return nil
}

const (
	walletFolder  = "wallets"
	keyFileSuffix = ".json"
)

type accountSummary struct {
	Account  accountName  `json:"account"`
	Address  wire.Address `json:"address"`
	File     string       `json:"file"`
	Balances []balance    `json:"balances,omitzero"`
}

type balance struct {
	Network string       `json:"network"`
	Token   wire.Address `json:"token"`
	Amount  string       `json:"amount"` // in units, which can be more than a pact holds
}

// account reads a key file, and leaves it locked until it has something to sign.
func (s *Session) account(name accountName, from passphraseFlag) (wallet.Account, accountSummary, error) {
	path, err := s.homePath(walletFolder, string(name)+keyFileSuffix)
	if err != nil {
		return wallet.Account{}, accountSummary{}, err
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no account at %s; see `pact wallet list`, or make it with `pact wallet create --account %s`", path, name)
	}
	if err != nil {
		return wallet.Account{}, accountSummary{}, err
	}
	account, err := wallet.ReadKeyFile(content, func(ctx context.Context) (string, error) { return from.passphrase(ctx, s, false) })
	if err != nil {
		err = fmt.Errorf("cannot use %s: %w; restore it from a backup", path, err)
	}
	return account, accountSummary{Account: name, Address: account.Address(), File: path}, err
}

type walletCreateCmd struct {
	Account    accountName    `required:"" placeholder:"NAME" help:"A name for the account."`
	Passphrase passphraseFlag `embed:""`
}

func (cmd *walletCreateCmd) Run(ctx context.Context, s *Session) error {
	path, err := s.homePath(walletFolder, string(cmd.Account)+keyFileSuffix)
	if err != nil {
		return err
	}
	secret, err := cmd.Passphrase.passphrase(ctx, s, true)
	if err != nil {
		return err
	}
	content, err := wallet.NewKeyFile(secret)
	if err != nil {
		return err
	}
	switch err := client.SaveSecret(path, content); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("an account already exists at %s, and is never replaced; choose another name", path)
	case err != nil:
		return err
	}
	_, summary, err := s.account(cmd.Account, cmd.Passphrase)
	if err != nil {
		return err
	}
	s.Notef("Back up the file and its passphrase. Without both, no one can reach the money at this address.")
	return s.Print(summary)
}

// networkFlags are those of the commands that deal with a chain.
type networkFlags struct {
	Network  networkArg `placeholder:"NETWORK" env:"PACT_WALLET_NETWORK" help:"The only network to use: base, base-sepolia, tempo, tempo-moderato, mpp,CHAIN,TOKEN or x402,CHAIN,TOKEN,NAME,VERSION."`
	TempoRPC string     `name:"tempo-rpc" placeholder:"URL" env:"PACT_WALLET_TEMPO_RPC" help:"A node of Tempo. Default: the public one."`
}

// networkArg holds the network that was named, if one was.
type networkArg struct{ only []evm.Network }

func (n *networkArg) UnmarshalText(text []byte) error {
	network, err := wallet.ParseNetwork(string(text))
	n.only = []evm.Network{network}
	return err
}

type walletViewCmd struct {
	Account  accountName  `required:"" placeholder:"NAME" help:"The account."`
	Balances bool         `help:"Read the balances, from public nodes where none is given."`
	Chain    networkFlags `embed:""`
	BaseRPC  string       `name:"base-rpc" placeholder:"URL" env:"PACT_WALLET_BASE_RPC" help:"A node of Base. Default: the public one."`
}

func (cmd *walletViewCmd) Run(ctx context.Context, s *Session) error {
	account, summary, err := s.account(cmd.Account, passphraseFlag{})
	if err != nil {
		return err
	}
	networks := cmd.Chain.Network.only
	if networks == nil {
		networks = []evm.Network{evm.Base, evm.Tempo}
	}
	var failures error
	for _, network := range networks {
		rpcURL := map[wire.Rail]string{wire.X402: cmd.BaseRPC, wire.MPP: cmd.Chain.TempoRPC}[network.Rail]
		if rpcURL == "" && !cmd.Balances {
			continue
		}
		units, err := account.Balance(ctx, network, rpcURL)
		if failures = errors.Join(failures, err); err == nil {
			summary.Balances = append(summary.Balances, balance{network.Name, evm.Spell(network.Token), units.String()})
		}
	}
	return errors.Join(s.Print(summary), failures)
}

type walletListCmd struct{}

func (walletListCmd) Run(s *Session) error {
	dir, err := s.homePath(walletFolder)
	if err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var accounts []accountSummary
	var failures error
	for _, file := range files {
		var name accountName
		if stem, ok := strings.CutSuffix(file.Name(), keyFileSuffix); !ok || name.UnmarshalText([]byte(stem)) != nil {
			continue
		}
		_, summary, err := s.account(name, passphraseFlag{})
		if failures = errors.Join(failures, err); err == nil {
			accounts = append(accounts, summary)
		}
	}
	return errors.Join(s.Print(accounts), failures)
}
