//go:build crash

package crash

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/persistence/disk"
)

// image is a small ext4 disk in a file, mounted on dir.
type image struct {
	t         *testing.T
	file, dir string
}

func newImage(t *testing.T) *image {
	home := t.TempDir()
	i := &image{t, filepath.Join(home, "ext4.img"), filepath.Join(home, "mount")}
	require.NoError(t, os.Mkdir(i.dir, 0o700))
	i.run("mkfs.ext4", "-q", "-b", "4096", "-m", "0", i.file, "320M")
	i.mount()
	t.Cleanup(i.unmount)
	return i
}

func (i *image) run(program string, args ...string) {
	output, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(i.t, err, "%s %v: %s(these tests need root and loop devices)", program, args, output)
}

// mount keeps the journal from committing unasked, so that only a sync saves anything.
func (i *image) mount() { i.run("mount", "-o", "loop,commit=3600,noinit_itable", i.file, i.dir) }

// unmount also frees the loop device that mount took. It is lazy, since a child that
// another test is starting may hold a file of ours for a moment.
func (i *image) unmount() { i.run("umount", "--lazy", i.dir) }

// cutPower drops all that is still in the page cache. Nothing may be writing.
func (i *image) cutPower() {
	survivor := i.file + ".copy"
	i.run("cp", "--sparse=always", i.file, survivor)
	i.unmount()
	require.NoError(i.t, os.Rename(survivor, i.file))
	i.mount()
}

// fill takes, at one stroke, all the room but that many bytes.
func (i *image) fill(leave int64) {
	volume, err := disk.NewVolume(i.dir, disk.Floors{})
	require.NoError(i.t, err)
	filler, err := os.CreateTemp(i.dir, "filler")
	require.NoError(i.t, err)
	defer filler.Close()
	size := volume.Free() - leave
	if leave == 0 {
		size = 1 << 30 // a call that fails keeps what it got
	}
	if err := syscall.Fallocate(int(filler.Fd()), 0, 0, size); !errors.Is(err, syscall.ENOSPC) {
		require.NoError(i.t, err)
	}
}

func (i *image) free() {
	fillers, err := filepath.Glob(filepath.Join(i.dir, "filler*"))
	require.NoError(i.t, err)
	for _, filler := range fillers {
		require.NoError(i.t, os.Remove(filler))
	}
	require.NoError(i.t, disk.SyncDirs(i.dir))
}

// keepBlobsOn writes to the settings file, which the operator's commands read too.
func (t *trial) keepBlobsOn(drive *image) {
	path := filepath.Join(t.dataDir, "pact.env")
	settings, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(settings, "\nPACT_BLOB_DIR="+filepath.Join(drive.dir, "blobs")+"\n"...), 0o600))
}
