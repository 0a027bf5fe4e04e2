package httpd

import (
	"cmp"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/evm/sender"
)

// RailSettings are those of one live rail. A zero member leaves the preset's value.
type RailSettings struct {
	Key           EscrowKey     `env:"SK"`
	RPCURL        string        `env:"RPC_URL"`
	Network       string        `env:"NETWORK"`
	ChainID       uint64        `env:"CHAIN_ID"`
	Token         wire.Address  `env:"TOKEN"`
	Confirmations uint64        `env:"CONFIRMATIONS"`
	Poll          time.Duration `env:"POLL"`
	// These are in the token's units. They are pointers, since 0 is a choice.
	FeeBudget   *money.Amount `env:"FEE_BUDGET"`
	MinReserve  *money.Amount `env:"MIN_RESERVE"`
	MaxGasPrice uint64        `env:"MAX_GAS_PRICE"`
}

// EscrowKey is the key of the account that holds a rail's money.
type EscrowKey struct{ *ecdsa.PrivateKey }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *EscrowKey) UnmarshalText(text []byte) (err error) {
	if k.PrivateKey, err = crypto.HexToECDSA(strings.TrimPrefix(string(text), "0x")); err != nil {
		return errors.New("must be a secp256k1 private key in 64 hex digits")
	}
	return nil
}

// LiveRails lists the rails that move real money.
var LiveRails = []wire.Rail{wire.X402, wire.MPP}

// Rail returns the settings of one of LiveRails.
func (s *Settings) Rail(rail wire.Rail) *RailSettings {
	if rail == wire.X402 {
		return &s.X402
	}
	return &s.MPP
}

// RailSetting returns the full name of a rail's setting, such as PACT_X402_SK.
func RailSetting(rail wire.Rail, suffix string) string {
	return "PACT_" + strings.ToUpper(string(rail)) + "_" + suffix
}

// Escrow returns a rail's preset with the overrides laid over it, and the account of its key.
func (s *Settings) Escrow(rail wire.Rail) (escrow evm.Escrow, _ error) {
	own := s.Rail(rail)
	var names []string
	for _, preset := range evm.Networks {
		if preset.Rail != rail {
			continue
		}
		if names = append(names, preset.Name); preset.Name == cmp.Or(own.Network, names[0]) {
			escrow.Network = preset
		}
	}
	switch {
	case escrow.Name == "":
		return escrow, fmt.Errorf("%s must be %s", RailSetting(rail, "NETWORK"), strings.Join(names, " or "))
	case own.Key.PrivateKey == nil:
		return escrow, fmt.Errorf("%s is not set; for a new rail run `pact setup --data %s --rail %s`, and otherwise put its old value in pact.env or the environment", RailSetting(rail, "SK"), s.DataDir, rail)
	case own.Confirmations > maxConfirmations:
		return escrow, fmt.Errorf("%s must be from 1 to %d", RailSetting(rail, "CONFIRMATIONS"), maxConfirmations)
	case own.Poll != 0 && (own.Poll < time.Millisecond || own.Poll > maxPoll):
		return escrow, fmt.Errorf("%s must be from 1ms to %s", RailSetting(rail, "POLL"), maxPoll)
	}
	if own.Token != "" {
		token, err := evm.ParseAddress(own.Token)
		if err != nil {
			return escrow, fmt.Errorf("%s %w", RailSetting(rail, "TOKEN"), err)
		}
		escrow.Token = token
	}
	if own.ChainID != 0 && own.ChainID != escrow.ChainID {
		escrow.ChainID, escrow.Explorer = own.ChainID, ""
	}
	escrow.Confirmations, escrow.Poll = cmp.Or(own.Confirmations, escrow.Confirmations), cmp.Or(own.Poll, escrow.Poll)
	escrow.Account = crypto.PubkeyToAddress(own.Key.PublicKey)
	return escrow, nil
}

// Fees returns a rail's limits on what the operator spends.
func (s *Settings) Fees(rail wire.Rail) sender.Fees {
	own, usual := s.Rail(rail), sender.DefaultFees(rail)
	return sender.Fees{
		DailyBudget: *cmp.Or(own.FeeBudget, &usual.DailyBudget), MinReserve: *cmp.Or(own.MinReserve, &usual.MinReserve),
		MaxRate: cmp.Or(own.MaxGasPrice, usual.MaxRate), EtherPrice: cmp.Or(s.EtherPrice, usual.EtherPrice),
	}
}

const (
	maxConfirmations = 1000
	maxPoll          = 10 * time.Second
)

// CheckRails names what the enabled live rails still lack. It is not part of check, since the operator's commands need none of it.
func (s *Settings) CheckRails() (faults []error) {
	live := slices.DeleteFunc(slices.Clone(s.Rails), func(rail wire.Rail) bool { return !rail.Live() })
	if len(live) == 0 {
		return nil
	}
	var escrows []evm.Escrow
	for _, rail := range live {
		escrow, err := s.Escrow(rail)
		if err != nil {
			faults = append(faults, err)
		} else if slices.ContainsFunc(escrows, func(e evm.Escrow) bool { return e.ChainID == escrow.ChainID && e.Account == escrow.Account }) {
			faults = append(faults, errors.New("PACT_X402_SK and PACT_MPP_SK must differ if both rails are on one chain"))
		}
		escrows = append(escrows, escrow)
		if s.Rail(rail).RPCURL == "" {
			faults = append(faults, fmt.Errorf("%s is not set; give the URL of a node that you trust, since its word credits payments", RailSetting(rail, "RPC_URL")))
		}
	}
	if s.FacilitatorURL != "" && !isSecure(s.FacilitatorURL) {
		faults = append(faults, errors.New("PACT_X402_FACILITATOR_URL must be an https:// URL, unless it is on loopback"))
	}
	if s.FacilitatorToken != "" && s.FacilitatorURL == "" {
		faults = append(faults, errors.New("PACT_X402_FACILITATOR_TOKEN needs PACT_X402_FACILITATOR_URL"))
	}
	if s.EvaluatorByDefault {
		faults = append(faults, errors.New("PACT_EVALUATOR is not set; a live rail needs it: claude, claude-cli, sandbox, or stub if you will rule on every dispute yourself"))
	}
	if !isSecure(cmp.Or(s.PublicURL, "http://"+s.Listen)) {
		faults = append(faults, errors.New("PACT_PUBLIC_URL must be set to this server's https:// origin: a live rail needs that, unless it is reached only on loopback"))
	}
	return faults
}

// isSecure reports whether a URL is https, or http that never leaves the machine.
func isSecure(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || parsed.Scheme == "http" && (address.IsLoopback() || parsed.Hostname() == "localhost")
}
