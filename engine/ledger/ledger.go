// Package ledger keeps the double-entry books. Every posting moves an amount
// from one account to another, so money in = escrowed + owed + paid out.
package ledger

import (
	"fmt"

	"pact/engine/money"
	"pact/engine/wire"
)

// Kind says why money moved, and so between which accounts.
type Kind string

// The kinds of posting.
const (
	Deposit  Kind = "deposit"  // outside → the party's escrow
	Bond     Kind = "bond"     // outside → the party's escrow
	Refund   Kind = "refund"   // the party's escrow → owed to it
	Pooled   Kind = "pooled"   // the party's escrow → the pot
	Forfeit  Kind = "forfeit"  // the party's escrow → the pot
	Share    Kind = "share"    // the pot → owed to the party
	Fee      Kind = "fee"      // the pot → owed to the treasury
	Payout   Kind = "payout"   // owed to the party → paid out
	Recalled Kind = "recalled" // owed to the party → the pot
)

// Kinds lists every kind. The store keeps positions in it, so new ones go last.
var Kinds = [...]Kind{Deposit, Bond, Refund, Pooled, Forfeit, Share, Fee, Payout, Recalled}

// Posting is one movement of money within one pact.
type Posting struct {
	Kind      Kind         `json:"kind"`
	Party     wire.PartyID `json:"party"`
	Amount    money.Amount `json:"amount"`
	Reference string       `json:"reference,omitzero"` // the rail's name for the transfer
}

// Book holds the balances of a set of accounts: a rail's, a pact's or a party's.
type Book struct {
	PaidIn   money.Total `json:"paidIn"`
	Escrowed money.Total `json:"escrowed"`
	Owed     money.Total `json:"owed"`
	PaidOut  money.Total `json:"paidOut"`
}

// Liabilities is what the rail must hold.
func (b Book) Liabilities() money.Total { return b.Escrowed.Plus(b.Owed) }

// Balanced reports whether all that came in is accounted for. It holds for a
// rail and for a pact; a party's book gains or loses through the pot.
func (b Book) Balanced() bool { return b.PaidIn == b.Liabilities().Plus(b.PaidOut) }

// Post returns the book after a posting. It fails if that overdraws an account.
func (b Book) Post(p Posting) (Book, error) {
	if p.Amount <= 0 {
		return b, fmt.Errorf("ledger: a %s of %d units", p.Kind, p.Amount)
	}
	amount, covered := money.TotalOf(p.Amount), true
	switch p.Kind {
	case Deposit, Bond:
		b.PaidIn, b.Escrowed = b.PaidIn.Plus(amount), b.Escrowed.Plus(amount)
	case Refund:
		b.Escrowed, covered = b.Escrowed.Minus(amount)
		b.Owed = b.Owed.Plus(amount)
	case Pooled, Forfeit:
		b.Escrowed, covered = b.Escrowed.Minus(amount)
	case Share, Fee:
		b.Owed = b.Owed.Plus(amount)
	case Recalled:
		b.Owed, covered = b.Owed.Minus(amount)
	case Payout:
		b.Owed, covered = b.Owed.Minus(amount)
		b.PaidOut = b.PaidOut.Plus(amount)
	default:
		return b, fmt.Errorf("ledger: unknown kind of posting %q", p.Kind)
	}
	if !covered {
		return b, fmt.Errorf("ledger: a %s of %d units overdraws its account", p.Kind, p.Amount)
	}
	return b, nil
}

// PostAll returns the book after the postings of one change, which must leave the pot empty.
func (b Book) PostAll(postings []Posting) (Book, error) {
	for _, posting := range postings {
		var err error
		if b, err = b.Post(posting); err != nil {
			return b, err
		}
	}
	if !b.Balanced() {
		return b, fmt.Errorf("ledger: the books do not balance: %+v", b)
	}
	return b, nil
}
