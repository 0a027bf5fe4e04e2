package limits

import (
	"errors"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"pact/engine/access"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// triesPerCode is how often one request may be tried, while its mail fails, before it counts again.
const triesPerCode = 10

// codeLimits guards mailboxes against floods, and codes against guessing.
type codeLimits struct {
	mutex     *sync.Mutex
	party     *buckets[wire.PartyID]
	address   *buckets[Address]
	recipient *buckets[string]
	server    *buckets[struct{}]
	tries     *otter.Cache[wire.Digest, int]
}

func newCodeLimits() codeLimits {
	return codeLimits{
		mutex:     new(sync.Mutex),
		party:     newBuckets[wire.PartyID]("codes for this party", rate.Every(10*time.Minute), 3),
		address:   newBuckets[Address]("codes asked from this address", rate.Every(5*time.Minute), 20),
		recipient: newBuckets[string]("codes for this mailbox", rate.Every(20*time.Minute), 5),
		server:    newBuckets[struct{}]("codes asked of this server", rate.Every(10*time.Second), 500),
		tries:     otter.Must(&otter.Options[wire.Digest, int]{MaximumSize: maxTracked}),
	}
}

// Code counts a request for a code against all of its limits, or against none if one refuses.
func (l *Limits) Code(from Address, call *wire.SignedCall, to access.Email) error {
	c, now := l.codes, l.now()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	tries, _ := c.tries.GetIfPresent(call.Digest())
	if tries%triesPerCode == 0 {
		if err := c.take(from, call.Signer, to.Mailbox(), now); err != nil {
			return err
		}
	}
	c.tries.Set(call.Digest(), tries+1)
	return nil
}

func (c codeLimits) take(from Address, party wire.PartyID, mailbox string, now time.Time) error {
	var longest *refusal.Error
	for _, refused := range []*refusal.Error{
		c.party.peek(party, now), c.address.peek(from, now), c.recipient.peek(mailbox, now), c.server.peek(struct{}{}, now),
	} {
		if refused != nil && (longest == nil || refused.WaitSeconds > longest.WaitSeconds) {
			longest = refused
		}
	}
	if longest != nil {
		return longest
	}
	return errors.Join(c.party.take(party, now), c.address.take(from, now), c.recipient.take(mailbox, now), c.server.take(struct{}{}, now))
}
