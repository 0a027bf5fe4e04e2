// Package mpp takes and makes payments by the Machine Payments Protocol: the method
// tempo with the intent charge, in pull mode, where the server broadcasts what the payer has signed.
package mpp

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails/evm"
)

// The protocol's headers.
const (
	ChallengeHeader  = "WWW-Authenticate"
	CredentialHeader = "Authorization"
	ReceiptHeader    = "Payment-Receipt"
)

const (
	scheme = "Payment"
	method = "tempo"
	intent = "charge"

	challengeLife  = 300 * time.Second
	maxRealmBytes  = 128
	maxHeaderBytes = 4096
	timeLayout     = "2006-01-02T15:04:05.000Z"
)

// CheckRealm refuses a server's name that clients could not read back from a challenge.
func CheckRealm(realm string) error {
	switch {
	case realm == "" || len(realm) > maxRealmBytes:
		return fmt.Errorf("the MPP realm must have 1 to %d characters", maxRealmBytes)
	case strings.ContainsFunc(realm, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }):
		return errors.New("the MPP realm must be printable ASCII, with no double quote or backslash")
	case strings.Contains(strings.ToLower(realm), "payment "):
		return errors.New(`the MPP realm must not have the word "payment" before a space, which clients take for the start of another challenge`)
	}
	return nil
}

// charge is what is to be paid for. Server and payer each derive the challenge from their own.
type charge struct {
	escrow      evm.Escrow
	realm       string
	pact, party string
	amount      money.Amount
	body        []byte
}

func (c charge) externalID() string { return c.pact + ":" + c.party }

// challenge has exactly the parameters that the public client demands.
type challenge struct {
	ID          string `json:"id"`
	Realm       string `json:"realm"`
	Method      string `json:"method"`
	Intent      string `json:"intent"`
	Request     string `json:"request"`
	Description string `json:"description"`
	Expires     string `json:"expires"`
	Opaque      string `json:"opaque"`
}

func (c charge) challenge(id, expires string) challenge {
	type details struct {
		ChainID uint64   `json:"chainId"`
		Modes   []string `json:"supportedModes"`
	}
	request := serialize(struct {
		Amount     money.Amount `json:"amount"`
		Currency   wire.Address `json:"currency"`
		ExternalID string       `json:"externalId"`
		Details    details      `json:"methodDetails"`
		Recipient  wire.Address `json:"recipient"`
	}{c.amount, evm.Spell(c.escrow.Token), c.externalID(), details{c.escrow.ChainID, []string{"pull"}}, c.escrow.EscrowAccount()})
	return challenge{
		ID: id, Realm: c.realm, Method: method, Intent: intent, Request: request,
		Description: "Pact " + c.pact + " funding", Expires: expires, Opaque: evm.Opaque(evm.Scope(c.body)),
	}
}

// transfer is the call that pays the charge.
func (c charge) transfer(memo common.Hash) []byte {
	return evm.TransferWithMemo.With(evm.Word(c.escrow.Account), evm.Units(c.amount), memo)
}

type parameter struct {
	name  string
	value *string
}

func (c *challenge) parameters() []parameter {
	return []parameter{
		{"id", &c.ID}, {"realm", &c.Realm}, {"method", &c.Method}, {"intent", &c.Intent},
		{"request", &c.Request}, {"description", &c.Description}, {"expires", &c.Expires}, {"opaque", &c.Opaque},
	}
}

// differsFrom names the first parameter that is not the same in both, or none.
func (c challenge) differsFrom(other challenge) string {
	theirs := other.parameters()
	for i, ours := range c.parameters() {
		if *ours.value != *theirs[i].value {
			return ours.name
		}
	}
	return ""
}

// header escapes nothing, since CheckRealm leaves no value that would need it.
func (c challenge) header() string {
	var parts []string
	for _, p := range c.parameters() {
		parts = append(parts, p.name+`="`+*p.value+`"`)
	}
	return scheme + " " + strings.Join(parts, ", ")
}

var nextParameter = regexp.MustCompile(`^ *([a-z]+)="([ !#-\[\]-~]+)" *(?:,|$)`)

func parseChallenge(header string) (c challenge, _ error) {
	rest, ok := cutScheme(header)
	if !ok || len(header) > maxHeaderBytes {
		return c, fmt.Errorf("the answer has no %s challenge of at most %d bytes", scheme, maxHeaderBytes)
	}
	missing := map[string]*string{}
	for _, p := range c.parameters() {
		missing[p.name] = p.value
	}
	for rest != "" {
		match := nextParameter.FindStringSubmatch(rest)
		if match == nil || missing[match[1]] == nil {
			return c, fmt.Errorf("the challenge has an unknown, repeated or malformed parameter at %.20q", rest)
		}
		*missing[match[1]], rest = match[2], rest[len(match[0]):]
		delete(missing, match[1])
	}
	if len(missing) > 0 {
		return c, fmt.Errorf("the challenge lacks %d of its parameters", len(missing))
	}
	return c, nil
}

func cutScheme(header string) (rest string, found bool) {
	name, rest, _ := strings.Cut(header, " ")
	return strings.TrimSpace(rest), strings.EqualFold(name, scheme)
}

// particulars are the members of railData that only MPP has.
type particulars struct {
	Method           string       `json:"method"`
	Intent           string       `json:"intent"`
	MinFundingAmount money.Amount `json:"minFundingAmount"`
	Facilitator      *string      `json:"facilitator"` // null, but the public client wants it present
	Realm            string       `json:"realm"`
	FeeMode          string       `json:"feeMode"`
	NativeGas        bool         `json:"nativeGasTokenRequired"`
}

func (c charge) railData() engine.RailData {
	return engine.RailData{
		Live: true, Protocol: wire.MPP, Network: c.escrow.CAIP2(), Asset: evm.Spell(c.escrow.Token),
		AssetSymbol: c.escrow.Symbol, Amount: c.amount, PayTo: c.escrow.EscrowAccount(),
		Particular: wire.MustCanonical(particulars{Method: method, Intent: intent, MinFundingAmount: engine.MinLiveStake, Realm: c.realm, FeeMode: "payer"}),
	}
}

func formatTime(at wire.Millis) string { return time.UnixMilli(int64(at)).UTC().Format(timeLayout) }
