package admin

import (
	"context"
	"fmt"

	"pact/actors/payer"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	// AddressRequests lists the changes of address that wait: those of one party, or all for "".
	AddressRequests Call[wire.PartyID, persistence.AddressRequest] = "/addresses"
	// ApproveAddress binds the address that a party has asked for.
	ApproveAddress Call[Approval, Approval] = "/addresses/approve"
)

// Approval names a party's new address.
type Approval struct {
	Party wire.PartyID `json:"party"`
	wire.Binding
	// Retried, in the answer, lists the party's blocked payouts, which now go to that address.
	Retried []PayoutID `json:"retried"`
}

func (o *Office) addressRequests(_ context.Context, only wire.PartyID, send func(*persistence.AddressRequest) error) error {
	return o.Store.EachAddressRequest(func(request *persistence.AddressRequest) error {
		if only != "" && request.Party != only {
			return nil
		}
		return send(request)
	})
}

func (o *Office) approveAddress(_ context.Context, approval Approval, send func(*Approval) error) (err error) {
	if approval.Binding, err = o.ApproveAddress(approval.Party, approval.Binding); err != nil {
		return err
	}
	for debt, err := range payer.Debts(o.Store) {
		if err == nil && debt.Party == approval.Party && debt.Rail == approval.Rail && !debt.Payable() && debt.Returns == nil {
			approval.Retried = append(approval.Retried, PayoutID{debt.Pact, debt.SettlementID})
			err = o.Payers[debt.Rail].Retry(debt.Pact, debt.SettlementID)
		}
		if err != nil {
			return fmt.Errorf("the address is approved, but not every blocked payout was tried again; see `pact payouts`: %w", err)
		}
	}
	return send(&approval)
}
