package badgerstore

import (
	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json"

	"pact/engine/wire"
	"pact/persistence"
)

const tableAddressChange = 'A' // one of the two below

var (
	addressRequests = key{tableAddressChange, 'r'} // party, rail → its last persistence.AddressRequest
	addressCalls    = key{tableAddressChange, 'c'} // the digest of each request ever filed
)

func addressRequestKey(rail wire.Rail, party wire.PartyID) key {
	return append(addressRequests.name(string(party)), rail...)
}

func addressCallKey(call wire.Digest) key { return append(addressCalls.grown(len(call)), call[:]...) }

func escrowKey(rail wire.Rail) key { return key("#escrow " + rail) }

// RequestAddress implements persistence.Store.
func (s *Store) RequestAddress(request persistence.AddressRequest, call wire.Digest) error {
	return s.write(func(b *batch) (err error) {
		if filed, err := b.addressRequested(call); err != nil || filed {
			return err
		}
		if request.Address, err = b.address(request.Rail, request.Party); err != nil {
			return err
		}
		last, err := b.lastAddressRequest(request.Rail, request.Party)
		switch {
		case err != nil:
			return err
		case request.Address == "":
			return persistence.ErrNoAddress
		case request.IssuedAt < last.IssuedAt:
			return persistence.ErrSuperseded
		case request.Requested == request.Address:
			request.Requested = ""
		}
		b.set(addressCallKey(call), nil)
		b.encode(addressRequestKey(request.Rail, request.Party), request)
		return nil
	})
}

// AddressRequested implements persistence.Store.
func (s *Store) AddressRequested(call wire.Digest) (filed bool, err error) {
	err = s.view(func(r reader) error {
		filed, err = r.addressRequested(call)
		return err
	})
	return filed, err
}

func (r reader) addressRequested(call wire.Digest) (bool, error) {
	return r.exists(addressCallKey(call))
}

func (r reader) lastAddressRequest(rail wire.Rail, party wire.PartyID) (last persistence.AddressRequest, err error) {
	_, err = r.decode(addressRequestKey(rail, party), &last)
	return last, err
}

// AddressRequest implements persistence.Store.
func (s *Store) AddressRequest(rail wire.Rail, party wire.PartyID) (open *persistence.AddressRequest, err error) {
	err = s.view(func(r reader) error {
		last, err := r.lastAddressRequest(rail, party)
		if last.Requested != "" {
			open = &last
		}
		return err
	})
	return open, err
}

// EachAddressRequest implements persistence.Store.
func (s *Store) EachAddressRequest(visit func(*persistence.AddressRequest) error) error {
	return s.view(func(r reader) error {
		return r.scan(addressRequests, addressRequests, func(_ []byte, item *badger.Item) (bool, error) {
			var request persistence.AddressRequest
			err := readValue(item, func(value []byte) error { return json.Unmarshal(value, &request) })
			if err == nil && request.Requested != "" {
				err = visit(&request)
			}
			return true, err
		})
	})
}

// ApproveAddress implements persistence.Store.
func (s *Store) ApproveAddress(binding persistence.Binding) error {
	return s.write(func(b *batch) error {
		request, err := b.lastAddressRequest(binding.Rail, binding.Party)
		if err != nil {
			return err
		}
		if request.Requested == "" || request.Requested != binding.Address {
			return persistence.ErrNotRequested
		}
		request.AddressChange = wire.AddressChange{Binding: binding.Binding}
		b.encode(addressRequestKey(binding.Rail, binding.Party), request)
		b.bind([]persistence.Binding{binding})
		return nil
	})
}

// Escrow implements persistence.Store.
func (s *Store) Escrow(rail wire.Rail) (escrow persistence.Escrow, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(escrowKey(rail), &escrow)
		return err
	})
	return escrow, err
}

// SetEscrow implements persistence.Store.
func (s *Store) SetEscrow(rail wire.Rail, escrow persistence.Escrow) error {
	return s.write(func(b *batch) error {
		b.encode(escrowKey(rail), escrow)
		return nil
	})
}
