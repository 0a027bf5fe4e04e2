package society

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Parse(pageText))

// plot is a line chart over time, laid out in SVG units.
type plot struct {
	Title                    string
	Width, Height            float64
	Left, Right, Top, Bottom float64
	Closing                  float64 // where trading stops
	XTicks, YTicks           []tick
	Lines                    []line
}

type tick struct {
	At    float64
	Label string
}

type line struct {
	Name, Points string
	value        func(Sample) float64
}

type bar struct {
	Name     string
	Count    int
	Y, Width int
}

// WriteHTML writes the report as one page that loads nothing else.
func (r *Report) WriteHTML(w io.Writer) error {
	var gains []line
	for _, strategy := range strategies {
		gains = append(gains, line{Name: string(strategy), value: func(s Sample) float64 { return s.Gain[strategy] }})
	}
	return page.Execute(w, struct {
		*Report
		Gains, Throughput, Latencies plot
		Bars                         []bar
	}{
		r,
		r.plot("Mean gain in wealth per agent, USDC", 960, 320, gains...),
		r.plot("Requests a second", 470, 230, line{Name: "requests", value: func(s Sample) float64 { return s.RequestsPerSecond }}),
		r.plot("Latency without long polls, ms", 470, 230,
			line{Name: "p50", value: func(s Sample) float64 { return s.P50 }}, line{Name: "p99", value: func(s Sample) float64 { return s.P99 }}),
		r.bars(),
	})
}

func (r *Report) plot(title string, width, height float64, lines ...line) plot {
	p := plot{Title: title, Width: width, Height: height, Left: 48, Right: width - 14, Top: 10, Bottom: height - 26}
	var low, high float64
	end := r.Seconds
	for _, sample := range r.Timeline {
		end = max(end, sample.Seconds)
		for _, l := range lines {
			low, high = min(low, l.value(sample)), max(high, l.value(sample))
		}
	}
	step := roundStep(max(high-low, 1))
	first, last := math.Floor(low/step), max(math.Ceil(high/step), 1)
	x := func(seconds float64) float64 { return rounded(p.Left + (p.Right-p.Left)*seconds/end) }
	y := func(value float64) float64 {
		return rounded(p.Bottom - (p.Bottom-p.Top)*(value/step-first)/(last-first))
	}
	label := func(value float64) string { return strconv.FormatFloat(rounded(value), 'f', -1, 64) }
	for n := first; n <= last; n++ {
		p.YTicks = append(p.YTicks, tick{y(n * step), label(n * step)})
	}
	for seconds := 0.0; seconds <= end; seconds += roundStep(end) {
		p.XTicks = append(p.XTicks, tick{x(seconds), label(seconds) + " s"})
	}
	p.Closing = x(r.Seconds)
	for _, l := range lines {
		var points strings.Builder
		for _, sample := range r.Timeline {
			fmt.Fprintf(&points, "%g,%g ", x(sample.Seconds), y(l.value(sample)))
		}
		p.Lines = append(p.Lines, line{Name: l.Name, Points: points.String()})
	}
	return p
}

// roundStep returns the 1, 2 or 5 times a power of ten that cuts span into at most eight parts.
func roundStep(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/8)))
	for _, factor := range []float64{1, 2, 5} {
		if 8*factor*power >= span {
			return factor * power
		}
	}
	return 10 * power
}

func (r *Report) bars() (bars []bar) {
	const longest, rowHeight = 780, 26
	most := 1
	for _, count := range r.Endings {
		most = max(most, count)
	}
	for i, reason := range reasons {
		bars = append(bars, bar{string(reason), r.Endings[reason], i * rowHeight, longest * r.Endings[reason] / most})
	}
	return bars
}
