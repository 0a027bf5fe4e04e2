package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/httpd/httpdtest"
)

func TestAFloodThatFitsIsAcceptedWhole(t *testing.T) {
	address, err := parseServer(httpdtest.Start(t).URL)
	require.NoError(t, err)
	f, err := newFlood(t.Context(), address, 1000, 1000, 100)
	require.NoError(t, err)
	defer f.close()

	accepted, shed, err := f.run(t.Context(), time.Minute, 0)
	require.NoError(t, err)
	assert.Len(t, accepted, 1000)
	assert.Empty(t, shed)
}

func TestTheOverloadReportReadsTheServersMetrics(t *testing.T) {
	var report OverloadReport
	report.readMetrics([]byte(`pact_deadline_lateness_seconds_bucket{le="0.001"} 1
pact_deadline_lateness_seconds_bucket{le="0.002"} 4
pact_deadline_lateness_seconds_bucket{le="0.004"} 4
pact_deadline_lateness_seconds_sum 0.006
pact_deadline_lateness_seconds_count 4
process_resident_memory_peak_bytes 3145728
`))
	assert.Equal(t, OverloadReport{Deadlines: 4, MeanLateMillis: 1.5, AllLateUnderMillis: 2, PeakMiB: 3}, report)
}
