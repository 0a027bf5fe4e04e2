// Package signatures checks Ed25519 signatures for a busy server. It accepts
// exactly what wire.Verify accepts, in about half the time under load.
package signatures

import (
	"crypto/rand"
	"runtime"
	"sync"

	"github.com/maypok86/otter/v2"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"pact/engine/wire"
	"pact/persistence/crowd"
)

const (
	maxBatch     = 64
	cachedKeys   = 4096 // about 2 KB each
	cachedChecks = 8192
)

// Checker gathers the checks that are waiting at the same moment into one batch. It never waits for more.
type Checker struct {
	keys    *otter.Cache[wire.PartyID, *ed25519.ExpandedPublicKey]
	passed  *otter.Cache[claim, struct{}]
	waiting chan *check
	stop    chan struct{}
	workers sync.WaitGroup
}

type claim struct {
	signer wire.PartyID
	digest wire.Digest
	sig    wire.Signature
}

type check struct {
	claim
	key   *ed25519.ExpandedPublicKey
	valid chan bool
}

// Start returns a running Checker.
func Start() *Checker {
	c := &Checker{
		keys:    otter.Must(&otter.Options[wire.PartyID, *ed25519.ExpandedPublicKey]{MaximumSize: cachedKeys}),
		passed:  otter.Must(&otter.Options[claim, struct{}]{MaximumSize: cachedChecks}),
		waiting: make(chan *check),
		stop:    make(chan struct{}),
	}
	for range max(runtime.GOMAXPROCS(0)/2, 1) {
		c.workers.Go(c.work)
	}
	return c
}

// Stop ends the workers. Later checks run on their caller's goroutine.
func (c *Checker) Stop() {
	close(c.stop)
	c.workers.Wait()
}

// Verify is a wire.Verifier.
func (c *Checker) Verify(signer wire.PartyID, digest wire.Digest, sig wire.Signature) bool {
	key, ok := c.keys.GetIfPresent(signer)
	if !ok {
		public, err := signer.PublicKey()
		if err != nil {
			return false
		}
		if key, err = ed25519.NewExpandedPublicKey(public); err != nil {
			return false
		}
		c.keys.Set(signer, key)
	}
	pending := &check{claim{signer, digest, sig}, key, make(chan bool, 1)}
	select {
	case c.waiting <- pending:
		return <-pending.valid
	case <-c.stop:
		return wire.Verify(signer, digest, sig)
	}
}

// VerifyTwice is Verify for a body that is expected again, as a fund is after its 402: the second check is free.
func (c *Checker) VerifyTwice(signer wire.PartyID, digest wire.Digest, sig wire.Signature) bool {
	claim := claim{signer, digest, sig}
	if _, ok := c.passed.Invalidate(claim); ok {
		return true
	}
	if !c.Verify(signer, digest, sig) {
		return false
	}
	c.passed.Set(claim, struct{}{})
	return true
}

func (c *Checker) work() {
	verifier := ed25519.NewBatchVerifierWithCapacity(maxBatch)
	batch := make([]*check, 0, maxBatch)
	for {
		select {
		case <-c.stop:
			return
		case first := <-c.waiting:
			batch = append(batch[:0], first)
			crowd.Gather(func() int {
				batch = c.gather(batch)
				return len(batch)
			})
		}
		if only := batch[0]; len(batch) == 1 {
			only.valid <- ed25519.VerifyExpanded(only.key, only.digest[:], only.sig[:])
			continue
		}
		verifier.Reset()
		for _, pending := range batch {
			verifier.AddExpanded(pending.key, pending.digest[:], pending.sig[:])
		}
		_, valid := verifier.Verify(rand.Reader)
		for i, pending := range batch {
			pending.valid <- valid[i]
		}
	}
}

func (c *Checker) gather(batch []*check) []*check {
	for len(batch) < maxBatch {
		select {
		case pending := <-c.waiting:
			batch = append(batch, pending)
		default:
			return batch
		}
	}
	return batch
}
