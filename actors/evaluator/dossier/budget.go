package dossier

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"
)

// MaxBytes bounds a dossier's JSON. No text takes more than a token a byte, so
// a context of 200,000 tokens keeps room for the prompt and the ruling.
const MaxBytes = 160_000

const (
	// markBytes is the most that marking a cut adds to a Text or a list.
	markBytes = 24
	// labelBytes bounds a file's name or a problem.
	labelBytes = 200
)

// weight is the most bytes that r, the first rune of from, becomes in a tokenizer that normalizes its input.
func weight(r rune, from string) int {
	if r < utf8.RuneSelf {
		return 1
	}
	return max(utf8.RuneLen(r), len(norm.NFKC.PropertiesString(from).Decomposition()))
}

// quotedWeight is weight for a rune that is yet to be put into a JSON string.
func quotedWeight(r rune, from string) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t', r == '\b', r == '\f':
		return len(`\n`)
	case r < ' ':
		return len(`\u0000`)
	}
	return weight(r, from)
}

func weigh(text string, weightOf func(rune, string) int) (total int) {
	for i, r := range text {
		total += weightOf(r, text[i:])
	}
	return total
}

func costOf(text string) int { return weigh(text, quotedWeight) }

// sizeOf weighs a part of a dossier, with the comma after it.
func sizeOf(part any) int { return weigh(string(encode(part)), weight) + 1 }

func encode(part any) []byte {
	encoded, err := json.Marshal(part, json.Deterministic(true))
	if err != nil {
		panic(err) // every string of a dossier has passed through valid
	}
	return encoded
}

func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func textOf(text string) Text { return Text{Text: valid(text)} }

// cut keeps as much of the start as room pays for.
func (t *Text) cut(room int) {
	for i, r := range t.Text {
		if room -= quotedWeight(r, t.Text[i:]); room < 0 {
			t.CutBytes += int64(len(t.Text) - i)
			t.Text = strings.Clone(t.Text[:i])
			return
		}
	}
}

const cutMark = "[%d bytes cut]"

// startOf fits a plain string into room, and marks a cut in the string itself.
func startOf(text string, room int) string {
	start := textOf(text)
	if costOf(start.Text) <= room {
		return start.Text
	}
	start.cut(room - markBytes)
	return start.Text + fmt.Sprintf(cutMark, start.CutBytes)
}

// endOf is startOf for a text whose end matters most.
func endOf(text string, room int) string {
	text = valid(text)
	if cost := costOf(text); cost > room {
		for i, r := range text {
			if cost <= room-markBytes {
				return fmt.Sprintf(cutMark, i) + text[i:]
			}
			cost -= quotedWeight(r, text[i:])
		}
		return fmt.Sprintf(cutMark, len(text))
	}
	return text
}

// claim is some text that asks for room.
type claim struct {
	need  int
	marks int // what marking its cuts may add
	grant func(room int)
}

func (t *Text) claim() claim {
	if t.Text == "" {
		return claim{grant: func(int) {}}
	}
	return claim{costOf(t.Text), markBytes, t.cut}
}

// together makes one claim of many. They share its room equally, and what a short one leaves goes to the longer ones.
func together(claims ...claim) (all claim) {
	for _, c := range claims {
		all.need += c.need
		all.marks += c.marks
	}
	all.grant = func(room int) {
		slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.need, b.need) })
		for i, c := range claims {
			granted := min(c.need, max(room, 0)/(len(claims)-i))
			c.grant(granted)
			room -= granted
		}
	}
	return all
}

// fit cuts the claim's texts so that the parts that hold them, which weigh size now, weigh at most budget.
func (c claim) fit(size, budget int) {
	if size > budget {
		c.grant(budget - (size - c.need) - c.marks)
	}
}
