package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/httpd/httpdtest"
)

func TestTheManualsFirstTradeRunsAsWritten(t *testing.T) {
	for _, path := range []string{"README.md", "docs/cli.md"} {
		t.Run(path, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "PACT_SERVER="+httpdtest.Start(t).URL)
			page, err := os.ReadFile("../../" + path)
			require.NoError(t, err)
			blocks := shellBlocks(string(page))
			trade := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, "buyer init") })
			require.NotEqual(t, -1, trade)

			output := u.run(blocks[trade])
			assert.Contains(t, output, `"reason": "cosigned"`)
			assert.Contains(t, output, `"matchesServer": true`)
		})
	}
}
