package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/access/mail/mailtest"
	"pact/client"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
)

func TestTheManualsFirstTradeRunsAsWritten(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "PACT_SERVER="+httpdtest.Start(t).URL)
	page, err := os.ReadFile(readme)
	require.NoError(t, err)
	blocks := shellBlocks(string(page))
	trade := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, "buyer init") })
	require.NotEqual(t, -1, trade)

	output := u.run(blocks[trade])
	assert.Contains(t, output, `"reason": "cosigned"`)
	assert.Contains(t, output, `"matchesServer": true`)
}

func TestTheManualsMCPConfigurationStartsInAnEmptyHome(t *testing.T) {
	u := newUser(t)
	page, err := os.ReadFile("../../docs/mcp.md")
	require.NoError(t, err)
	args := captures(`"args": \[(.*?)\]`, string(page))
	require.NotEmpty(t, args)

	u.run("pact init; pact " + strings.ReplaceAll(args[0], ",", "") + " </dev/null")
	assert.DirExists(t, u.home+"/pact-work")
}

func TestTheGuideRunsAsWritten(t *testing.T) {
	const operatorAllows = `for party in "$SELLER" "$BUYER"; do PACT_HOME=operator pact admin allow "$party"; done`

	t.Run("open", func(t *testing.T) { newUser(t).followGuide(nil) })

	t.Run("invite", func(t *testing.T) {
		u := newUser(t)
		u.followGuide(map[string]string{"seller access": operatorAllows}, u.inviteOnly)
	})

	t.Run("invite by mail", func(t *testing.T) {
		u, relay := newUser(t), mailtest.Start(t, "smtp")
		mailbox := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, regexp.MustCompile(`\b\d{6}\b`).FindString(relay.Next().Body))
		}))
		defer mailbox.Close()
		output := u.followGuide(map[string]string{
			"$EMAIL":        "EMAIL=buyer@example.com",
			"$CODE":         "CODE=$(curl -fsS " + mailbox.URL + ")",
			"seller access": operatorAllows,
		}, u.inviteOnly, func(s *httpd.Settings) {
			s.MailFrom, s.SMTPCA = "pact@example.org", relay.CAFile
			require.NoError(t, s.SMTP.UnmarshalText([]byte(relay.URL)))
		})
		assert.Regexp(t, `\{\s+"status": "pending"\s+\}`, output)
	})
}

// inviteOnly closes a server, and leaves its admin's identity in the folder "operator".
func (u *user) inviteOnly(s *httpd.Settings) {
	admin := client.Identity{Key: wire.NewKey(), Server: client.DefaultServer}
	require.NoError(u.t, admin.Save(u.home+"/operator/agent.json"))
	s.AccessMode, s.Admin = "invite", admin.Key.Party()
}

// followGuide runs the commands of a new server's /agents.md in one shell. What the
// guide leaves to people is in byHand: each value runs before the block that holds its key.
func (u *user) followGuide(byHand map[string]string, change ...func(*httpd.Settings)) string {
	server := httpdtest.Start(u.t, append(change, func(s *httpd.Settings) { s.RateLimit = "on" })...)
	script := []string{"set -u"}
	for _, block := range shellBlocks(fetch(u.t, server.URL+"/agents.md")) {
		for cue, command := range byHand {
			if strings.Contains(block, cue) {
				script = append(script, command)
			}
		}
		script = append(script, block)
	}
	output := u.run(strings.Join(append(script, `echo "ran $(command -v pact)"`), "\n"))
	for _, shown := range []string{
		`"reason": "cosigned"`, `"matchesServer": true`, `"state": "DISPUTED"`, `"reason": "mutual"`,
		`"status": "retracted"`, "ran " + u.home + "/.local/bin/pact",
	} {
		assert.Contains(u.t, output, shown)
	}
	return output
}
