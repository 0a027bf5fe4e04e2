//go:build crash

package crash

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const powerCuts = 8

func TestPowerCutsUnderLoad(t *testing.T) {
	t.Parallel()
	drive := newImage(t)
	tr := newTrial(t, drive.dir)
	tr.start()
	for round := range powerCuts {
		tr.killUnderLoad()
		drive.cutPower()
		if round%2 == 1 { // once more, while it recovers
			tr.killWhileStarting()
			drive.cutPower()
		}
		tr.start()
		tr.resendLostCalls()
	}
	tr.finish()
}

// Under load, the next commit's sync would also save much of what an upload had left unsynced.
func TestAPowerCutRightAfterAnUpload(t *testing.T) {
	t.Parallel()
	blobDrive := newImage(t)
	tr := newTrial(t, t.TempDir())
	tr.keepBlobsOn(blobDrive)
	tr.start()
	p := tr.newPair()
	tr.settle(p, tr.openPact(p))
	tr.step(tr.openPact(p), p.seller.Fund, p.upload)
	tr.server.Kill()
	blobDrive.cutPower()
	tr.start()
	tr.finish()
}

func TestAPowerCutRightAfterSetup(t *testing.T) {
	t.Parallel()
	drive := newImage(t)
	tr := newTrial(t, drive.dir)
	readKeys := func() (files []string) {
		for _, name := range []string{"pact.env", "operator/agent.json"} {
			content, err := os.ReadFile(filepath.Join(tr.dataDir, name))
			require.NoError(t, err)
			files = append(files, string(content))
		}
		return files
	}
	cutPower := func() {
		keys, unsynced := readKeys(), filepath.Join(drive.dir, "unsynced")
		require.NoError(t, os.WriteFile(unsynced, []byte("proof of the cut"), 0o600))
		drive.cutPower()
		left, _ := os.ReadFile(unsynced) // its name may be gone too
		require.Empty(t, left, "the cut lost nothing, so it proves nothing")
		require.Equal(t, keys, readKeys())
	}
	cutPower()
	tr.run("setup", "--rail", "x402")
	require.Contains(t, readKeys()[0], "\nPACT_X402_SK=")
	cutPower()
}
