package funding

import (
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/rails"
)

// Challenge is the answer to a fund that lacks only a good payment. Nothing was stored.
type Challenge struct {
	Refusal     *refusal.Error     `json:",embed"`
	Requirement engine.Requirement `json:"requirement"`
	Members     jsontext.Value     `json:",embed"`
	Headers     []rails.Header     `json:"-"`
}

func (c *Challenge) Error() string { return c.Refusal.Message }

// Unwrap makes a Challenge a refusal.
func (c *Challenge) Unwrap() error { return c.Refusal }

func (v *visit) challenge(why *rails.Rejection) *Challenge {
	code := refusal.PaymentRequired
	if why.Fault == rails.Unsupported {
		code = refusal.Malformed
	}
	asked := v.rail.Challenge(v.bill, why)
	return &Challenge{
		Refusal: refusal.New(code, "%s", why.Message), Members: asked.Members, Headers: asked.Headers,
		Requirement: engine.Requirement{
			Rail: v.Pact.Rail, Amount: money.Units(v.bill.Amount), Asset: money.USDC, PayTo: v.Pact.EscrowAccount, RailData: asked.Data,
		},
	}
}
