package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// What quickstart leaves to be filled in.
const (
	providerPlaceholder = "<PROVIDER_PARTY_ID>"
	buyerPlaceholder    = "<YOUR_PARTY_ID>"
	workPlaceholder     = "<WHAT_IS_TO_BE_DELIVERED_AND_HOW_IT_IS_JUDGED>"
)

const (
	quickstartPrice money.Amount = 100_000
	quickstartBond               = engine.MinLiveStake // so that the spec holds on every rail
)

type quickstartCmd struct {
	Rail     wire.Rail `default:"mock" enum:"mock,x402,mpp" help:"How the money moves: ${enum}. Mock is play money."`
	Provider partyArg  `placeholder:"PARTY" help:"Who does the work, if you know already."`
	Spec     string    `placeholder:"TEXT" help:"What is to be delivered and how it is judged, if you know already."`
}

func (cmd *quickstartCmd) Run(s *Session) error {
	identity, err := s.identity()
	if err != nil && !errors.Is(err, errNoIdentity) {
		return err
	}
	terms, err := wire.Canonical(engine.Terms{Spec: cmp.Or(cmd.Spec, workPlaceholder)})
	if err != nil {
		return err
	}
	provider, buyer := cmp.Or(wire.PartyID(cmd.Provider), providerPlaceholder), cmp.Or(identity.Key.Party(), buyerPlaceholder)
	windows := engine.DefaultWindows
	return s.Print(engine.Spec{
		Rail: cmd.Rail,
		Parties: []engine.PartySpec{
			{Party: provider, Deposit: engine.StakeOf(0), Bond: engine.StakeOf(quickstartBond), Required: new(true)},
			{Party: buyer, Deposit: engine.StakeOf(quickstartPrice), Bond: engine.StakeOf(quickstartBond), Required: new(true)},
		},
		Proposer: provider, MinParties: new(2), Terms: terms,
		Windows: engine.WindowsSpec{Fund: &windows.Fund, Perform: &windows.Perform, Object: &windows.Object},
	})
}

type createCmd struct {
	File string `placeholder:"FILE" help:"The spec. Default: stdin."`
}

func (cmd *createCmd) Run(ctx context.Context, s *Session) error {
	c, err := s.Signer()
	if err != nil {
		return err
	}
	spec, err := s.readJSON(ctx, "the spec", cmd.File)
	if err != nil {
		return err
	}
	if spec.Kind() != '{' {
		return errors.New("the spec must be a JSON object; `pact quickstart` prints one")
	}
	if left := placeholdersIn(spec); len(left) > 0 {
		return fmt.Errorf("the spec still holds placeholders from `pact quickstart`; replace %s", strings.Join(left, " and "))
	}
	var answer jsontext.Value
	if _, err := c.CreateJSON(client.Capture(ctx, &answer), spec); err != nil {
		return err
	}
	return s.printMember(answer, "pact")
}

// placeholdersIn compares decoded strings, since some tools escape angle brackets.
func placeholdersIn(spec jsontext.Value) (left []string) {
	decoder := jsontext.NewDecoder(bytes.NewReader(spec))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		switch text := token.String(); text {
		case providerPlaceholder, buyerPlaceholder, workPlaceholder:
			if !slices.Contains(left, text) {
				left = append(left, text)
			}
		}
	}
	return left
}
