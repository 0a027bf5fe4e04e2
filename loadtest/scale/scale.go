// Package scale measures a server whose store is large. It reaches the server only over HTTP.
package scale

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"pact/engine/wire"
	"pact/loadtest/child"
)

// Plan says how large each measure is.
type Plan struct {
	Executable string
	Dir        string   // keeps the store for the next run; "" is a temporary folder
	Only       []string // names of measures; none means all
	Pacts      int
	TradeFor   time.Duration // on each store
	Reads      int           // of each kind of page
	Deadlines  int           // a thousand fall due each second
	Entrants   int           // of the lottery, beside its operator
	BlobBytes  int64
	Rest       time.Duration // before a server counts as idle
}

// Full is the plan at its real size.
var Full = Plan{Pacts: 1_000_000, TradeFor: 15 * time.Second, Reads: 300, Deadlines: 10_000, Entrants: 299, BlobBytes: 256 << 20, Rest: 10 * time.Second}

type measure struct {
	name string
	take func(*run, context.Context) error
}

// Memory and starts come last, so that they meet a server that has worked.
var measures = []measure{
	{"pages", (*run).pages}, {"lottery", (*run).lottery}, {"deadlines", (*run).deadlines}, {"trades", (*run).trades},
	{"blob", (*run).blob}, {"memory", (*run).memory}, {"start", (*run).starts},
}

// Figure is one result.
type Figure struct {
	Measure string  `json:"measure"`
	Name    string  `json:"name"`
	Value   float64 `json:"value"`
	Unit    string  `json:"unit"`
}

// Report is the outcome of a Plan.
type Report struct {
	Pacts   int      `json:"openPacts"`
	Figures []Figure `json:"figures"`
}

// String gives the figures as a table.
func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d open pacts stored\n\n", r.Pacts)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, f := range r.Figures {
		fmt.Fprintf(table, "%s\t%s\t%9.2f %s\n", f.Measure, f.Name, f.Value, f.Unit)
	}
	_ = table.Flush() // a Builder takes every write
	return text.String()
}

// run is a Plan under way.
type run struct {
	Plan
	dir      string
	server   *child.Server
	http     *http.Client
	keys     []wire.Key
	progress io.Writer
	measure  string
	report   Report
}

func (r *run) note(name string, value float64, unit string) {
	r.report.Figures = append(r.report.Figures, Figure{r.measure, name, value, unit})
}

func (r *run) noteTime(name string, took time.Duration) { r.note(name, took.Seconds()*1e3, "ms") }

func (r *run) noteBytes(name string, bytes int64) { r.note(name, float64(bytes)/(1<<20), "MiB") }

func (p Plan) check() error {
	if p.Pacts < 1 {
		return errors.New("--pacts must be at least 1")
	}
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	for _, name := range p.Only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--only takes %s, not %q", strings.Join(names, ", "), name)
		}
	}
	return nil
}

// Run fills the store as far as it needs to, and takes the measures.
func (p Plan) Run(ctx context.Context, progress io.Writer) (_ *Report, err error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	r := &run{Plan: p, dir: p.Dir, progress: progress, keys: population(), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}}
	if r.dir == "" {
		if r.dir, err = os.MkdirTemp("", "pact-scale-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(r.dir)
	}
	if r.report.Pacts, err = claim(r.dir); err != nil {
		return nil, err
	}
	if r.server, err = child.Pact(ctx, p.Executable, r.dir); err != nil {
		return nil, err
	}
	err = r.takeAll(ctx)
	r.http.CloseIdleConnections()
	if log := r.server.Stop(); err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\nthe server's log ends:\n%s", err, log)
	}
	return &r.report, err
}

func (r *run) takeAll(ctx context.Context) error {
	if err := r.fill(ctx, r.Pacts); err != nil {
		return fmt.Errorf("filling the store: %w", err)
	}
	for _, m := range measures {
		if len(r.Only) > 0 && !slices.Contains(r.Only, m.name) {
			continue
		}
		r.measure = m.name
		fmt.Fprintln(r.progress, "measuring", m.name)
		if err := r.settle(ctx); err != nil {
			return err
		}
		if err := m.take(r, ctx); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}
