package society

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"

	"pact/engine/refusal"
)

// maxShown is how many errors, and how many of the audit's faults, a report spells out.
const maxShown = 5

// meter carries and counts the society's requests. No agent reads it.
type meter struct {
	transport *http.Transport

	mu                            sync.Mutex
	requests, throttled, tooLate  int
	errors                        int
	firstErrors                   []string
	latencies, sinceTheLastSample histogram
}

func newMeter() *meter {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, MaxAgents
	transport.ResponseHeaderTimeout = time.Minute
	return &meter{transport: transport}
}

// RoundTrip implements http.RoundTripper.
func (m *meter) RoundTrip(r *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := m.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	took := time.Since(start)
	if response.StatusCode == http.StatusInternalServerError { // even if another try then succeeds
		m.note(fmt.Errorf("%s %s: %s", r.Method, r.URL.Path, response.Status))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	switch {
	case response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable:
		m.throttled++
	case !strings.Contains(r.URL.RawQuery, "waitMs=") && r.URL.Path != "/v0/pull": // a long poll is slow on purpose
		m.latencies.add(took)
		m.sinceTheLastSample.add(took)
	}
	return response, nil
}

// note counts an error. It is expected only if a deadline or another agent came first.
func (m *meter) note(err error) {
	if err == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch refusal.CodeOf(err) {
	case refusal.WrongState, refusal.StaleNonce, refusal.OfferClosed:
		m.tooLate++
	default:
		if m.errors++; m.errors <= maxShown {
			m.firstErrors = append(m.firstErrors, err.Error())
		}
	}
}

func (m *meter) fill(r *Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.Requests, r.Throttled, r.TooLate, r.Latency = m.requests, m.throttled, m.tooLate, m.latencies.summary()
	r.Errors, r.FirstErrors = m.errors, m.firstErrors
	if m.throttled > m.requests/100 {
		r.Notes = append(r.Notes, "The server put off over 1% of the requests, so even honest agents may have missed deadlines. Give a longer --pace, or lift its rate limit.")
	}
}

// observe samples the run until ctx ends, and once more then.
func observe(ctx context.Context, length time.Duration, m *meter, agents []*agent, progress io.Writer) (timeline []Sample) {
	const maxSamples = 120
	start, interval := time.Now(), max(time.Second, length/maxSamples)
	requests, last := 0, start
	timeline = []Sample{{}} // the origin
	for running := true; running; {
		running = pause(ctx, interval-time.Since(start)%interval)
		now := time.Now()
		sample := Sample{Seconds: rounded(now.Sub(start).Seconds()), Gain: meanGains(agents)}
		m.mu.Lock()
		// The last interval is cut short, and would make a spike of a few requests.
		sample.RequestsPerSecond = math.Round(float64(m.requests-requests) / max(now.Sub(last), interval).Seconds())
		sample.Latency, m.sinceTheLastSample = m.sinceTheLastSample.summary(), histogram{}
		errors := m.errors
		requests, last = m.requests, now
		m.mu.Unlock()
		timeline = append(timeline, sample)

		phase := "trading"
		if sample.Seconds > length.Seconds()+0.5 {
			phase = "closing"
		}
		if running {
			_, _ = fmt.Fprintf(progress, "%4.0fs %s %6.0f requests/s  p99 %6.1f ms  %d errors  gain:", sample.Seconds, phase, sample.RequestsPerSecond, sample.P99, errors)
			for _, strategy := range strategies {
				_, _ = fmt.Fprintf(progress, " %s %+.1f", strategy, sample.Gain[strategy])
			}
			_, _ = fmt.Fprintln(progress)
		}
	}
	return timeline
}

// histogram counts durations from a microsecond to minutes, in buckets that are each 5% wider than the last.
type histogram struct {
	buckets [400]int
	count   int
}

const bucketGrowth = 1.05

func (h *histogram) add(d time.Duration) {
	bucket := int(math.Log(float64(d.Microseconds()+1)) / math.Log(bucketGrowth))
	h.buckets[min(bucket, len(h.buckets)-1)]++
	h.count++
}

func (h *histogram) summary() Latency { return Latency{h.quantileMs(0.5), h.quantileMs(0.99)} }

func (h *histogram) quantileMs(q float64) float64 {
	seen := 0
	for bucket, count := range h.buckets {
		if seen += count; count > 0 && float64(seen) >= q*float64(h.count) {
			return rounded(math.Pow(bucketGrowth, float64(bucket)+0.5) / 1000)
		}
	}
	return 0
}

func rounded(x float64) float64 { return math.Round(100*x) / 100 }
