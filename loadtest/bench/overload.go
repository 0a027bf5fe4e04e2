package bench

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"pact/engine"
	"pact/engine/wire"
	"pact/loadtest/child"
)

const (
	maxOverload    = 30 * time.Second
	maxSignedBytes = 1 << 30
	// Capacity is what this many connections get done, back to back.
	calmConnections = 200
	watchedPacts    = 100
	// deadlineLead is the time allowed for creating the pacts whose deadlines are watched.
	deadlineLead = time.Second
)

// Overload is a flood of new pacts, with deadlines and fundings of older ones in the midst of it.
type Overload struct {
	Times       float64 // the capacity
	For         time.Duration
	Connections int
	TermsBytes  int
}

// Latency sums up the times of some requests, as their client saw them.
type Latency struct {
	Count     int     `json:"count"`
	P50Millis float64 `json:"p50Ms"`
	P99Millis float64 `json:"p99Ms"`
}

func latencyOf(times []time.Duration) Latency {
	if len(times) == 0 {
		return Latency{}
	}
	slices.Sort(times)
	return Latency{len(times), percentile(times, 50).Seconds() * 1e3, percentile(times, 99).Seconds() * 1e3}
}

func (l Latency) String() string {
	return fmt.Sprintf("p50 %.0f ms, p99 %.0f ms", l.P50Millis, l.P99Millis)
}

// OverloadReport is the outcome of an Overload.
type OverloadReport struct {
	Capacity float64 `json:"capacityPerSecond"`
	Seconds  float64 `json:"seconds"` // until the last answer
	Accepted Latency `json:"accepted"`
	Shed     Latency `json:"shed"`
	Funded   Latency `json:"funded"` // the run fails if one of these is shed

	Deadlines          int     `json:"deadlines"`
	MeanLateMillis     float64 `json:"meanLateMs"`
	AllLateUnderMillis float64 `json:"allLateUnderMs"`
	PeakMiBBefore      float64 `json:"peakResidentMiBBefore"`
	PeakMiB            float64 `json:"peakResidentMiB"`
	// RecoveryMillis runs from the end of the load until all of it is answered and a whole new trade has settled.
	RecoveryMillis float64 `json:"recoveryMs"`
}

func (r *OverloadReport) String() string {
	accepted, shed := float64(r.Accepted.Count)/r.Seconds, float64(r.Shed.Count)/r.Seconds
	return fmt.Sprintf(`capacity   %6.0f creates/s
offered    %6.0f /s, %.1f× the capacity, for %.1f s
accepted   %6.0f /s, %s
shed       %6.0f /s, %s
fundings   %6d of older pacts, none shed, %s
deadlines  %6d fell due, %.0f ms late on average, all under %.0f ms
memory     %6.0f MiB resident at the peak, %.0f MiB before
recovery   %6.0f ms until the backlog was answered and a new trade had settled
`, r.Capacity, accepted+shed, (accepted+shed)/r.Capacity, r.Seconds, accepted, r.Accepted, shed, r.Shed, r.Funded.Count, r.Funded,
		r.Deadlines, r.MeanLateMillis, r.AllLateUnderMillis, r.PeakMiB, r.PeakMiBBefore, r.RecoveryMillis)
}

