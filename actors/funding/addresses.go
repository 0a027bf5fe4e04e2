package funding

import (
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

// Bind sets the signer's payout address on a rail. The first binding wins.
func (d *Desk) Bind(railName wire.Rail, call *wire.SignedCall) (wire.Binding, error) {
	wanted, err := d.readBinding(railName, call)
	if err != nil {
		return wanted, err
	}
	binding, bound, err := d.bindingFor(call.Signer, railName, "address", wanted.Address)
	if err != nil || bound {
		return binding.Binding, err
	}
	if err := wire.CheckFresh(call.IssuedAt, d.Clock()); err != nil {
		return wanted, err
	}
	if err := d.Store.Bind(binding); err != nil {
		return binding.Binding, err
	}
	if d.Bound != nil {
		d.Bound(binding)
	}
	return binding.Binding, nil
}

// RequestAddress files the signer's wish for another payout address. Only the operator's approval changes
// the binding, so that a stolen party key alone cannot redirect what is owed.
func (d *Desk) RequestAddress(railName wire.Rail, call *wire.SignedCall) (change wire.AddressChange, err error) {
	wanted, err := d.readBinding(railName, call)
	if err != nil {
		return change, err
	}
	filed, err := d.Store.AddressRequested(call.Digest())
	if err == nil && !filed {
		err = d.fileRequest(wanted, call)
	}
	if err != nil {
		return change, err
	}
	open, err := d.Store.AddressRequest(railName, call.Signer)
	if err != nil {
		return change, err
	}
	if open != nil {
		return open.AddressChange, nil
	}
	change.Rail = railName
	change.Address, err = d.Store.Address(railName, call.Signer)
	return change, err
}

func (d *Desk) fileRequest(wanted wire.Binding, call *wire.SignedCall) (err error) {
	if err := wire.CheckFresh(call.IssuedAt, d.Clock()); err != nil {
		return err
	}
	request := persistence.AddressRequest{Party: call.Signer, IssuedAt: call.IssuedAt, Call: call.Canonical()}
	request.Rail = wanted.Rail
	if request.Requested, err = d.spell(wanted.Rail, "address", wanted.Address); err != nil {
		return err
	}
	return d.Store.RequestAddress(request, call.Digest())
}

// ApproveAddress is the operator's consent to a request. It names the address, since the party may have asked for another meanwhile.
func (d *Desk) ApproveAddress(party wire.PartyID, approved wire.Binding) (_ wire.Binding, err error) {
	if approved.Address, err = d.spell(approved.Rail, "address", approved.Address); err != nil {
		return approved, err
	}
	if err := d.Store.ApproveAddress(persistence.Binding{Party: party, Binding: approved}); err != nil {
		return approved, err
	}
	d.Log.Info("the operator approved a new payout address", "party", party, "rail", approved.Rail, "address", approved.Address)
	return approved, nil
}

func (d *Desk) readBinding(railName wire.Rail, call *wire.SignedCall) (wanted wire.Binding, _ error) {
	if err := wire.Decode(call.Call, "", &wanted); err != nil {
		return wanted, err
	}
	if wanted.Rail != railName {
		return wanted, refusal.Field("rail", "must be the rail in the route's path")
	}
	return wanted, nil
}

// spell returns the one spelling of an address, or refuses it.
func (d *Desk) spell(railName wire.Rail, field string, address wire.Address) (wire.Address, error) {
	rail, enabled := d.Rails[railName]
	if !enabled {
		return "", engine.ErrRailDisabled
	}
	address, err := rail.CheckAddress(address)
	if err != nil {
		return "", refusal.Field(field, "%v", err)
	}
	return address, nil
}

// bindingFor refuses an address that is unfit, or that is not the one that the party has bound.
func (d *Desk) bindingFor(party wire.PartyID, rail wire.Rail, field string, address wire.Address) (_ persistence.Binding, bound bool, _ error) {
	address, err := d.spell(rail, field, address)
	if err != nil {
		return persistence.Binding{}, false, err
	}
	existing, err := d.Store.Address(rail, party)
	if err == nil && existing != "" && existing != address {
		err = persistence.ErrAddressBound
	}
	return persistence.Binding{Party: party, Binding: wire.Binding{Rail: rail, Address: address}}, existing != "", err
}
