package sandbox

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	maxDepth     = 64
	maxPathBytes = 1024
	maxNameBytes = 255
	// maxZipIndex bounds a zip's list of entries, which is read into memory whole.
	maxZipIndex = 8 << 20
	// tarOverhead is allowed for each entry's headers and padding.
	tarOverhead = 4 << 10
	maxWalkTime = 30 * time.Second
)

// ErrNotArchive says that a file is no tar, tar.gz or zip.
var ErrNotArchive = errors.New("not an archive")

var (
	errTooBig  = errors.New("it unpacks to too many bytes")
	errTooMany = errors.New("it has too many entries")
	errTooSlow = errors.New("it takes too long to unpack")
)

// Budget is what archives may still unpack to. WalkArchive spends it, so several can share one.
type Budget struct {
	Bytes   int64
	Entries int
}

// Kind is the type of an entry.
type Kind int

// The kinds.
const (
	File Kind = iota
	Folder
	Symlink
	HardLink
	special
)

// Entry is one member of an archive.
type Entry struct {
	Path       string // clean, relative and inside the archive; any bytes but NUL
	Kind       Kind
	Size       int64
	Executable bool
	Target     string // of a link, as the archive gives it
}

// Visit is given each entry. It need not read all of content, and returns a failure to read it as it is.
type Visit func(entry Entry, content io.Reader) error

// WalkArchive visits the entries of a tar, tar.gz or zip. Whatever is wrong with the archive is
// among the problems: a bad entry is skipped, and corruption or a spent budget ends the walk.
// The error is ErrNotArchive, the context's, or one of visit's own.
func WalkArchive(ctx context.Context, file io.ReaderAt, size int64, budget *Budget, visit Visit) (problems []string, err error) {
	limited, cancel := context.WithTimeoutCause(ctx, maxWalkTime, errTooSlow)
	defer cancel()
	w := walk{ctx: limited, budget: budget, visit: visit}
	switch fault := w.archive(io.NewSectionReader(file, 0, size)); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case w.visitErr != nil:
		return nil, w.visitErr
	case errors.Is(fault, ErrNotArchive):
		return nil, fault
	case fault != nil:
		return append(w.skipped.list(), fmt.Sprintf("the archive was not read to its end: %.200s", fault)), nil
	}
	return w.skipped.list(), nil
}

type walk struct {
	ctx      context.Context
	budget   *Budget
	visit    Visit
	visitErr error
	skipped  notes
}

func (w *walk) archive(file *io.SectionReader) error {
	stream := bufio.NewReader(file)
	switch magic, _ := stream.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, err := gzip.NewReader(stream)
		if err != nil {
			return err
		}
		return w.tar(plain)
	case string(magic) == "PK\x03\x04":
		return w.zip(file)
	}
	return w.tar(stream)
}

func (w *walk) tar(plain io.Reader) error {
	const magicAt, magic = 257, "ustar"
	metered := &meter{ctx: w.ctx, from: plain, left: w.budget.Bytes + int64(w.budget.Entries+8)*tarOverhead}
	stream := bufio.NewReader(metered)
	if head, _ := stream.Peek(magicAt + len(magic)); len(head) < magicAt || string(head[magicAt:]) != magic {
		if metered.err != nil {
			return metered.err
		}
		return ErrNotArchive
	}
	kinds := map[byte]Kind{tar.TypeReg: File, tar.TypeGNUSparse: File, tar.TypeDir: Folder, tar.TypeSymlink: Symlink, tar.TypeLink: HardLink}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // gzip's checksum comes last
			return err
		}
		if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		kind, known := kinds[header.Typeflag]
		if !known {
			kind = special
		}
		if err := w.entry(Entry{header.Name, kind, header.Size, header.Mode&0o111 != 0, header.Linkname}, entries); err != nil {
			return err
		}
	}
}

