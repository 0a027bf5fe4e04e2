package crash

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/loadtest/child"
)

func TestASecondServerLeavesTheFirstAlone(t *testing.T) {
	tr := newTrial(t, t.TempDir())
	tr.start()
	arriving := filepath.Join(tr.dataDir, "blobs", "incoming", "upload") // a start clears this folder
	require.NoError(t, os.WriteFile(arriving, []byte("half"), 0o600))

	_, err := child.Serve(t.Context(), executable, tr.dataDir)
	require.ErrorContains(t, err, "another pact process is using "+tr.dataDir)
	require.ErrorContains(t, err, "exit status 1")

	require.FileExists(t, arriving)
	tr.run("payouts") // through the admin socket
	p := tr.newPair()
	tr.settle(p, tr.openPact(p))
	tr.finish()
}
