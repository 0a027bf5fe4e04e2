package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
)

// A shell splits the examples, for a pact that only notes its arguments: each ends in \037, and each call in \036.
const noteCalls = `pact() { printf '%s\036' "$(printf '%s\037' "$@")" >>calls; }; jq() { :; }; set -u; : >calls`

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	u := newUser(t)
	party, hex := string(wire.NewKey().Party()), strings.Repeat("ab", 32)
	u.env = append(u.env, "ID=p_"+hex[:32], "OFFER=o_"+hex[:32], "SELLER="+party, "PARTY="+party, "HASH="+hex,
		"ADDRESS=0x"+hex[:40], "SETTLEMENT=s_"+hex[:32], "TX=0x"+hex, "TRANSFER=0x"+hex, "MS=1900000000000")
	parser := func() *kong.Kong { return kong.Must(&commands{}, kong.Name("pact")) } // each remembers its flags

	require.NoError(t, kong.Visit(parser().Model.Node, func(node kong.Visitable, next kong.Next) error {
		command, ok := node.(*kong.Node)
		if !ok || command.Type != kong.CommandNode {
			return next(nil)
		}
		shown := false
		example := command.Tag.Get("example")
		for call := range strings.FieldsFuncSeq(u.run(noteCalls+"\n"+example+"\ncat calls"), func(r rune) bool { return r == '\036' }) {
			parsed, err := parser().Parse(strings.Split(strings.TrimSuffix(call, "\037"), "\037"))
			if !assert.NoError(t, err, example) {
				continue
			}
			for selected := parsed.Selected(); selected != nil; selected = selected.Parent {
				// Not the node itself, since `wallet mppx` repeats the commands of `wallet`.
				shown = shown || selected.Name == command.Name && selected.Target.Type() == command.Target.Type()
			}
		}
		assert.True(t, shown, "no example runs %s", command.FullPath())
		return next(nil)
	}))
}
