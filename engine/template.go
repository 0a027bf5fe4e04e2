package engine

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/money"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// SaleTemplate is the template of an offer that can be accepted.
type SaleTemplate struct {
	Rail       wire.Rail      `json:"rail"`
	Price      Stake          `json:"price"`
	BuyerBond  Stake          `json:"buyerBond"`
	SellerBond Stake          `json:"sellerBond"`
	Terms      jsontext.Value `json:"terms"`
	Windows    WindowsSpec    `json:"windows,omitzero"`
}

// CheckOffer refuses an offer that cannot be published now, or whose sale template would not give a pact.
func (p *Policy) CheckOffer(offer *offers.Offer, now wire.Millis) error {
	if err := offer.Check(now); err != nil || !offer.ForSale() {
		return err
	}
	spec, err := saleSpec(offer, "")
	if err != nil {
		return err
	}
	if p.EscrowAccounts[spec.Rail] == "" {
		return inTemplate(ErrRailDisabled)
	}
	_, err = spec.terms.PinChecks(p.imagesFor(spec.terms))
	return inTemplate(err)
}

// saleSpec returns the pact that a sale template gives to buyer.
func saleSpec(offer *offers.Offer, buyer wire.PartyID) (Spec, error) {
	t, err := parseTemplate(offer.Template)
	if err != nil {
		return Spec{}, err
	}
	spec := Spec{
		Rail: t.Rail, Proposer: offer.By, Terms: t.Terms, Windows: t.Windows,
		Parties: []PartySpec{
			{Party: offer.By, Deposit: StakeOf(0), Bond: t.SellerBond},
			{Party: buyer, Deposit: t.Price, Bond: t.BuyerBond},
		},
	}
	err = cmp.Or(spec.checkRail(), spec.checkStakes(), spec.checkWindows(), spec.checkTerms())
	return spec, inTemplate(err)
}

func parseTemplate(raw jsontext.Value) (t SaleTemplate, err error) {
	var members map[string]jsontext.Value
	if err := wire.Decode(raw, "template", &members); err != nil {
		return t, err
	}
	for _, name := range []string{"price", "buyerBond", "sellerBond"} {
		if bare, ok := members[name]; ok && bare.Kind() != '{' {
			members[name] = jsontext.Value(`{"amount":` + string(bare) + `,"asset":"` + string(money.USDC) + `"}`)
		}
	}
	err = wire.Decode(wire.MustCanonical(members), "template", &t)
	return t, err
}

var templateNames = strings.NewReplacer("parties[0].bond", "sellerBond", "parties[1].deposit", "price", "parties[1].bond", "buyerBond")

// inTemplate makes the refusal of a spec's field name the template's member that it came from.
func inTemplate(err error) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		return err
	}
	renamed := *refused
	renamed.Detail.Field = "template." + templateNames.Replace(refused.Detail.Field)
	renamed.Message = renamed.Detail.Field + strings.TrimPrefix(refused.Message, refused.Detail.Field)
	return &renamed
}
