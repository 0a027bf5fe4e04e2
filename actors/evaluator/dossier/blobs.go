package dossier

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"pact/sandbox"
)

// The work that a section's blobs may cause, for each byte of its budget.
const (
	unpackFactor = 2048 // bytes of archives, and as many unpacked
	holdFactor   = 64   // bytes of text in memory
	readFactor   = 16   // bytes from the start of each blob
	timeFactor   = 125 * time.Microsecond

	leastUnpackTime = 250 * time.Millisecond
	bytesPerEntry   = 4
	// fileBytes is the most that a File weighs without its name and text.
	fileBytes = 80 + markBytes
)

var archiveTypes = []string{"application/zip", "application/x-gzip", binaryType}

// blobReader reads the blobs of one section. Its numbers are what is left to spend.
type blobReader struct {
	open     sandbox.OpenBlob
	budget   int
	listing  int
	held     int
	spooled  int64
	unpacked sandbox.Budget
	time     time.Duration
}

func (s *section) readBlobs(ctx context.Context, open sandbox.OpenBlob) error {
	work := int64(s.budget) * unpackFactor
	reader := blobReader{
		open: open, budget: s.budget, listing: s.spare / 2, held: s.budget * holdFactor, spooled: work,
		unpacked: sandbox.Budget{Bytes: work, Entries: s.budget / bytesPerEntry},
		time:     max(time.Duration(s.budget)*timeFactor, leastUnpackTime),
	}
	for i := range s.blobs {
		if err := reader.read(ctx, &s.blobs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *blobReader) read(ctx context.Context, blob *Blob) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	content, err := r.open(blob.Hash)
	if err != nil {
		return err
	}
	defer content.Close()
	// A web page's text may stand far behind its scripts, so each blob reads more than it can show.
	start := make([]byte, min(blob.Size, int64(r.budget)*readFactor))
	if _, err := io.ReadFull(content, start); err != nil {
		return err
	}
	blob.Type, blob.Content = decode(start, blob.Size, unicode.UTF8)
	if blob.Type == htmlType {
		blob.Visible = visible(blob.Content)
	}
	blob.Content.cut(r.budget)
	blob.Visible.cut(r.budget)
	if !slices.Contains(archiveTypes, blob.Type) {
		return nil
	}
	if blob.Size > r.spooled {
		blob.Problem = "it was not opened: it is too large for what is left of this party's budget"
		return nil
	}
	r.spooled -= blob.Size

	spool, err := os.CreateTemp("", "pact-dossier-") // a zip is read from its end
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	if _, err := io.CopyN(spool, io.MultiReader(bytes.NewReader(start), content), blob.Size); err != nil {
		return err
	}
	r.list(ctx, blob, spool)
	return nil
}

// list adds an archive's files to its blob.
func (r *blobReader) list(ctx context.Context, blob *Blob, archive io.ReaderAt) {
	ctx, cancel := context.WithTimeout(ctx, r.time)
	defer cancel()
	started := time.Now()
	problems, err := sandbox.WalkArchive(ctx, archive, blob.Size, &r.unpacked, func(entry sandbox.Entry, content io.Reader) error {
		return r.addFile(blob, entry, content)
	})
	r.time -= time.Since(started)
	if errors.Is(err, sandbox.ErrNotArchive) {
		if blob.Type == binaryType {
			blob.Problem = "it is of no known type, and is not text in UTF-8 or with a byte order mark"
		}
		return
	}
	if err != nil {
		problems = []string{"the archive was not read to its end: it takes too long to unpack"}
	}
	if blob.Type == binaryType && len(blob.Files) > 0 {
		blob.Type = "application/x-tar"
	}
	slices.Reverse(problems) // what ended the walk matters most
	blob.Problem = startOf(strings.Join(problems, "; "), labelBytes)
}

func (r *blobReader) addFile(blob *Blob, entry sandbox.Entry, content io.Reader) error {
	if entry.Kind == sandbox.Folder {
		return nil
	}
	file := File{Name: startOf(entry.Path, labelBytes), Size: entry.Size, LinkTo: startOf(entry.Target, labelBytes)}
	cost := fileBytes + costOf(file.Name) + costOf(file.LinkTo)
	if cost > r.listing {
		blob.CutFiles++
		return nil
	}
	r.listing -= cost

	const bytesPerCharacter = 2 // in UTF-16
	start, err := io.ReadAll(io.LimitReader(content, int64(max(min(bytesPerCharacter*r.budget, r.held), sniffBytes))))
	_, file.Content = decode(start, entry.Size, unicode.UTF8)
	file.Content.cut(r.budget)
	r.held -= len(file.Content.Text)
	blob.Files = append(blob.Files, file)
	return err
}
