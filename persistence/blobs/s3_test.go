//go:build s3

package blobs_test

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/persistence/blobs"
)

// startS3 runs rclone's S3 server, and returns the folder behind its prefix.
func startS3(t *testing.T) (remote blobs.Remote, dir string) {
	root, log := t.TempDir(), filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.Mkdir(filepath.Join(root, "bucket"), 0o700))
	server := exec.CommandContext(t.Context(), "rclone", "serve", "s3", root, "--addr", "127.0.0.1:0",
		"--auth-key", "tester,very/secret", "--config", os.DevNull, "--cache-dir", t.TempDir(), "--log-file", log)
	require.NoError(t, server.Start(), "these tests need rclone 1.65 or later")
	t.Cleanup(func() { _ = server.Wait() })
	var address []byte
	require.Eventually(t, func() bool {
		logged, _ := os.ReadFile(log)
		address = regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`).Find(logged)
		return address != nil
	}, time.Minute, 20*time.Millisecond)
	return blobs.Remote{URL: "s3://" + string(address) + "/bucket/pact?tls=off", KeyID: "tester", Secret: "very/secret"}, filepath.Join(root, "bucket", "pact")
}

func TestS3(t *testing.T) {
	remote, _ := startS3(t)
	remoteSuite(t, remote)
}

func TestS3HasTheLayoutOfAFolder(t *testing.T) {
	remote, dir := startS3(t)
	local, err := blobs.OpenLocal(dir)
	require.NoError(t, err)
	require.NoError(t, keep(local, "copied up"))
	requireHolds(t, openRemote(t, remote), "copied up")
}

func TestAMissingBucketIsNotAMissingBlob(t *testing.T) {
	remote, _ := startS3(t)
	remote.URL = strings.Replace(remote.URL, "bucket", "other", 1)
	_, _, err := openRemote(t, remote).Open(hashOf("a"))
	require.ErrorContains(t, err, "bucket does not exist")
	require.NotErrorIs(t, err, fs.ErrNotExist)
}

func TestALargeBlobPassesInLittleMemory(t *testing.T) {
	const size = 64 << 20
	remote, _ := startS3(t)
	s := openRemote(t, remote)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	staged, err := s.Stage(io.LimitReader(rand.NewChaCha8([32]byte{}), size))
	require.NoError(t, err)
	defer staged.Discard()
	require.NoError(t, staged.Keep())
	body, _, err := s.Open(staged.Hash)
	require.NoError(t, err)
	defer body.Close()
	read, err := io.Copy(io.Discard, body)
	require.NoError(t, err)
	require.EqualValues(t, size, read)

	runtime.ReadMemStats(&after)
	t.Logf("allocated %d KiB", (after.TotalAlloc-before.TotalAlloc)>>10)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/8))
}
