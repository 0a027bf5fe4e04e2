package explorer

import (
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

var wording = template.FuncMap{
	"text": visible, "excerpt": excerpt, "short": short, "webLink": webLink, "total": total, "percent": percent, "count": count,
	"iso":     func(at wire.Millis) string { return utc(at).Format(time.RFC3339) },
	"date":    func(at wire.Millis) string { return utc(at).Format("2 Jan 2006, 15:04:05 UTC") },
	"state":   func(state engine.State) string { return stateWords[state] },
	"ending":  func(reason engine.Reason) string { return endingWords[reason] },
	"ruling":  func(ruling engine.Ruling) string { return rulingWords[ruling] },
	"verb":    func(verb engine.Verb) string { return verbWords[verb] },
	"hasFile": func(item engine.Evidence) bool { return item.Blob != wire.Digest{} },
}

var stateWords = map[engine.State]string{
	engine.Created: "Awaiting funds", engine.Active: "In progress", engine.Proposed: "In review",
	engine.Disputed: "Disputed", engine.Settled: "Settled", engine.Cancelled: "Cancelled",
}

var endingWords = map[engine.Reason]string{
	engine.ReasonCosigned:    "Everyone agreed to the proposal.",
	engine.ReasonSilence:     "No one objected in time, so the proposal stood.",
	engine.ReasonVerdict:     "The evaluator decided the dispute.",
	engine.ReasonNoVerdict:   "No verdict came in time.",
	engine.ReasonUnfunded:    "It was not funded in time. Whatever was paid in goes back.",
	engine.ReasonUndelivered: "Nothing was delivered in time. The money goes back.",
	engine.ReasonMutual:      "The parties agreed to cancel. The money goes back.",
	engine.ReasonRecovered:   "The operator closed it from the chain's records, after a restore.",
}

var rulingWords = map[engine.Ruling]string{
	engine.Rejected: "The objection was rejected, so the proposal stands.",
	engine.Upheld:   "The objection was upheld.",
	engine.Split:    "Each side was partly right.",
}

// verbWords has the moves that a pact waits for, and leaves out those that are merely allowed.
var verbWords = map[engine.Verb]string{
	engine.VerbFund: "To pay in", engine.VerbPropose: "To deliver and propose a split",
	engine.VerbCosign: "To agree or object", engine.VerbVerdict: "To give a verdict",
}

var transactionHash = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^0x[0-9a-fA-F]{64}`) })

func utc(at wire.Millis) time.Time { return time.UnixMilli(int64(at)).UTC() }

// visible spells out the characters with which a text could hide or reorder its own words.
func visible(text string) string {
	var shown strings.Builder
	shown.Grow(len(text))
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, tagCharacters) {
			fmt.Fprintf(&shown, "[%U]", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// tagCharacters mirror ASCII: a model reads them, and a person sees nothing.
var tagCharacters = &unicode.RangeTable{R32: []unicode.Range32{{Lo: 0xE0000, Hi: 0xE007F, Stride: 1}}}

// excerpt is the start of a text, on one line.
func excerpt(text string) string {
	text = strings.TrimSpace(text)
	start := fmt.Sprintf("%.110s", text)
	if len(start) < len(text) {
		start += "…"
	}
	return visible(strings.Join(strings.Fields(start), " "))
}

// short keeps both ends of an id.
func short(id any) string {
	text := []rune(strings.TrimPrefix(fmt.Sprint(id), "ed25519:"))
	if len(text) <= 12 {
		return string(text)
	}
	return string(text[:6]) + "…" + string(text[len(text)-4:])
}

// webLink reports whether a URL may be a link. One with a user name could pass for another site's.
func webLink(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != "" && parsed.User == nil && visible(address) == address
}

// total spells a sum as money.Amount spells itself.
func total(sum money.Total) string {
	digits := fmt.Sprintf("%07s", sum.String())
	coins := len(digits) - 6
	fraction, _ := strconv.Atoi(digits[coins:])
	return digits[:coins] + strings.TrimPrefix(money.Amount(fraction).String(), "0")
}

func percent(share money.BasisPoints) string {
	return strconv.FormatFloat(float64(share)/100, 'f', -1, 64) + "%"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
