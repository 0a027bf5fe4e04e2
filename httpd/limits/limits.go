// Package limits keeps one address or one signer from using up a server.
package limits

import (
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"pact/engine/wire"
)

const (
	// burstSeconds is how many seconds' worth of its rate a client may spend at once.
	burstSeconds = 10
	// MaxPolls is how many long polls one address may have parked.
	MaxPolls = 1000
	// One address may have two largest blobs under way, or maxUploads small ones.
	uploadBlobs, maxUploads = 2, 512
)

// Config sets the limits.
type Config struct {
	On                      bool // the limits on codes hold either way
	AddressRate, SignerRate int  // each second
	MaxBlobBytes            int64
	TrustedProxies          []Network
	Clock                   wire.Clock
}

// Limits is the limits of one server. Its callers skip all but Code unless On is set.
type Limits struct {
	Config
	requests *buckets[Address]
	calls    *buckets[wire.PartyID]
	counted  *otter.Cache[signedCall, struct{}]
	polls    *shares
	uploads  *shares

	codes codeLimits
}

type signedCall struct {
	signer wire.PartyID
	digest wire.Digest
}

// New returns limits that nothing has been counted against.
func New(config Config) *Limits {
	return &Limits{
		Config:   config,
		requests: newBuckets[Address]("requests from this address", rate.Limit(config.AddressRate), config.AddressRate*burstSeconds),
		calls:    newBuckets[wire.PartyID]("calls by this signer", rate.Limit(config.SignerRate), config.SignerRate*burstSeconds),
		counted:  otter.Must(&otter.Options[signedCall, struct{}]{MaximumSize: maxTracked}),
		polls:    newShares("long polls", MaxPolls),
		uploads:  newShares("uploads", uploadBlobs*config.MaxBlobBytes),
		codes:    newCodeLimits(),
	}
}

func (l *Limits) now() time.Time { return time.UnixMilli(int64(l.Clock())) }

// Request counts a request against its address.
func (l *Limits) Request(from Address) error { return l.requests.take(from, l.now()) }

// Call counts a verified call against its signer, unless it was counted before or tookEffect.
func (l *Limits) Call(signer wire.PartyID, digest wire.Digest, tookEffect func() bool) error {
	call := signedCall{signer, digest}
	if _, counted := l.counted.GetIfPresent(call); counted || tookEffect() {
		return nil
	}
	var refused error
	l.counted.ComputeIfAbsent(call, func() (_ struct{}, cancel bool) {
		refused = l.calls.take(signer, l.now())
		return struct{}{}, refused != nil
	})
	return refused
}

// Poll holds a place for a long poll until release is called.
func (l *Limits) Poll(from Address) (release func(), err error) { return l.polls.hold(from, 1) }

// Upload holds room for an upload until release is called. A negative size is unknown, and counts as the largest.
func (l *Limits) Upload(from Address, size int64) (release func(), err error) {
	if size < 0 || size > l.MaxBlobBytes {
		size = l.MaxBlobBytes
	}
	return l.uploads.hold(from, max(size, l.uploads.each/maxUploads, 1))
}

// shares bounds what each address holds at one time. It has an entry only while a request is open.
type shares struct {
	what  string
	each  int64
	mutex sync.Mutex
	held  map[Address]int64
}

func newShares(what string, each int64) *shares {
	return &shares{what: what, each: each, held: map[Address]int64{}}
}

func (s *shares) hold(from Address, amount int64) (release func(), err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.held[from]+amount > s.each {
		return nil, tooMany(s.what+" from this address at once", time.Second)
	}
	s.held[from] += amount
	return func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.held[from] -= amount; s.held[from] == 0 {
			delete(s.held, from)
		}
	}, nil
}
