//go:build rails

package onchain

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/rails/evm/evmtest"
)

// object is decoded JSON.
type object = map[string]any

// checkPins holds an exchange against every value that the public client insists on.
// They are spelled out here, so that no change to the server's constants can move them.
func (f *fund) checkPins(challenge, success evmtest.Exchange, units int) {
	w := f.w
	require.Equal(w, http.StatusPaymentRequired, challenge.Status)
	p := pins{
		fund: f, challenge: challenge, success: success, amount: fmt.Sprint(units), escrow: w.escrow.Address.Hex(),
		scope: fmt.Sprintf("pact-signed-call-sha256:%x", sha256.Sum256(f.body)),
	}
	p.opaque = base64.RawURLEncoding.EncodeToString([]byte(`{"_mppx_scope":"` + p.scope + `"}`))
	payments := w.chain.Transfers(f.by.wallet.Address, w.escrow.Address)
	require.Len(w, payments, 1)
	p.transaction = payments[0].Tx.Hex()

	body := w.parse([]byte(challenge.Body))
	w.checkHas(body, object{"code": "payment_required"})
	requirement, _ := body["requirement"].(object)
	w.checkHas(requirement, object{"rail": string(w.rail), "asset": "USDC", "payTo": p.escrow, "amount": object{"amount": p.amount, "asset": "USDC"}})
	railData, _ := requirement["railData"].(object)
	w.checkHas(railData, object{"protocol": string(w.rail), "live": true, "payTo": p.escrow, "amount": p.amount})
	if w.rail == wire.X402 {
		p.checkX402(railData)
	} else {
		p.checkMPP(railData)
	}
}

type pins struct {
	*fund
	challenge, success                         evmtest.Exchange
	amount, escrow, scope, opaque, transaction string
}

func (p pins) checkX402(railData object) {
	const usdc, network = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "eip155:8453"
	w := p.w
	w.checkHas(railData, object{
		"network": network, "asset": usdc, "assetSymbol": "USDC", "version": 2.0, "scheme": "exact",
		"collectionGasSponsored": true, "payoutGasSponsored": false,
	})
	assert.Regexp(w, `^https://[^/?#@]+/?$`, railData["facilitator"])

	required := w.decode(base64.StdEncoding, p.challenge.Headers["payment-required"])
	assert.NotEmpty(w, required["error"])
	text := object{"type": "string"}
	w.checkHas(required, object{
		"x402Version": 2.0,
		"resource":    object{"url": w.url + p.path()},
		"accepts": []any{object{
			"scheme": "exact", "network": network, "amount": p.amount, "asset": usdc, "payTo": p.escrow, "maxTimeoutSeconds": 60.0,
			"extra": object{"assetTransferMethod": "eip3009", "name": "USD Coin", "version": "2"},
		}},
		"extensions": object{"mppx": object{
			"info": object{"method": "POST", "_mppx_scope": p.scope, "opaque": p.opaque},
			"schema": object{
				"type": "object", "additionalProperties": false, "required": []any{"method"},
				"properties": object{"_mppx_scope": text, "digest": text, "method": text, "nonce": text, "opaque": text},
			},
		}},
	})

	receipt := object{"amount": p.amount} // which may be left out
	maps.Copy(receipt, w.decode(base64.StdEncoding, p.success.Headers["payment-response"]))
	w.checkHas(receipt, object{"success": true, "network": network, "payer": string(p.by.address()), "transaction": p.transaction, "amount": p.amount})
}

var authParameter = regexp.MustCompile(`(\w+)="([^"]*)"`)

func (p pins) checkMPP(railData object) {
	const usdce = "0x20C000000000000000000000b9537d11c60E8b50"
	w, externalID := p.w, p.id.String()+":"+string(p.by.key.Party())
	w.checkHas(railData, object{
		"network": "eip155:4217", "asset": usdce, "assetSymbol": "USDC.e", "facilitator": nil, "method": "tempo", "intent": "charge",
		"minFundingAmount": "10000", "feeMode": "payer", "nativeGasTokenRequired": false,
	})
	assert.Regexp(w, `^[ -~]{1,128}$`, railData["realm"])

	header := p.challenge.Headers["www-authenticate"]
	require.True(w, strings.HasPrefix(header, "Payment "), header)
	parameters := object{}
	for _, match := range authParameter.FindAllStringSubmatch(header, -1) {
		parameters[match[1]] = match[2]
	}
	assert.Len(w, parameters, 8)
	assert.Regexp(w, `^[\w-]{43}$`, parameters["id"])
	w.checkHas(parameters, object{
		"realm": railData["realm"], "method": "tempo", "intent": "charge", "description": "Pact " + p.id.String() + " funding", "opaque": p.opaque,
	})
	assert.Equal(w, object{
		"amount": p.amount, "currency": usdce, "externalId": externalID, "recipient": p.escrow,
		"methodDetails": object{"chainId": 4217.0, "supportedModes": []any{"pull"}},
	}, w.decode(base64.RawURLEncoding, fmt.Sprint(parameters["request"])))
	assert.WithinRange(w, w.parseTime(parameters["expires"]), time.Now(), time.Now().Add(330*time.Second))
	assert.Equal(w, "no-store", p.challenge.Headers["cache-control"])

	receipt := w.decode(base64.RawURLEncoding, p.success.Headers["payment-receipt"])
	w.checkHas(receipt, object{"method": "tempo", "status": "success", "reference": p.transaction, "externalId": externalID})
	assert.WithinDuration(w, time.Now(), w.parseTime(receipt["timestamp"]), patience)
}

// checkHas lets got have more members than want.
func (w *world) checkHas(got, want object) {
	w.Helper()
	for name, value := range want {
		if assert.Contains(w, got, name) {
			assert.Equal(w, value, got[name], name)
		}
	}
}

func (w *world) parse(text []byte) (parsed object) {
	w.Helper()
	require.NoError(w, json.Unmarshal(text, &parsed), "%s", text)
	return parsed
}

func (w *world) decode(encoding *base64.Encoding, header string) object {
	w.Helper()
	text, err := encoding.DecodeString(header)
	require.NoError(w, err)
	return w.parse(text)
}

func (w *world) parseTime(text any) time.Time {
	parsed, err := time.Parse(time.RFC3339, fmt.Sprint(text))
	require.NoError(w, err)
	return parsed
}
