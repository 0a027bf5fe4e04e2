package evaluator

import (
	"strings"
	"unicode/utf8"

	"pact/engine"
	"pact/sandbox"
)

// outputBudget is the JSON that all outputs may take in a verdict. Beside it the commands (64 KiB), the
// reasoning (96 KiB, if every byte is escaped) and the shares (24 KiB) still fit in wire.MaxBodyBytes.
const outputBudget = engine.MaxChecks * sandbox.OutputTail

const cutMark = "[cut]"

// fitOutput returns the end of one output among so many, as valid text that keeps to its part of the budget.
func fitOutput(output string, checks int) string {
	output = strings.ToValidUTF8(output, string(utf8.RuneError))
	room := outputBudget/checks - len(cutMark)
	for start := len(output); start > 0; {
		r, size := utf8.DecodeLastRuneInString(output[:start])
		if room -= bytesInJSON(r); room < 0 {
			return cutMark + output[start:]
		}
		start -= size
	}
	return output
}

func bytesInJSON(r rune) int {
	switch {
	case strings.ContainsRune("\"\\\b\f\n\r\t", r):
		return len(`\n`)
	case r < ' ':
		return len(`\u0000`)
	default:
		return utf8.RuneLen(r)
	}
}

// fitReasoning returns the start of a judge's reasoning, as valid text that the engine accepts.
func fitReasoning(text string) string {
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if len(text) <= engine.MaxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:engine.MaxTextBytes-len(cutMark)], "") + cutMark
}
