package scale

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/loadtest/child/childtest"
)

func TestTinyRunTakesEveryMeasureAndKeepsItsStore(t *testing.T) {
	plan := Plan{
		Executable: childtest.Build(t), Dir: t.TempDir(),
		Pacts: 120, TradeFor: 200 * time.Millisecond, Reads: 2, Deadlines: 5, Entrants: 3, BlobBytes: 3 << 20,
	}
	report, err := plan.Run(t.Context(), io.Discard)
	require.NoError(t, err)
	taken := map[string]bool{}
	for _, figure := range report.Figures {
		taken[figure.Measure] = taken[figure.Measure] || figure.Value > 0
	}
	for _, m := range measures {
		assert.True(t, taken[m.name], m.name)
	}

	var progress strings.Builder
	plan.Pacts, plan.Only = 100, []string{"lottery"}
	report, err = plan.Run(t.Context(), &progress)
	require.NoError(t, err)
	assert.Equal(t, "measuring lottery\n", progress.String())
	assert.Contains(t, report.String(), "120 open pacts")
}

func TestRefusesBeforeItStartsAServer(t *testing.T) {
	used := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(used, "pact.env"), nil, 0o600))
	for cause, plan := range map[string]Plan{
		"--pacts must":                   {},
		"--only takes pages":             {Pacts: 1, Only: []string{"page"}},
		"--data must be an empty folder": {Pacts: 1, Dir: used},
	} {
		_, err := plan.Run(t.Context(), io.Discard)
		assert.ErrorContains(t, err, cause)
	}
}
