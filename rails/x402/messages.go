package x402

import (
	"crypto/sha256"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
)

const (
	version = 2
	scheme  = "exact"
	// lifetime is how many seconds a payer is asked to make its authorization last.
	lifetime = 60
)

// paymentRequired is a challenge.
type paymentRequired struct {
	Version    int        `json:"x402Version"`
	Error      string     `json:"error"`
	Resource   resource   `json:"resource"`
	Accepts    []price    `json:"accepts"`
	Extensions extensions `json:"extensions"`
}

// paymentPayload is a payer's answer to a challenge.
type paymentPayload struct {
	Version    int                 `json:"x402Version"`
	Accepted   price               `json:"accepted"`
	Resource   resource            `json:"resource,omitzero"`
	Extensions extensions          `json:"extensions,omitzero"`
	Payload    signedAuthorization `json:"payload"`
}

// settlement is a facilitator's answer, and the receipt of a paid fund.
type settlement struct {
	Success     bool         `json:"success"`
	Network     string       `json:"network"`
	Payer       wire.Address `json:"payer"`
	Transaction string       `json:"transaction"`
	Amount      money.Amount `json:"amount,omitzero"`
	ErrorReason string       `json:"errorReason,omitzero"`
}

type price struct {
	Scheme            string       `json:"scheme"`
	Network           string       `json:"network"`
	Amount            money.Amount `json:"amount"`
	Asset             wire.Address `json:"asset"`
	PayTo             wire.Address `json:"payTo"`
	MaxTimeoutSeconds int          `json:"maxTimeoutSeconds"`
	Extra             tokenDomain  `json:"extra"`
}

type tokenDomain struct {
	TransferMethod string `json:"assetTransferMethod"`
	Name           string `json:"name"`
	Version        string `json:"version"`
}

type resource struct {
	URL string `json:"url"`
}

type extensions struct {
	Binding struct {
		Route  route          `json:"info"`
		Schema jsontext.Value `json:"schema"`
	} `json:"mppx"`
}

type route struct {
	Method string `json:"method"`
	Scope  string `json:"_mppx_scope"`
	Opaque string `json:"opaque"`
	Salt   string `json:"nonce,omitzero"` // added by a payer that binds its authorization to the route
}

const routeSchema = `{"type":"object","additionalProperties":false,"required":["method"],"properties":{
	"_mppx_scope":{"type":"string"},"digest":{"type":"string"},"method":{"type":"string"},"nonce":{"type":"string"},"opaque":{"type":"string"}}}`

type signedAuthorization struct {
	Authorization authorization `json:"authorization"`
	Signature     hexutil.Bytes `json:"signature"`
}

// Order is one fund request, and what it costs. Server and payer each build their own, and compare what the other sends with it.
type Order struct {
	Network evm.Network
	PayTo   common.Address
	Amount  money.Amount
	URL     string // of the fund route, as the server publishes it
	Body    []byte
}

func priceOf(network evm.Network, payTo common.Address, amount money.Amount) price {
	return price{
		Scheme: scheme, Network: network.CAIP2(), Amount: amount, Asset: evm.Spell(network.Token), PayTo: evm.Spell(payTo),
		MaxTimeoutSeconds: lifetime, Extra: tokenDomain{"eip3009", network.TokenName, network.TokenVersion},
	}
}

func (o Order) price() price { return priceOf(o.Network, o.PayTo, o.Amount) }

func (o Order) extensions(salt string) (e extensions) {
	scope := evm.Scope(o.Body)
	e.Binding.Route = route{Method: http.MethodPost, Scope: scope, Opaque: evm.Opaque(scope), Salt: salt}
	e.Binding.Schema = jsontext.Value(routeSchema)
	return e
}

func (o Order) challenge(why string) paymentRequired {
	return paymentRequired{version, why, resource{o.URL}, []price{o.price()}, o.extensions("")}
}

// routeNonce is all that ties a payer's signature to this request's URL and bytes.
func (o Order) routeNonce(salt string) (_ common.Hash, err error) {
	var parts [3]string
	for i, part := range []any{o.price(), resource{o.URL}, o.extensions(salt)} {
		if parts[i], err = evm.Serialize(part); err != nil {
			return common.Hash{}, err
		}
	}
	return sha256.Sum256([]byte(strings.Join(parts[:], "|"))), nil
}

// differsFrom names the first member in which a price is not the wanted one, or returns "".
func (p price) differsFrom(want price) string {
	switch {
	case p.Network != want.Network:
		return "network must be " + want.Network
	case p.Asset != want.Asset:
		return "asset must be " + string(want.Asset)
	case p.PayTo != want.PayTo:
		return "payTo must be " + string(want.PayTo)
	case p.Amount != want.Amount:
		return "amount must be " + want.Amount.String()
	case p != want:
		return "scheme, maxTimeoutSeconds and extra must be as in " + string(wire.MustCanonical(want))
	}
	return ""
}
