package httpd_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/httpd"
)

func readDoc(t *testing.T, name string) string {
	text, err := os.ReadFile("../docs/" + name)
	require.NoError(t, err)
	return string(text)
}

// An alert on a name or a label that is not served would stay quiet for ever.
func TestEverySeriesThatIsMonitoredIsServed(t *testing.T) {
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(node.Close)
	key, err := crypto.GenerateKey()
	require.NoError(t, err)
	w := newWorld(t, func(s *httpd.Settings) {
		s.Rails = []wire.Rail{wire.Mock, wire.X402}
		*s.Rail(wire.X402) = httpd.RailSettings{Key: httpd.EscrowKey{PrivateKey: key}, RPCURL: node.URL, Confirmations: 1, Poll: time.Second}
	})
	w.created()
	served := string(w.get("/metrics").body)

	selector, equality := regexp.MustCompile(`\b((?:pact|go)_\w+)(\{[^}]*\})?`), regexp.MustCompile(`\w+="[^$"]+"`)
	for _, file := range []string{"alerts.yml", "dashboard.json"} {
		selectors := selector.FindAllStringSubmatch(strings.ReplaceAll(readDoc(t, "monitoring/"+file), `\"`, `"`), -1)
		require.NotEmpty(t, selectors, file)
		for _, found := range selectors {
			series := strings.Join(regexp.MustCompile(`(?m)^`+found[1]+`[{ ].*`).FindAllString(served, -1), "\n")
			assert.NotEmpty(t, series, "%s names %s", file, found[1])
			for _, label := range equality.FindAllString(found[2], -1) {
				assert.Contains(t, series, label, "%s names %s", file, found[0])
			}
		}
	}
}

func TestEveryAlertIsTestedAndInTheRunbook(t *testing.T) {
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(readDoc(t, "monitoring/alerts.yml"), -1)
	require.NotEmpty(t, alerts)
	cases, runbook := readDoc(t, "monitoring/alerts_test.yml"), readDoc(t, "operations.md")
	for _, alert := range alerts {
		assert.True(t, strings.Contains(cases, `alertname="`+alert[1]+`"`), "no case fires %s", alert[1])
		assert.True(t, strings.Contains(runbook, "| `"+alert[1]+"` |"), "the runbook lacks %s", alert[1])
	}
}

func TestAnOverdueDeadlineShowsWhileTheKeeperCanDoNothing(t *testing.T) {
	w := newWorld(t)
	w.created()
	assert.Zero(t, w.metric("pact_deadline_overdue_seconds"))
	w.Settings.DiskFullBytes, w.Settings.DiskLowBytes = 1<<49, 1<<50
	w.Restart()
	w.Advance(2 * time.Hour)
	assert.GreaterOrEqual(t, w.metric("pact_deadline_overdue_seconds"), time.Hour.Seconds())
	assert.Zero(t, w.metric("pact_store_writable"))
}