func (w *walk) zip(file *io.SectionReader) error {
	metered := &meterAt{ctx: w.ctx, from: file, left: maxZipIndex, spent: errTooMany}
	archive, err := zip.NewReader(metered, file.Size())
	if err != nil {
		return err
	}
	// Entries may overlap, and so have the same bytes read again and again.
	metered.left, metered.spent = 2*file.Size()+int64(len(archive.File))*tarOverhead, errTooBig
	for _, member := range archive.File {
		if err := w.zipMember(member); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) zipMember(member *zip.File) error {
	content, err := member.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	entry := Entry{
		Path:       strings.ReplaceAll(member.Name, `\`, "/"), // as Windows writes them
		Size:       int64(member.UncompressedSize64),
		Executable: member.Mode()&0o111 != 0,
	}
	switch mode := member.Mode(); {
	case mode.IsDir() || strings.HasSuffix(entry.Path, "/"):
		entry.Kind = Folder
	case mode.Type() == fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(content, maxPathBytes+1))
		if err != nil {
			return err
		}
		entry.Kind, entry.Target = Symlink, string(target)
	case !mode.IsRegular():
		entry.Kind = special
	}
	return w.entry(entry, content)
}

func (w *walk) entry(entry Entry, content io.Reader) error {
	if entry.Kind != File {
		entry.Size = 0
	}
	switch {
	case w.budget.Entries <= 0:
		return errTooMany
	case entry.Size < 0 || entry.Size > w.budget.Bytes:
		return errTooBig
	}
	w.budget.Entries--
	w.budget.Bytes -= entry.Size

	given := entry.Path
	entry.Path = path.Clean(given)
	switch parts := strings.Split(entry.Path, "/"); {
	case entry.Path == ".":
	case leadsOut(entry.Path):
		w.skipped.add("%.80q was left out: its path leads outside the folder", given)
	case len(parts) > maxDepth || len(entry.Path) > maxPathBytes || slices.ContainsFunc(parts, unusableName):
		w.skipped.add("%.80q was left out: its path is too long, too deep or malformed", given)
	case entry.Kind == special:
		w.skipped.add("%.80q was left out: it is no file, folder or link", given)
	case parts[0] == "__MACOSX" || strings.HasPrefix(path.Base(entry.Path), "._"): // what macOS adds unasked
	default:
		metered := &meter{ctx: w.ctx, from: content, left: entry.Size}
		if w.visitErr = w.visit(entry, metered); metered.err != nil {
			w.visitErr = nil
			return metered.err
		}
	}
	return w.visitErr
}

func leadsOut(clean string) bool {
	return path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../")
}

func unusableName(name string) bool {
	return len(name) > maxNameBytes || strings.Contains(name, "\x00")
}

// meter bounds a stream in bytes and time, and remembers why it failed.
type meter struct {
	ctx  context.Context
	from io.Reader
	left int64
	err  error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if m.left -= int64(n); m.left < 0 {
		n, err = 0, errTooBig
	}
	if m.ctx.Err() != nil {
		err = context.Cause(m.ctx)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}

// meterAt bounds how much of a file is read, and for how long.
type meterAt struct {
	ctx   context.Context
	from  io.ReaderAt
	left  int64
	spent error
}

func (m *meterAt) ReadAt(p []byte, offset int64) (int, error) {
	if m.ctx.Err() != nil {
		return 0, context.Cause(m.ctx)
	}
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, m.spent
	}
	return m.from.ReadAt(p, offset)
}

// notes keeps the first few of many problems.
type notes struct {
	kept []string
	more int
}

func (n *notes) add(format string, args ...any) {
	const maxKept = 10
	if len(n.kept) == maxKept {
		n.more++
		return
	}
	n.kept = append(n.kept, fmt.Sprintf(format, args...))
}

func (n *notes) list() []string {
	if n.more == 0 {
		return n.kept
	}
	return append(n.kept, fmt.Sprintf("%d more entries were left out", n.more))
}
