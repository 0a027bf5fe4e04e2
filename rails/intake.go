package rails

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// Intake is the half of a rail that takes payments. The order is: Challenge, Admit, store
// the Admission, Send once, and Look until the outcome is final. After a crash only Look follows.
type Intake interface {
	// EscrowAccount is where payers send money.
	EscrowAccount() wire.Address
	// CheckAddress returns the one spelling of a payout address, or says what is wrong with it.
	CheckAddress(address wire.Address) (wire.Address, error)
	// Challenge tells a payer how to pay a bill, and why it is asked.
	Challenge(bill Bill, why *Rejection) Challenge
	// Admit checks the credential in a request's headers, and returns nil if there is none. It may
	// read a chain, but sends nothing. A *Rejection blames the credential; any other error, the network.
	Admit(ctx context.Context, bill Bill, header Headers) (*Admission, error)
	// Send hands a stored credential to the network. Its error decides nothing.
	Send(ctx context.Context, credential Credential) error
	// Look asks the chain what has become of a credential.
	Look(ctx context.Context, credential Credential) (Outcome, error)
	// Receipt returns the headers of the answer to a paid fund. The bill's Amount is not set.
	Receipt(bill Bill, receipt engine.Receipt) []Header
}

// DirectIntake is an Intake that also takes transfers which payers have made by themselves.
type DirectIntake interface {
	// ReadProof checks the proof in a request's headers, with no network, and returns nil if there is none.
	// Its error is a *Rejection. The bill's Amount is not set.
	ReadProof(bill Bill, header Headers) (*Proof, error)
	// AwaitTransfer waits until a proven transfer is final, and returns what its sender paid into
	// escrow. A *Rejection means that it never will pay anything.
	AwaitTransfer(ctx context.Context, bill Bill, proof *Proof) (money.Amount, error)
}

// Bill is what one party owes to take its place in a pact.
type Bill struct {
	Pact      wire.PactID
	CreatedAt wire.Millis // of the pact
	Party     wire.PartyID
	Payer     wire.Address // as CheckAddress spells it
	Amount    money.Amount
	Call      wire.Digest // the signed fund
	Body      []byte      // that call as it was sent, good only until the request is answered
}

// Headers looks up a request header. The bytes are good only during the call that it was passed to.
type Headers func(name string) []byte

// Header is a line of an answer.
type Header struct{ Name, Value string }

// Challenge is a rail's part of a 402 answer.
type Challenge struct {
	Data    engine.RailData
	Headers []Header
	Members jsontext.Value // an object of the payment protocol's own members for the body, or nil
}

// Fault is a kind of Rejection. The names are MPP's problem types.
type Fault string

// The faults.
const (
	NoPayment    Fault = "payment-required"
	Malformed    Fault = "malformed-credential"
	BadChallenge Fault = "invalid-challenge"
	Expired      Fault = "payment-expired"
	Insufficient Fault = "payment-insufficient"
	Unverified   Fault = "verification-failed"
	Unsupported  Fault = "method-unsupported" // answered with 400
)

// Rejection tells a payer why it must pay afresh. It is given only if no money has moved for this call.
type Rejection struct {
	Fault   Fault
	Message string
}

// Reject makes a Rejection.
func Reject(fault Fault, format string, args ...any) *Rejection {
	return &Rejection{fault, fmt.Sprintf(format, args...)}
}

func (r *Rejection) Error() string { return r.Message }

// Credential is all that a rail needs to Send a payment and to Look for it, in its own JSON.
type Credential = jsontext.Value

// Admission is a payment that has passed every check.
type Admission struct {
	Payment    wire.PaymentID
	Credential Credential
	// Reference is set, in place of the others, by a rail that has no network to wait for.
	Reference string
}

// Proof names a transfer that is on chain already.
type Proof struct {
	Payment   wire.PaymentID
	Sender    wire.Address
	Reference string
	// Unsigned is set for a bare hash, whose Sender is only the bill's Payer. It says how to sign.
	Unsigned *Rejection
}

// Progress is how far a payment has come.
type Progress uint8

// The stages. Paid and Failed are final.
const (
	Unknown Progress = iota
	Short            // it has not landed, and its payer now lacks the balance
	Paid
	Failed // it can never land
)

// Outcome is what a chain says about a payment.
type Outcome struct {
	Progress  Progress
	Reference string        // of the transfer, once it is paid
	Detail    string        // for the operator
	LookAgain time.Duration // how soon there may be news
}
