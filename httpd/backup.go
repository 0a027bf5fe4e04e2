package httpd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"pact/engine/wire"
	"pact/httpd/admin"
	"pact/persistence/archive"
	"pact/persistence/badgerstore"
	"pact/persistence/blobs"
	"pact/persistence/disk"
)

// archiveFormat grows with each change to the members that an older program would misread.
const archiveFormat = 1

// The members of an archive, in their order.
const (
	memberManifest = "backup.json"
	memberRows     = "rows/"
	memberBlobs    = "blobs/"
	memberLost     = "lost/" // hash → why that blob is not in the archive
	memberSettings = settingsFile
	memberOperator = "operator/"
)

// Manifest describes a backup.
type Manifest struct {
	Format  int         `json:"format"`
	Version string      `json:"version"`
	TakenAt wire.Millis `json:"takenAt"` // of a running server, no later than the commit that it holds
	Pacts   uint64      `json:"pacts"`
	Bytes   int64       `json:"bytes"` // of rows and blobs, roughly, before packing
}

// Meter shows a stage of long work, of which there are total units.
type Meter func(stage string, total int64, inBytes bool) Bar

// Bar counts bytes that are written to it, or other units. It is safe for concurrent use.
type Bar interface {
	io.WriteCloser
	Add(units int) error
}

// Chore is a job on a data folder that an operator runs beside the server, or without one.
type Chore struct {
	DataDir string
	Environ []string
	Clock   wire.Clock
	Log     *slog.Logger
	Meter   Meter
}

// BackupReport says what a backup holds.
type BackupReport struct {
	Manifest
	File     string   `json:"file"`
	Size     int64    `json:"size"`
	Blobs    int      `json:"blobs"`
	WithKeys bool     `json:"withKeys"`
	Lost     []string `json:"lost,omitzero"` // the blobs that were damaged at their source
}

type exporter interface {
	Export(use func(badgerstore.Commit) error) error
}

func (s *Server) export(store exporter, blobStore *blobs.Store) func(archive.Put) error {
	return func(put archive.Put) error {
		defer blobStore.Pin()()
		return export(store, blobStore, s.settings.Clock(), put)
	}
}

// export gives put one commit of the store, and the blobs that its pacts use.
func export(store exporter, blobStore *blobs.Store, now wire.Millis, put archive.Put) error {
	return store.Export(func(commit badgerstore.Commit) error {
		rowBytes, rowErr := commit.Bytes()
		blobBytes, blobErr := commit.BlobBytes()
		manifest, err := json.Marshal(Manifest{archiveFormat, Version, now, commit.Pacts(), rowBytes + blobBytes})
		if err := errors.Join(rowErr, blobErr, err); err != nil {
			return err
		}
		if err := put.Bytes(memberManifest, manifest); err != nil {
			return err
		}
		chunks := 0
		err = commit.Chunks(func(chunk []byte) error {
			chunks++
			return put.Bytes(fmt.Sprintf("%s%06d", memberRows, chunks), chunk)
		})
		if err != nil {
			return err
		}
		return commit.EachBlob(func(blob wire.Stored) error {
			body, err := blobStore.OpenInUse(blob)
			if errors.Is(err, blobs.ErrDamaged) { // one lost file must not leave the money without a backup
				return put.Bytes(memberLost+blob.Hash.String(), []byte(err.Error()))
			} else if err != nil {
				return err
			}
			defer body.Close()
			return put(memberBlobs+blob.Hash.String(), blob.Size, body)
		})
	})
}

// export reads the folder itself if no server has it, and else asks the server.
func (c Chore) export(ctx context.Context, put archive.Put) error {
	store, err := badgerstore.OpenStopped(storeDir(c.DataDir), c.Log)
	if errors.Is(err, badgerstore.ErrInUse) {
		return admin.Export(ctx, c.DataDir, put)
	} else if err != nil {
		return err
	}
	defer store.Close()
	blobStore, err := c.readBlobs()
	if err != nil {
		return err
	}
	return export(store, blobStore, c.Clock(), put)
}

// Backup writes an archive to a new file, which appears whole or not at all.
func (c Chore) Backup(ctx context.Context, path string, withKeys bool) (report BackupReport, err error) {
	taken := fmt.Errorf("%s exists, and a backup never overwrites; choose another name", path)
	if _, err := os.Lstat(path); err == nil {
		return report, taken
	}
	if err := needStore(c.DataDir); err != nil {
		return report, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return report, err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	report.File, report.WithKeys = path, withKeys
	if err := c.writeArchive(ctx, draft, &report); err != nil {
		return report, err
	}
	if report.Size, err = draft.Seek(0, io.SeekCurrent); err != nil {
		return report, err
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return report, err
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile.
	if err := os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
		return report, taken
	} else if err != nil {
		return report, err
	}
	return report, errors.Join(os.Remove(draft.Name()), disk.SyncDirs(filepath.Dir(path)))
}

func (c Chore) writeArchive(ctx context.Context, to io.Writer, report *BackupReport) error {
	out, err := archive.NewWriter(to)
	if err != nil {
		return err
	}
	var bar Bar
	var put archive.Put
	put = func(name string, size int64, body io.Reader) (err error) {
		body = interruptible{ctx, body}
		lostHash, isLost := strings.CutPrefix(name, memberLost)
		switch {
		case name == memberManifest:
			if body, err = peekJSON(body, &report.Manifest); err != nil {
				return err
			}
			bar = c.Meter("backup", report.Bytes, true)
		case bar == nil:
			return errors.New("the export does not start with its manifest")
		case isLost:
			report.Lost = append(report.Lost, lostHash)
		default:
			body = io.TeeReader(body, bar)
		}
		sum, err := out.Add(name, size, body)
		hash, isBlob := strings.CutPrefix(name, memberBlobs)
		if err == nil && isBlob && hash != sum.String() {
			return put.Bytes(memberLost+hash, fmt.Appendf(nil, "the blob %s %v: its bytes hash to %s", hash, blobs.ErrDamaged, sum))
		} else if isBlob {
			report.Blobs++
		}
		return err
	}
	if err = c.export(ctx, put); err == nil {
		err = c.putSettings(put, report.WithKeys)
	}
	if bar != nil {
		_ = bar.Close() // only the terminal's look depends on it
	}
	if err != nil {
		return err
	}
	return out.Seal()
}

// peekJSON decodes a small body, and returns its bytes to be read again.
func peekJSON(body io.Reader, target any) (io.Reader, error) {
	var copied strings.Builder
	err := json.UnmarshalRead(io.TeeReader(io.LimitReader(body, 1<<20), &copied), target)
	return strings.NewReader(copied.String()), err
}

// interruptible stops a long copy when its context ends.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.Reader.Read(p)
}
