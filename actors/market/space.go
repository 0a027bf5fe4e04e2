package market

import (
	"sync"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// The limits on open offers, which bound the memory of the index.
const (
	MaxOffersPerSeller = 1000
	MaxBytesPerSeller  = 4 << 20
	MaxOffers          = 250_000
	MaxBytes           = 256 << 20

	bytesPerKeyword = 12 // its hash, and its place in a bitmap
)

type usage struct{ offers, bytes int }

func (u usage) plus(e *entry, times int) usage {
	return usage{u.offers + times, u.bytes + times*(len(e.signed)+bytesPerKeyword*len(e.keywords))}
}

// space counts the offers that are open or on their way to the disk.
type space struct {
	mutex    sync.Mutex
	total    usage
	bySeller map[wire.PartyID]usage
}

// reserve is take within the limits.
func (s *space) reserve(e *entry) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch own, total := s.bySeller[e.seller].plus(e, 1), s.total.plus(e, 1); {
	case own.offers > MaxOffersPerSeller || own.bytes > MaxBytesPerSeller:
		return refusal.New(refusal.OverLimit, "this seller is at its limit of %d open offers or %d bytes of them; retract one first",
			MaxOffersPerSeller, MaxBytesPerSeller)
	case total.offers > MaxOffers || total.bytes > MaxBytes:
		return refusal.New(refusal.Overloaded, "the server is at its limit of %d open offers or %d bytes of them", MaxOffers, MaxBytes)
	}
	s.count(e, 1)
	return nil
}

func (s *space) take(e *entry) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.count(e, 1)
}

func (s *space) free(e *entry) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.count(e, -1)
}

func (s *space) count(e *entry, times int) {
	if s.bySeller == nil {
		s.bySeller = map[wire.PartyID]usage{}
	}
	s.total, s.bySeller[e.seller] = s.total.plus(e, times), s.bySeller[e.seller].plus(e, times)
	if s.bySeller[e.seller].offers == 0 {
		delete(s.bySeller, e.seller)
	}
}
