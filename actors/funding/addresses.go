package funding

import (
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

// Bind sets the signer's payout address on a rail. The first binding wins.
func (d *Desk) Bind(railName wire.Rail, call *wire.SignedCall) (wire.Binding, error) {
	var wanted wire.Binding
	if err := wire.Decode(call.Call, "", &wanted); err != nil {
		return wanted, err
	}
	if wanted.Rail != railName {
		return wanted, refusal.Field("rail", "must be the rail in the route's path")
	}
	if _, enabled := d.Rails[railName]; !enabled {
		return wanted, engine.ErrRailDisabled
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

// bindingFor refuses an address that is unfit, or that is not the one that the party has bound.
func (d *Desk) bindingFor(party wire.PartyID, rail wire.Rail, field string, address wire.Address) (_ persistence.Binding, bound bool, _ error) {
	address, err := d.Rails[rail].CheckAddress(address)
	if err != nil {
		return persistence.Binding{}, false, refusal.Field(field, "%v", err)
	}
	existing, err := d.Store.Address(rail, party)
	if err == nil && existing != "" && existing != address {
		err = persistence.ErrAddressBound
	}
	return persistence.Binding{Party: party, Binding: wire.Binding{Rail: rail, Address: address}}, existing != "", err
}
