package limits

import "sync"

// Load is an amount of work in hand.
type Load struct{ Requests, Bytes int }

// Places counts the requests that the server is working on. The zero value holds none.
type Places struct {
	mutex sync.Mutex
	held  Load
}

// Held returns what is in hand now.
func (p *Places) Held() Load {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.held
}

// Fits reports whether one more request with a body of that size stays within limit.
func (l Load) Fits(bytes int, limit Load) bool {
	return l.Requests < limit.Requests && l.Bytes+bytes <= limit.Bytes
}

// Enter takes a place if all that is then in hand is within limit. Work with a lower limit is so the first to be refused.
func (p *Places) Enter(bytes int, limit Load) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.held.Fits(bytes, limit) {
		return false
	}
	p.held = Load{p.held.Requests + 1, p.held.Bytes + bytes}
	return true
}

// Leave gives back what Enter took.
func (p *Places) Leave(bytes int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.held = Load{p.held.Requests - 1, p.held.Bytes - bytes}
}
