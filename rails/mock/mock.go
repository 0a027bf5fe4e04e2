// Package mock is the rail of play money: anyone can pay any amount, and the ledger is the only record.
package mock

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"regexp"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/wire"
	"pact/rails"
)

// Rail is both halves of a rail.
type Rail struct{}

// New returns the rail.
func New() rails.Rail { return rails.Rail{Intake: Rail{}, Outlet: Rail{}} }

const scheme = "mock"

var addressForm = regexp.MustCompile(`^[[:graph:]]{1,128}$`)

// EscrowAccount implements rails.Intake.
func (Rail) EscrowAccount() wire.Address { return "mock:escrow" }

// CheckAddress implements rails.Intake. Play money needs no address, but clients may bind one.
func (Rail) CheckAddress(address wire.Address) (wire.Address, error) {
	if !addressForm.MatchString(string(address)) {
		return "", errors.New("must be 1 to 128 ASCII characters with no spaces")
	}
	return address, nil
}

// Challenge implements rails.Intake.
func (Rail) Challenge(rails.Bill, *rails.Rejection) rails.Challenge {
	return rails.Challenge{Data: engine.RailData{Scheme: scheme}}
}

// Admit implements rails.Intake. There is no network to wait for, so the payment is final at once.
func (Rail) Admit(_ context.Context, bill rails.Bill, header rails.Headers) (*rails.Admission, error) {
	encoded := header(wire.HeaderPayment)
	if len(encoded) == 0 {
		return nil, nil
	}
	var proof struct {
		Scheme string `json:"scheme"`
	}
	decoded, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || json.Unmarshal(decoded, &proof) != nil || proof.Scheme != scheme {
		return nil, rails.Reject(rails.Malformed, `on the mock rail, X-PAYMENT must be the base64 of {"scheme":"mock"}`)
	}
	return &rails.Admission{Reference: "mock:" + hex.EncodeToString(bill.Call[:16])}, nil
}

// Send implements rails.Intake.
func (Rail) Send(context.Context, rails.Credential) error { return errors.ErrUnsupported }

// Look implements rails.Intake.
func (Rail) Look(context.Context, rails.Credential) (rails.Outcome, error) {
	return rails.Outcome{}, errors.ErrUnsupported
}

// Receipt implements rails.Intake.
func (Rail) Receipt(rails.Bill, engine.Receipt) []rails.Header { return nil }

// Ready implements rails.Outlet.
func (Rail) Ready() error { return nil }

// OnNews implements rails.Outlet. Pay's first word is its last.
func (Rail) OnNews(func(wire.PactID)) {}

// Status implements rails.Outlet. Play money exists only in the ledger, so the ledger's own balance is the rail's.
func (Rail) Status(book ledger.Book) rails.Status {
	balance, _ := book.PaidIn.Minus(book.PaidOut)
	_, covered := balance.Minus(book.Liabilities())
	return rails.Status{Solvent: covered, Balance: balance, Liabilities: book.Liabilities()}
}

// Pay implements rails.Outlet. A transfer is named after its settlement id, so a repeat is the same transfer.
func (Rail) Pay(_ context.Context, _ wire.PactID, payouts []engine.Payout) (engine.PayoutReports, error) {
	reports := make(engine.PayoutReports, len(payouts))
	for i, payout := range payouts {
		reports[i] = engine.PayoutReport{SettlementID: payout.SettlementID, Status: engine.Paid, Reference: "mock:" + payout.SettlementID.String()}
	}
	return reports, nil
}
