package bench

import (
	"fmt"
	"slices"
	"strings"
)

// Figures are the measures of one run, or the medians of several.
type Figures struct {
	Trades          int     `json:"trades"`
	TradesPerSecond float64 `json:"tradesPerSecond"`
	CPUMicros       float64 `json:"cpuMicrosPerTrade,omitzero"` // the server's; 0 if it is not our child
	WriteP50Millis  float64 `json:"writeP50Ms"`
	WriteP99Millis  float64 `json:"writeP99Ms"`
	PendingPayouts  int     `json:"pendingPayouts"` // when the load stopped
}

// Result is all that was measured of one server.
type Result struct {
	Median Figures   `json:"median"`
	Runs   []Figures `json:"runs"`
}

// Report is the outcome of a Plan.
type Report struct {
	Load     Load    `json:"load"`
	Seconds  float64 `json:"secondsPerRun"`
	Pact     Result  `json:"pact"`
	Baseline *Result `json:"baseline,omitzero"`
	Ratio    float64 `json:"ratio,omitzero"` // of the median trades per second
}

func summarize(runs []Figures) Result {
	return Result{Runs: runs, Median: Figures{
		Trades:          median(runs, func(f Figures) int { return f.Trades }),
		TradesPerSecond: median(runs, func(f Figures) float64 { return f.TradesPerSecond }),
		CPUMicros:       median(runs, func(f Figures) float64 { return f.CPUMicros }),
		WriteP50Millis:  median(runs, func(f Figures) float64 { return f.WriteP50Millis }),
		WriteP99Millis:  median(runs, func(f Figures) float64 { return f.WriteP99Millis }),
		PendingPayouts:  median(runs, func(f Figures) int { return f.PendingPayouts }),
	}}
}

func median[N int | float64](runs []Figures, of func(Figures) N) N {
	values := make([]N, len(runs))
	for i, run := range runs {
		values[i] = of(run)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// String gives the medians as a table.
func (r *Report) String() string {
	var table strings.Builder
	fmt.Fprintf(&table, "%d pairs, %d-byte terms", r.Load.Pairs, r.Load.TermsBytes)
	if r.Load.FreshKeys {
		table.WriteString(", new keys for every pact")
	}
	if r.Load.Rate > 0 {
		fmt.Fprintf(&table, ", %g trades/s offered", r.Load.Rate)
	}
	fmt.Fprintf(&table, "; medians of %d × %s\n\n", len(r.Pact.Runs), r.Load.For)

	row := func(name, rate, cpu, p50, p99 string) {
		fmt.Fprintf(&table, "%-9s %9s %11s %11s %11s\n", name, rate, cpu, p50, p99)
	}
	row("", "trades/s", "CPU/trade", "write p50", "write p99")
	server := func(name string, f Figures) {
		row(name, cell("%.0f", f.TradesPerSecond), cell("%.0f µs", f.CPUMicros), cell("%.2f ms", f.WriteP50Millis), cell("%.2f ms", f.WriteP99Millis))
	}
	ours := r.Pact.Median
	server("pact", ours)
	if r.Baseline != nil {
		theirs := r.Baseline.Median
		server("baseline", theirs)
		row("ratio", cell("%.2f×", r.Ratio), ratio(ours.CPUMicros, theirs.CPUMicros),
			ratio(ours.WriteP50Millis, theirs.WriteP50Millis), ratio(ours.WriteP99Millis, theirs.WriteP99Millis))
	}
	return table.String()
}

const notMeasured = "-"

func cell(format string, value float64) string {
	if value == 0 {
		return notMeasured
	}
	return fmt.Sprintf(format, value)
}

func ratio(ours, theirs float64) string {
	if theirs == 0 {
		return notMeasured
	}
	return cell("%.2f×", ours/theirs)
}
