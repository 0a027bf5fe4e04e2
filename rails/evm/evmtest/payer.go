package evmtest

import (
	"strconv"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Library is a real client of a payment protocol.
type Library string

const (
	MppxTempo Library = "mppx-tempo" // mppx, paying MPP
	MppxX402  Library = "mppx-x402"  // mppx, paying x402 with a route-bound nonce
	X402Fetch Library = "x402-fetch" // @x402/fetch, which binds no route
)

// Order is a POST to pay for.
type Order struct {
	Library   Library
	Chain     *Chain
	From      Account
	PayTo     common.Address // the only payee that MppxTempo accepts
	MaxAmount uint64         // the most that MppxX402 pays
	URL       string
	Body      []byte
	SignOnly  bool          // make the credential, and do not send it
	ClockSkew time.Duration // how far the payer's clock is ahead
}

// Exchange is one request that a library made. Headers' names are in lower case.
type Exchange struct {
	Credential map[string]string `json:"credential"` // the payment header, if one was sent
	Status     int               `json:"status"`     // 0 if SignOnly held the request back
	Headers    map[string]string `json:"headers"`
	Body       string            `json:"body"`
}

// Payer runs the libraries. It takes seconds to start and serves many orders at once, so share it.
type Payer struct{ url string }

// StartPayer runs a payer until the test ends. env adds to its environment,
// such as NODE_EXTRA_CA_CERTS=FILE to trust a certificate.
func StartPayer(t testing.TB, env ...string) *Payer {
	t.Helper()
	return &Payer{url: startScript(t, "payer.mjs", env...)}
}

// Pay returns the probe and, if that was a 402, the paid request. An error is the library's own.
func (p *Payer) Pay(order Order) ([]Exchange, error) {
	return post[[]Exchange](p.url+"/pay", map[string]any{
		"library":     order.Library,
		"rpcUrl":      order.Chain.URL,
		"key":         "0x" + order.From.HexKey(),
		"payTo":       order.PayTo.Hex(),
		"maxAmount":   strconv.FormatUint(order.MaxAmount, 10),
		"url":         order.URL,
		"body":        string(order.Body),
		"signOnly":    order.SignOnly,
		"clockSkewMs": order.ClockSkew.Milliseconds(),
	})
}
