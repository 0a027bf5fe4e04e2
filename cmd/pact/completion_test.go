package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// pressTab does as readline does: it runs the command that bash has registered, on the line and three words.
const pressTab = `bash -e <<'END'
eval "$(pact completion bash)"
eval "registered=($(complete -p pact))"
COMP_LINE=$LINE COMP_POINT=${#LINE} ${registered[4]} pact "${LINE##* }" --help
END`

func TestBashCompletesFromTheCommandTree(t *testing.T) {
	for line, want := range map[string][]string{
		"pact cos":                {"cosign"},
		"pact comp":               {"completion"},
		"pact offers re":          {"retract"},
		"pact serve --li":         {"--listen"},
		"pact payouts --da":       {"--data"},
		"pact quickstart --rail ": {"mock", "x402", "mpp"},
		"pact completion z":       {"zsh"},
		"pact create --file ":     nil,
	} {
		t.Run(line, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "LINE="+line)
			assert.ElementsMatch(t, want, strings.Fields(u.run(pressTab)))
		})
	}
}
