package mpp

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
)

const minSecretBytes = 32

// Config is what an Intake needs.
type Config struct {
	Chain  *evm.Chain
	Escrow common.Address
	// Realm names the server in challenges. See CheckRealm.
	Realm string
	// Secret authenticates challenges, so it must outlast a restart. It has at least 32 bytes.
	Secret []byte
	Clock  wire.Clock
}

// Intake implements rails.Intake.
type Intake struct {
	evm.Escrow
	chain  *evm.Chain
	realm  string
	secret []byte
	clock  wire.Clock
	// searched holds, for an open payment, the last block that is known not to have it. It only saves requests.
	searched sync.Map
}

var _ rails.Intake = (*Intake)(nil)

// New makes no request.
func New(config Config) (*Intake, error) {
	if err := CheckRealm(config.Realm); err != nil {
		return nil, err
	}
	if len(config.Secret) < minSecretBytes {
		return nil, fmt.Errorf("the MPP secret must have at least %d bytes", minSecretBytes)
	}
	return &Intake{
		Escrow: evm.Escrow{Network: config.Chain.Network, Account: config.Escrow},
		chain:  config.Chain, realm: config.Realm, secret: slices.Clone(config.Secret), clock: config.Clock,
	}, nil
}

func (in *Intake) charge(bill rails.Bill) charge {
	return charge{escrow: in.Escrow, realm: in.realm, pact: bill.Pact.String(), party: string(bill.Party), amount: bill.Amount, body: bill.Body}
}

// Challenge implements rails.Intake.
func (in *Intake) Challenge(bill rails.Bill, why *rails.Rejection) rails.Challenge {
	charge := in.charge(bill)
	return rails.Challenge{
		Data:    charge.railData(),
		Headers: []rails.Header{{Name: ChallengeHeader, Value: in.issue(charge).header()}, {Name: "Cache-Control", Value: "no-store"}},
		Members: wire.MustCanonical(problemOf(why)),
	}
}

func (in *Intake) issue(charge charge) challenge {
	issued := charge.challenge("", formatTime(in.clock()+wire.Millis(challengeLife.Milliseconds())))
	issued.ID = in.idOf(issued)
	return issued
}

func (in *Intake) idOf(c challenge) string {
	const digest = "" // the public client refuses one, and opaque binds the body instead
	mac := hmac.New(sha256.New, in.secret)
	mac.Write([]byte(strings.Join([]string{c.Realm, c.Method, c.Intent, c.Request, c.Expires, digest, c.Opaque}, "|")))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// problem is a refusal in the form of RFC 9457.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func problemOf(why *rails.Rejection) problem {
	words := strings.ReplaceAll(string(why.Fault), "-", " ")
	p := problem{
		Type: "https://paymentauth.org/problems/" + string(why.Fault), Title: strings.ToUpper(words[:1]) + words[1:],
		Status: http.StatusPaymentRequired, Detail: strings.ToValidUTF8(why.Message, "?"),
	}
	if why.Fault == rails.Unsupported {
		p.Status = http.StatusBadRequest
	}
	return p
}

// Receipt implements rails.Intake.
func (in *Intake) Receipt(bill rails.Bill, paid engine.Receipt) []rails.Header {
	return []rails.Header{
		{Name: ReceiptHeader, Value: serialize(in.charge(bill).receipt(paid.Reference, formatTime(paid.At)))},
		{Name: "Cache-Control", Value: "private"},
	}
}