// Run starts a server from executable, and overloads it.
func (o Overload) Run(ctx context.Context, executable string) (*OverloadReport, error) {
	switch {
	case !(o.Times > 0 && o.Times <= 1000):
		return nil, errors.New("--times must be above 0 and at most 1000")
	case o.For > maxOverload:
		return nil, fmt.Errorf("--for must be at most %s", maxOverload)
	case o.Connections < 1 || o.Connections > maxPairs:
		return nil, fmt.Errorf("--connections must be between 1 and %d", maxPairs)
	}
	if err := (Load{Pairs: 1, For: o.For, TermsBytes: o.TermsBytes}).check(); err != nil {
		return nil, err
	}
	dataDir, err := os.MkdirTemp("", "pact-overload-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dataDir)
	server, err := child.Pact(ctx, executable, dataDir)
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	return o.measure(ctx, server.URL)
}

func (o Overload) measure(ctx context.Context, server string) (_ *OverloadReport, err error) {
	address, err := parseServer(server)
	if err != nil {
		return nil, err
	}
	report := &OverloadReport{}
	if report.Capacity, err = o.capacity(ctx, address); err != nil {
		return nil, err
	}
	// A call that is shed is sent again, so only those that can be accepted need signing.
	f, err := newFlood(ctx, address, o.Connections, o.Connections+int(2*report.Capacity*o.For.Seconds()), o.TermsBytes)
	if err != nil {
		return nil, err
	}
	defer f.close()
	agent := newPair(connect(address), Load{TermsBytes: minTermsBytes})
	defer agent.close()
	before, err := agent.get("/metrics")
	if err != nil {
		return nil, err
	}
	report.PeakMiBBefore = peakMiB(before)
	start := time.Now().Add(deadlineLead)
	ids, err := o.plant(address, start)
	if err != nil {
		return nil, err
	}
	sleep(ctx, time.Until(start))

	var funding errgroup.Group
	funder := newPair(connect(address), Load{TermsBytes: minTermsBytes})
	defer funder.close()
	start = time.Now()
	funding.Go(func() error {
		for i := 0; i < len(ids) && time.Since(start) < o.For; i++ {
			if _, err := funder.act(ids[i].buyer, ids[i].id, wire.ActionFund, struct{}{}); err != nil {
				return err
			}
		}
		return nil
	})
	accepted, shed, err := f.run(ctx, o.For, o.Times*report.Capacity)
	report.Seconds = time.Since(start).Seconds()
	if err := errors.Join(err, funding.Wait()); err != nil {
		return nil, err
	}
	if time.Since(start) < o.For {
		return nil, errors.New("the signed calls ran out: shorten --for, or lower --terms-bytes")
	}
	if err := agent.trade(); err != nil {
		return nil, fmt.Errorf("after the overload: %w", err)
	}
	report.RecoveryMillis = (time.Since(start) - o.For).Seconds() * 1e3
	report.Accepted, report.Shed, report.Funded = latencyOf(accepted), latencyOf(shed), latencyOf(funder.writes)
	after, err := agent.get("/metrics")
	report.readMetrics(after)
	return report, err
}

func (o Overload) capacity(ctx context.Context, server *url.URL) (perSecond float64, err error) {
	length := min(o.For, time.Second)
	f, err := newFlood(ctx, server, calmConnections, min(int(20_000*length.Seconds())+1, (256<<20)/o.TermsBytes), o.TermsBytes)
	if err != nil {
		return 0, err
	}
	defer f.close()
	start := time.Now()
	accepted, _, err := f.run(ctx, length, 0)
	if err == nil && len(accepted) == 0 {
		err = fmt.Errorf("no call was accepted within %s: run for longer", length)
	}
	return float64(len(accepted)) / time.Since(start).Seconds(), err
}

type unfunded struct {
	id    string
	buyer wire.Key
}

// plant creates pacts that expire all through the overload, and returns as many others that wait to be funded.
func (o Overload) plant(server *url.URL, start time.Time) ([]unfunded, error) {
	waiting := make([]unfunded, watchedPacts)
	var creates errgroup.Group
	for i := range waiting {
		creates.Go(func() error {
			p := newPair(connect(server), Load{TermsBytes: minTermsBytes})
			defer p.close()
			due := start.Add(o.For * time.Duration(i) / watchedPacts)
			if _, err := p.createWith(max(wire.Millis(time.Until(due).Milliseconds()), engine.MinMockWindow)); err != nil {
				return err
			}
			id, err := p.create()
			waiting[i] = unfunded{id, p.buyer}
			return err
		})
	}
	return waiting, creates.Wait()
}

func (r *OverloadReport) readMetrics(page []byte) {
	const lateness = "pact_deadline_lateness_seconds"
	r.PeakMiB, r.Deadlines = peakMiB(page), int(metric(page, lateness+"_count (.+)"))
	r.MeanLateMillis = metric(page, lateness+"_sum (.+)") * 1e3 / float64(max(r.Deadlines, 1))
	r.AllLateUnderMillis = metric(page, fmt.Sprintf(`%s_bucket\{le="([\d.e+-]+)"\} %d`, lateness, r.Deadlines)) * 1e3
}

func peakMiB(page []byte) float64 {
	return metric(page, "process_resident_memory_peak_bytes (.+)") / (1 << 20)
}

// metric returns the number that line captures where it first matches, and 0 if it does not.
func metric(page []byte, line string) float64 {
	match := regexp.MustCompile("(?m)^" + line + "$").FindSubmatch(page)
	if match == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(string(match[1]), 64)
	return value
}
