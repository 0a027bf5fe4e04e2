package limits

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// addressShare makes a quarter of the seats the most that one address holds.
	addressShare = 4
	// idleSample is how many idle connections are compared, so that a flood of arrivals costs little.
	idleSample = 64
)

// Seats bounds the connections of a server, and of each address. It makes room by
// cutting off a connection that has long waited for its client, so idle ones keep nobody out.
type Seats struct {
	config Config
	most   int

	mutex     sync.Mutex
	all       bench
	byAddress map[Address]*bench
}

// bench is some connections, and the count of their seats.
type bench struct {
	guests map[*Guest]struct{}
	seats  int
}

// Guest is one connection.
type Guest struct {
	CutOff func()

	waitingSince atomic.Int64 // after epoch; 0 while it is the server's turn
	from         Address      // zero if it has no share to keep to
	seats        int
}

var epoch = time.Now()

// Wait notes that the server now waits for the client to send or to take bytes.
func (g *Guest) Wait() { g.waitingSince.Store(int64(time.Since(epoch)) + 1) }

// Resume ends a Wait.
func (g *Guest) Resume() { g.waitingSince.Store(0) }

// NewSeats returns that many free seats.
func NewSeats(config Config, most int) *Seats {
	return &Seats{config: config, most: most, byAddress: map[Address]*bench{}}
}

// Take brings a guest's seats up to count, and reports whether there was room.
// A trusted proxy speaks for many, so it has no share to keep to.
func (s *Seats) Take(g *Guest, peer netip.Addr, count int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if g.seats == 0 && s.config.On && !s.config.trusts(peer.Unmap().WithZone("")) {
		g.from = s.config.AddressOf(peer, nil)
	}
	more := count - g.seats
	if more <= 0 {
		return true
	}
	own := s.byAddress[g.from]
	if own != nil && !s.makeRoom(own, max(s.most/addressShare, count)-more, g) || !s.makeRoom(&s.all, s.most-more, g) {
		return false
	}
	if g.from != (Address{}) {
		if own == nil {
			own = new(bench)
		}
		own.add(g, more)
		s.byAddress[g.from] = own
	}
	s.all.add(g, more)
	g.seats = count
	return true
}

func (s *Seats) makeRoom(b *bench, most int, spared *Guest) bool {
	for b.seats > most {
		idle := b.longestIdle(spared)
		if idle == nil {
			return false
		}
		s.unseat(idle)
		idle.CutOff()
	}
	return true
}

// Leave frees the seats that a guest still has.
func (s *Seats) Leave(g *Guest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.unseat(g)
}

func (s *Seats) unseat(g *Guest) {
	if own := s.byAddress[g.from]; own != nil {
		if own.remove(g); own.seats == 0 {
			delete(s.byAddress, g.from)
		}
	}
	s.all.remove(g)
	g.seats = 0
}

func (b *bench) add(g *Guest, seats int) {
	if b.guests == nil {
		b.guests = map[*Guest]struct{}{}
	}
	b.guests[g] = struct{}{}
	b.seats += seats
}

func (b *bench) remove(g *Guest) {
	delete(b.guests, g)
	b.seats -= g.seats
}

// longestIdle picks from a sample, which the order of a map makes a random one.
func (b *bench) longestIdle(spared *Guest) (longest *Guest) {
	var earliest int64
	compared := 0
	for g := range b.guests {
		since := g.waitingSince.Load()
		if since == 0 || g == spared {
			continue
		}
		if longest == nil || since < earliest {
			longest, earliest = g, since
		}
		if compared++; compared == idleSample {
			break
		}
	}
	return longest
}
