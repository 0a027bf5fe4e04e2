package limits

import (
	"math"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"pact/engine/refusal"
)

// maxTracked bounds each table. A full one forgets the keys that it sees least, which are not those near a limit.
const maxTracked = 100_000

// buckets is a token bucket for each key.
type buckets[K comparable] struct {
	what  string
	rate  rate.Limit
	burst int
	byKey *otter.Cache[K, *rate.Limiter]
}

func newBuckets[K comparable](what string, refill rate.Limit, burst int) *buckets[K] {
	return &buckets[K]{what, refill, burst, otter.Must(&otter.Options[K, *rate.Limiter]{MaximumSize: maxTracked})}
}

func (b *buckets[K]) take(key K, now time.Time) error {
	bucket, _ := b.byKey.ComputeIfAbsent(key, func() (_ *rate.Limiter, cancel bool) { return rate.NewLimiter(b.rate, b.burst), false })
	if bucket.AllowN(now, 1) {
		return nil
	}
	return b.refuse(bucket, now)
}

// peek returns the refusal that take would give, and takes nothing.
func (b *buckets[K]) peek(key K, now time.Time) *refusal.Error {
	if bucket, known := b.byKey.GetIfPresent(key); known && bucket.TokensAt(now) < 1 {
		return b.refuse(bucket, now)
	}
	return nil
}

func (b *buckets[K]) refuse(bucket *rate.Limiter, now time.Time) *refusal.Error {
	return tooMany(b.what, time.Duration((1-bucket.TokensAt(now))/float64(b.rate)*float64(time.Second)))
}

func tooMany(what string, wait time.Duration) *refusal.Error {
	seconds := max(int64(math.Ceil(wait.Seconds())), 1)
	refused := refusal.New(refusal.RateLimited, "too many %s; try again in %s", what, time.Duration(seconds)*time.Second)
	refused.WaitSeconds = seconds
	return refused
}
