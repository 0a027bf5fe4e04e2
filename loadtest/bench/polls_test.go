package bench

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/httpd/httpdtest"
)

func TestWritesAreTimedWithAndWithoutParkedPolls(t *testing.T) {
	target, load := Running(httpdtest.Start(t).URL), Load{Pairs: 2, For: 200 * time.Millisecond, TermsBytes: 100, Rate: 50}
	_, err := ComparePolls(t.Context(), target, load, 1, io.Discard)
	require.ErrorContains(t, err, "--polls")

	load.Polls = 40
	report, err := ComparePolls(t.Context(), target, load, 1, io.Discard)
	require.NoError(t, err)
	assert.Positive(t, report.Ratio)
	assert.Regexp(t, `(?s)40 long polls.*\nidle .* ms\nparked .* ms\n`, report.String())
}
