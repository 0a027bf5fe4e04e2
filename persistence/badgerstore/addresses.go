package badgerstore

import (
	"slices"

	"pact/engine/wire"
	"pact/persistence"
)

// Bind implements persistence.Store.
func (s *Store) Bind(binding persistence.Binding) error {
	return s.write(func(b *batch) error {
		bindings, err := b.newBindings([]persistence.Binding{binding})
		b.bind(bindings)
		return err
	})
}

// Address implements persistence.Store.
func (s *Store) Address(rail wire.Rail, party wire.PartyID) (address wire.Address, err error) {
	err = s.view(func(r reader) error {
		address, err = r.address(rail, party)
		return err
	})
	return address, err
}

func (r reader) address(rail wire.Rail, party wire.PartyID) (address wire.Address, err error) {
	_, err = r.get(addressKey(rail, party), func(value []byte) error {
		address = wire.Address(value)
		return nil
	})
	return address, err
}

// newBindings returns those of wanted, all on one rail, that are not stored yet.
func (r reader) newBindings(wanted []persistence.Binding) (fresh []persistence.Binding, err error) {
	for _, binding := range wanted {
		bound, err := r.address(binding.Rail, binding.Party)
		if i := slices.IndexFunc(fresh, func(b persistence.Binding) bool { return b.Party == binding.Party }); i >= 0 {
			bound = fresh[i].Address
		}
		switch {
		case err != nil:
			return nil, err
		case bound == "":
			fresh = append(fresh, binding)
		case bound != binding.Address:
			return nil, persistence.ErrAddressBound
		}
	}
	return fresh, nil
}

func (b *batch) bind(bindings []persistence.Binding) {
	for _, binding := range bindings {
		b.set(addressKey(binding.Rail, binding.Party), []byte(binding.Address))
	}
}
