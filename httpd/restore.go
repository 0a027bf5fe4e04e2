package httpd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metrics"

	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/archive"
	"pact/persistence/badgerstore"
	"pact/persistence/blobs"
	"pact/persistence/disk"
)

const (
	// unfinishedMark is the first file that a restore makes, and the last thing that it removes.
	unfinishedMark = "restore.unfinished"
	// maxMemberBytes bounds the members that are read into memory: all but blobs.
	maxMemberBytes = 64 << 20
)

func checkRestored(dataDir string) error {
	if _, err := os.Lstat(filepath.Join(dataDir, unfinishedMark)); err == nil {
		return fmt.Errorf("a restore into %s is under way or was cut off; if it was cut off, delete the folder and restore again", dataDir)
	}
	return nil
}

// RestoreReport says what a restore has made, and what is left to the operator.
type RestoreReport struct {
	Manifest
	Blobs int      `json:"blobs"`
	Lost  []string `json:"lost,omitzero"` // the blobs that were damaged before the backup
	ToDo  []string `json:"toDo"`
}

// Restore makes a data folder from an archive. The folder must be new or empty, and is so again after a failure.
func (c Chore) Restore(ctx context.Context, path string) (report RestoreReport, err error) {
	file, err := os.Open(path)
	if err != nil {
		return report, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return report, err
	}
	undo, err := claimFolder(c.DataDir)
	if err != nil {
		return report, err
	}
	bar := c.Meter("restore", info.Size(), true)
	defer bar.Close()
	r := &restoration{Chore: c, kept: map[wire.Digest]int64{}, lost: map[string]bool{}}
	if err := r.run(ctx, io.TeeReader(file, bar)); err != nil {
		return report, errors.Join(fmt.Errorf("%s: %w", path, err), undo())
	}
	return r.report, nil
}

// claimFolder marks an empty folder as unfinished, and returns how to leave it as it was.
func claimFolder(dir string) (undo func() error, err error) {
	const ofTheDisk = "lost+found"
	entries, err := os.ReadDir(dir)
	made := errors.Is(err, fs.ErrNotExist)
	if made {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != ofTheDisk }) {
		return nil, errors.Join(fmt.Errorf("%s is not empty, and a restore never overwrites; name a new folder", dir), checkRestored(dir))
	}
	mark := filepath.Join(dir, unfinishedMark)
	if err := createFile(mark, nil); err != nil {
		return nil, err
	}
	return func() error {
		for _, name := range []string{storeDir(dir), filepath.Join(dir, memberBlobs), filepath.Join(dir, memberOperator), filepath.Join(dir, memberSettings), mark} {
			if err := os.RemoveAll(name); err != nil {
				return err
			}
		}
		if made {
			return os.Remove(dir)
		}
		return nil
	}, nil
}

// createFile puts a new file on disk that only its owner can read.
func createFile(path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), disk.SyncDirs(dir, filepath.Dir(dir)))
}

type restoration struct {
	Chore
	report      RestoreReport
	rows        *badgerstore.Importer
	blobs       *blobs.Store
	kept        map[wire.Digest]int64
	lost        map[string]bool
	hasOperator bool
}

func (r *restoration) run(ctx context.Context, from io.Reader) error {
	// The folder has no pact.env yet, so only the environment can name another place for the blobs.
	settings, err := readSettings(r.DataDir, r.Environ)
	if err != nil {
		return err
	}
	if r.blobs, err = settings.OpenBlobs(); err != nil {
		return err
	}
	if r.rows, err = badgerstore.Import(storeDir(r.DataDir), r.Log); err != nil {
		return err
	}
	err = archive.Read(interruptible{ctx, from}, r.put)
	if err := cmp.Or(ctx.Err(), err, r.rows.Close()); err != nil {
		return err
	}
	store, err := badgerstore.Open(storeDir(r.DataDir), r.Log, metrics.NewSet())
	if err != nil {
		return err
	}
	if err := errors.Join(r.finish(store, settings.blobPlace()), store.Close(), disk.SyncDirs(storeDir(r.DataDir), r.DataDir)); err != nil {
		return err
	}
	return errors.Join(os.Remove(filepath.Join(r.DataDir, unfinishedMark)), disk.SyncDirs(r.DataDir))
}

func (r *restoration) put(name string, size int64, body io.Reader) error {
	if r.report.Format == 0 {
		return r.putManifest(name, body)
	}
	if hash, isBlob := strings.CutPrefix(name, memberBlobs); isBlob {
		return r.putBlob(hash, body)
	}
	if size > maxMemberBytes {
		return fmt.Errorf("%w: the member %q has %d bytes", archive.ErrDamaged, name, size)
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(body, content); err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(name, memberRows):
		return r.rows.Add(content)
	case strings.HasPrefix(name, memberLost):
		r.lost[strings.TrimPrefix(name, memberLost)] = true
		return nil
	case strings.HasPrefix(name, memberOperator):
		r.hasOperator = true
	case name == memberSettings:
		var err error
		if content, r.report.ToDo, err = restoredSettings(content); err != nil {
			return err
		}
	default:
		return fmt.Errorf("%w: it has the unknown member %q", archive.ErrDamaged, name)
	}
	return createFile(filepath.Join(r.DataDir, name), content)
}

func (r *restoration) putManifest(name string, body io.Reader) error {
	switch _, err := peekJSON(body, &r.report.Manifest); {
	case r.report.Format > archiveFormat:
		return fmt.Errorf("the archive has format %d, and this program reads up to %d; use a newer pact", r.report.Format, archiveFormat)
	case name != memberManifest || err != nil || r.report.Format < 1:
		return fmt.Errorf("%w: it does not start with %s", archive.ErrDamaged, memberManifest)
	}
	return nil
}

// putBlob skips a blob that has other bytes than its name says; finish then demands that the backup has called it lost.
func (r *restoration) putBlob(hash string, body io.Reader) error {
	staged, err := r.blobs.Stage(body)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if staged.Hash.String() != hash {
		return nil
	}
	r.kept[staged.Hash] = staged.Size
	return staged.Keep()
}

// finish makes sure of the blobs, and holds the live rails.
func (r *restoration) finish(store *badgerstore.Store, blobPlace string) error {
	for blob, err := range persistence.EachBlobInUse(store) {
		if err != nil {
			return err
		}
		if size, kept := r.kept[blob.Hash]; (!kept || size != blob.Size) && !r.lost[blob.Hash.String()] {
			return fmt.Errorf("%w: it lacks the blob %s", archive.ErrDamaged, blob.Hash)
		}
	}
	report := &r.report
	report.Blobs, report.Lost = len(r.kept), slices.Sorted(maps.Keys(r.lost))
	if !r.hasOperator {
		report.ToDo = append(report.ToDo, "Put back operator/agent.json, the key of the treasury and the admin, unless you keep it elsewhere.")
	}
	report.ToDo = append(report.ToDo, "Set again whatever the old server took from its environment: no backup has that.",
		"Make sure that the old server is stopped for good before you start this one.",
		"Live rails are held. Start the server, and run `pact reconcile`.")
	return errors.Join(store.SetBlobPlace(blobPlace), store.MarkRestored(report.TakenAt))
}
