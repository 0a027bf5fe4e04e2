package society

import (
	"errors"
	"fmt"
	"strings"

	"pact/engine"
	"pact/engine/money"
)

var reasons = []engine.Reason{
	engine.ReasonCosigned, engine.ReasonSilence, engine.ReasonVerdict, engine.ReasonNoVerdict,
	engine.ReasonUnfunded, engine.ReasonUndelivered, engine.ReasonMutual,
}

// Report is the result of a run.
type Report struct {
	Agents  int      `json:"agents"`
	Seconds float64  `json:"seconds"` // of trading
	Seed    uint64   `json:"seed"`
	Notes   []string `json:"notes,omitempty"` // what this server keeps the run from showing

	Pacts   int                   `json:"pacts"`
	Kinds   map[string]int        `json:"kinds"`
	Endings map[engine.Reason]int `json:"endings"`
	Open    int                   `json:"open"`

	Requests    int      `json:"requests"`
	Latency     Latency  `json:"latency"`
	Throttled   int      `json:"throttled"` // answered 429 or 503, and sent again
	TooLate     int      `json:"tooLate"`   // refused because a deadline or another agent came first
	Errors      int      `json:"errors"`    // all others
	FirstErrors []string `json:"firstErrors,omitempty"`

	Conserved   bool     `json:"conserved"` // the audit found no fault
	Faults      int      `json:"faults"`
	FirstFaults []string `json:"firstFaults,omitempty"`
	Money       Money    `json:"money"`

	Wealth   []Standing `json:"wealth"`
	Timeline []Sample   `json:"-"`
}

// Money says where the agents' budgets are at the end.
type Money struct {
	Budgets  money.Amount `json:"budgets"`
	Cash     money.Amount `json:"cash"`
	Escrowed money.Amount `json:"escrowed"`
	Treasury money.Amount `json:"treasury"`
}

// Latency is in milliseconds, and leaves out long polls.
type Latency struct {
	P50 float64 `json:"p50Ms"`
	P99 float64 `json:"p99Ms"`
}

// Sample is one interval of a run.
type Sample struct {
	Latency
	Seconds           float64
	RequestsPerSecond float64
	Gain              map[Strategy]float64
}

// Standing is what the mean agent of a strategy has gained, in USDC.
type Standing struct {
	Strategy Strategy `json:"strategy"`
	Agents   int      `json:"agents"`
	Money    float64  `json:"money"`
	Work     float64  `json:"work"` // the worth of work received, less the cost of work done
	Gain     float64  `json:"gain"`
}

func standingOf(strategy Strategy, agents []*agent) Standing {
	s := Standing{Strategy: strategy}
	var inMoney, inWork money.Amount
	for _, a := range agents {
		if a.strategy == strategy {
			m, w := a.books.gain()
			s.Agents, inMoney, inWork = s.Agents+1, inMoney+m, inWork+w
		}
	}
	mean := func(sum money.Amount) float64 { return rounded(float64(sum) / float64(usdc) / float64(s.Agents)) }
	s.Money, s.Work, s.Gain = mean(inMoney), mean(inWork), mean(inMoney+inWork)
	return s
}

func meanGains(agents []*agent) map[Strategy]float64 {
	gains := map[Strategy]float64{}
	for _, strategy := range strategies {
		gains[strategy] = standingOf(strategy, agents).Gain
	}
	return gains
}

func (r *Report) rank(agents []*agent) {
	for _, strategy := range strategies {
		r.Wealth = append(r.Wealth, standingOf(strategy, agents))
	}
}

// Err says why the run failed, or is nil.
func (r *Report) Err() (err error) {
	if !r.Conserved {
		err = fmt.Errorf("the audit failed; fault 1 of %d: %s", r.Faults, r.FirstFaults[0])
	}
	if r.Errors > 0 {
		err = errors.Join(err, fmt.Errorf("unexpected error 1 of %d: %s", r.Errors, r.FirstErrors[0]))
	}
	return err
}

// Moral says whether cheating paid in this run.
func (r *Report) Moral() string {
	honest, best := r.Wealth[0], r.Wealth[1]
	for _, s := range r.Wealth[2:] {
		if s.Gain > best.Gain {
			best = s
		}
	}
	moral := "Cheating did not pay"
	if best.Gain >= honest.Gain {
		moral = "Honesty did not come first"
	}
	return fmt.Sprintf("%s: the mean honest agent gained %.2f USDC, and the mean %s, the best of the rest, %.2f.", moral, honest.Gain, best.Strategy, best.Gain)
}

// Audit sums up the audit in a sentence.
func (r *Report) Audit() string {
	if !r.Conserved {
		return fmt.Sprintf("The audit failed. Faults: %d.", r.Faults)
	}
	return fmt.Sprintf("Every history replays, and every agent's books match its statement. Of %s, the agents hold %s, escrow %s and the treasury %s.",
		r.Money.Budgets, r.Money.Cash, r.Money.Escrowed, r.Money.Treasury)
}

func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d agents made %d pacts in %g s: %d jobs, %d games, %d lotteries and %d links of chains.\n\n",
		r.Agents, r.Pacts, r.Seconds, r.Kinds[string(job)], r.Kinds[string(game)], r.Kinds[string(lottery)], r.Kinds[string(chain)])
	for _, reason := range reasons {
		fmt.Fprintf(&b, "  %-12s %7d\n", reason, r.Endings[reason])
	}
	if r.Open > 0 {
		fmt.Fprintf(&b, "  %-12s %7d\n", "still open", r.Open)
	}
	fmt.Fprintf(&b, "\n  %-12s %7s %8s %8s %8s\n", "mean, USDC", "agents", "money", "work", "gain")
	for _, s := range r.Wealth {
		fmt.Fprintf(&b, "  %-12s %7d %+8.2f %+8.2f %+8.2f  %s\n", s.Strategy, s.Agents, s.Money, s.Work, s.Gain, s.Strategy.Habit())
	}
	fmt.Fprintf(&b, "\n%s\n%d requests, p50 %.1f ms, p99 %.1f ms; %d throttled, %d too late, %d unexpected errors.\n",
		r.Moral(), r.Requests, r.Latency.P50, r.Latency.P99, r.Throttled, r.TooLate, r.Errors)
	for _, text := range r.FirstErrors {
		fmt.Fprintf(&b, "  %s\n", text)
	}
	fmt.Fprintln(&b, r.Audit())
	for _, text := range r.FirstFaults {
		fmt.Fprintf(&b, "  %s\n", text)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(&b, note)
	}
	return b.String()
}
