// Package x402 takes payments by x402 V2 `exact` and by direct transfer, and makes them for a payer.
package x402

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
	"pact/rails/evm/sender"
)

// Config is what an Intake needs. It takes either a FacilitatorURL or a Relay.
type Config struct {
	Chain  *evm.Chain
	Escrow common.Address
	// PublicURL is where payers reach the server. Challenges and the proofs of direct transfers name it.
	PublicURL string
	Clock     wire.Clock

	FacilitatorURL string
	// FacilitatorAuth is the value of the Authorization header, such as "Bearer …", or empty.
	FacilitatorAuth string
	// Relay settles with the escrow's key, which pays the gas. It is the Settle of that key's sender.
	Relay func(context.Context, sender.Authorization) error
}

// Intake is the rails.Intake and the rails.DirectIntake of x402.
type Intake struct {
	evm.Escrow
	chain     *evm.Chain
	publicURL string
	clock     wire.Clock
	// One of these two is set.
	facilitator *facilitator
	relay       func(context.Context, sender.Authorization) error
	// particular holds the members of a challenge's railData that only x402 has.
	particular []byte
}

var (
	_ rails.Intake       = (*Intake)(nil)
	_ rails.DirectIntake = (*Intake)(nil)
)

// New makes no request.
func New(config Config) (*Intake, error) {
	public, ok := parseURL(config.PublicURL)
	switch {
	case !ok:
		return nil, errors.New("the public URL must start with http:// or https:// and name a host")
	case (config.FacilitatorURL == "") == (config.Relay == nil):
		return nil, errors.New("x402 settles either through a facilitator or with the escrow's key")
	}
	r := &Intake{
		Escrow: evm.Escrow{Network: config.Chain.Network, Account: config.Escrow},
		chain:  config.Chain, publicURL: strings.TrimRight(config.PublicURL, "/"), clock: config.Clock, relay: config.Relay,
	}
	// Payers demand an HTTPS origin here, and never call it.
	published := public
	if config.FacilitatorURL != "" {
		base, ok := parseURL(config.FacilitatorURL)
		if !ok {
			return nil, errors.New("the facilitator's URL must start with http:// or https:// and name a host")
		}
		r.facilitator = newFacilitator(base, config.FacilitatorAuth, r.Network)
		if base.Scheme == "https" {
			published = base
		}
	}
	r.particular = wire.MustCanonical(map[string]any{
		"version": version, "collectionGasSponsored": true, "payoutGasSponsored": false,
		"facilitator": "https://" + strings.TrimSuffix(strings.ToLower(published.Host), ":443"),
	})
	return r, nil
}

// parseURL gives no error, since that would quote the URL.
func parseURL(text string) (*url.URL, bool) {
	parsed, err := url.Parse(text)
	return parsed, err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
}

func (r *Intake) order(bill rails.Bill) Order {
	return Order{Network: r.Network, PayTo: r.Account, Amount: bill.Amount, URL: r.publicURL + "/pacts/" + bill.Pact.String() + "/fund", Body: bill.Body}
}

// Challenge implements rails.Intake.
func (r *Intake) Challenge(bill rails.Bill, why *rails.Rejection) rails.Challenge {
	// The body has the whole message. Node's clients cannot read an answer with over 16 KB of headers.
	reason := fmt.Sprintf("%.300s", strings.ToValidUTF8(cmp.Or(why.Message, string(why.Fault)), "?"))
	return rails.Challenge{
		Headers: []rails.Header{
			{Name: HeaderRequired, Value: encodeHeader(r.order(bill).challenge(reason))},
			{Name: "Cache-Control", Value: "no-store"},
		},
		Data: engine.RailData{
			Scheme: scheme, Live: true, Protocol: wire.X402, Network: r.CAIP2(), Asset: evm.Spell(r.Token), AssetSymbol: r.Symbol,
			Amount: bill.Amount, PayTo: r.EscrowAccount(), Particular: r.particular,
		},
	}
}

// Receipt implements rails.Intake.
func (r *Intake) Receipt(bill rails.Bill, receipt engine.Receipt) []rails.Header {
	paid := settlement{Success: true, Network: r.CAIP2(), Payer: bill.Payer, Transaction: receipt.Reference}
	return []rails.Header{{Name: HeaderResponse, Value: encodeHeader(paid)}}
}

// now is the server's clock in seconds, as the chain counts.
func (r *Intake) now() uint64 { return seconds(r.clock()) }

func seconds(at wire.Millis) uint64 { return uint64(at.Duration() / time.Second) }

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
