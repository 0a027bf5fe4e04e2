package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/wire"
)

// The bounds of a workspace.
const (
	// MaxUnpackedBytes and MaxUnpackedEntries hold for all deliverables together.
	MaxUnpackedBytes   = 128 << 20
	MaxUnpackedEntries = 20_000
	// MaxBlobBytes is the room for the proposer's blobs. The other parties have as much again, in equal parts.
	MaxBlobBytes = 128 << 20

	pageSize = 4 << 10
)

// Workspace is the files that a check sees. Their bytes lie in one nameless
// temporary file, so no name that a party chose reaches this machine's disk.
type Workspace struct {
	// Problems says what was left out, and why.
	Problems []string
	// ReferenceBytes is the room that pact/ takes. Objectors add to it, so it must not count against a check.
	ReferenceBytes int64

	root  *node
	spool *os.File
	end   int64
}

// Prepare gathers the workspace of a pact. The blobs that its proposal cites are the
// deliverables. An error is an outage: nothing that a party wrote causes one.
func Prepare(ctx context.Context, pact *engine.Pact, open OpenBlob) (*Workspace, error) {
	spool, err := os.CreateTemp("", "pact-workspace-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{root: newFolder(), spool: spool}
	if err := errors.Join(os.Remove(spool.Name()), w.fill(ctx, pact, open)); err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the workspace: %w", err), w.Close())
	}
	return w, nil
}

// Tar streams the workspace: work/, pact/record.json and pact/blobs/HASH. Streams may be read at the same time.
func (w *Workspace) Tar() (io.ReadCloser, error) {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(w.root.writeTar(writer)) }()
	return reader, nil
}

// Close frees the workspace's disk space.
func (w *Workspace) Close() error { return w.spool.Close() }

func (w *Workspace) fill(ctx context.Context, pact *engine.Pact, open OpenBlob) error {
	w.root.put("work", newFolder())
	w.root.put("pact/blobs", newFolder())
	record, err := json.Marshal(pact)
	if err != nil {
		return err
	}
	w.addReference("pact/record.json", io.NewSectionReader(bytes.NewReader(record), 0, int64(len(record))))

	deliverables := deliverablesOf(pact)
	if err := w.addBlobs(ctx, pact, deliverables, open); err != nil {
		return err
	}
	budget := Budget{Bytes: MaxUnpackedBytes, Entries: MaxUnpackedEntries}
	for _, hash := range deliverables {
		if blob := w.root.find(blobPath(hash)); blob != nil {
			problems, err := w.unpack(ctx, blob.content, &budget)
			if err != nil && !errors.Is(err, ErrNotArchive) {
				return err
			}
			for _, problem := range problems {
				w.Problems = append(w.Problems, fmt.Sprintf("deliverable %s: %s", hash, problem))
			}
		}
	}

	terms, err := engine.ReadTerms(pact.Terms)
	if err != nil {
		return err
	}
	for name, text := range terms.Files {
		content := io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
		w.root.put(path.Join("work", name), &node{content: content, executable: strings.HasPrefix(text, "#!")})
	}
	return nil
}

func deliverablesOf(pact *engine.Pact) (hashes []wire.Digest) {
	if pact.Proposal == nil {
		return nil
	}
	for _, item := range pact.Proposal.Evidence {
		if item.Blob != (wire.Digest{}) && !slices.Contains(hashes, item.Blob) {
			hashes = append(hashes, item.Blob)
		}
	}
	return hashes
}

func blobPath(hash wire.Digest) string { return "pact/blobs/" + hash.String() }

func inPages(size int64) int64 { return (size + pageSize - 1) / pageSize * pageSize }

func (w *Workspace) addReference(at string, content *io.SectionReader) {
	w.root.put(at, &node{content: content})
	w.ReferenceBytes += inPages(content.Size()) + pageSize // the extra page is for the kernel's record of the file
}

// addBlobs takes the deliverables first, at the proposer's cost, and then the rest in
// the order of upload, so that nothing which comes later can push a blob out.
func (w *Workspace) addBlobs(ctx context.Context, pact *engine.Pact, deliverables []wire.Digest, open OpenBlob) error {
	var proposer wire.PartyID
	var queue []engine.Blob
	if pact.Proposal != nil {
		proposer = pact.Proposal.By
	}
	for _, hash := range deliverables {
		if i := slices.IndexFunc(pact.Blobs, func(b engine.Blob) bool { return b.Hash == hash }); i >= 0 {
			queue = append(queue, engine.Blob{Hash: hash, Size: pact.Blobs[i].Size, By: proposer})
		}
	}
	spent := map[wire.PartyID]int64{}
	for _, blob := range append(queue, pact.Blobs...) {
		room := int64(MaxBlobBytes)
		if blob.By != proposer {
			room /= int64(max(1, len(pact.Parties)-1))
		}
		if spent[blob.By]+blob.Size > room || w.root.find(blobPath(blob.Hash)) != nil {
			continue
		}
		spent[blob.By] += blob.Size
		if err := w.addBlob(ctx, blob.Hash, open); err != nil {
			return fmt.Errorf("blob %s: %w", blob.Hash, err)
		}
	}
	w.noteMissing(pact)
	return nil
}

func (w *Workspace) addBlob(ctx context.Context, hash wire.Digest, open OpenBlob) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	source, err := open(hash)
	if err != nil {
		return err
	}
	defer source.Close()
	content, err := w.keep(source)
	if err == nil {
		w.addReference(blobPath(hash), content)
	}
	return err
}

// noteMissing writes one line for each party, however many of its blobs did not fit.
func (w *Workspace) noteMissing(pact *engine.Pact) {
	missing := map[wire.PartyID][]wire.Digest{}
	for _, blob := range pact.Blobs {
		if w.root.find(blobPath(blob.Hash)) == nil {
			missing[blob.By] = append(missing[blob.By], blob.Hash)
		}
	}
	for _, party := range pact.Parties {
		if hashes := missing[party.Party]; hashes != nil {
			w.Problems = append(w.Problems, fmt.Sprintf(
				"the checks did not see %d of the blobs of %s, which were over its budget; the first is %s", len(hashes), party.Party, hashes[0]))
		}
	}
}

func (w *Workspace) keep(source io.Reader) (*io.SectionReader, error) {
	size, err := io.Copy(w.spool, source)
	w.end += size
	return io.NewSectionReader(w.spool, w.end-size, size), err
}

// unpack lays one archive over the work folder.
func (w *Workspace) unpack(ctx context.Context, archive *io.SectionReader, budget *Budget) ([]string, error) {
	tree := newFolder()
	var skipped notes
	problems, err := WalkArchive(ctx, archive, archive.Size(), budget, func(entry Entry, content io.Reader) (err error) {
		leaf := &node{kind: entry.Kind, executable: entry.Executable, target: entry.Target}
		switch entry.Kind {
		case File:
			if leaf.content, err = w.keep(content); err != nil {
				return err
			}
		case HardLink: // becomes a copy
			if leaf = tree.find(path.Clean(entry.Target)); leaf == nil || leaf.kind != File || leaf.content.Size() > budget.Bytes {
				skipped.add("%.80q was left out: it is a hard link to no file of the archive, or over the budget", entry.Path)
				return nil
			}
			budget.Bytes -= leaf.content.Size()
		}
		budget.Entries -= max(0, tree.put(entry.Path, leaf)-1) // folders that are only implied count too
		return nil
	})
	for at, leaf := range tree.withoutTopFolder().all {
		if leaf.kind == Symlink && !staysInside(at, leaf.target) {
			skipped.add("%.80q was left out: it is a link to outside the folder", at)
			continue
		}
		w.root.put("work/"+at, leaf)
	}
	return append(skipped.list(), problems...), err
}

// staysInside allows ".." only at the start of a link's target, where no other link can change its meaning.
func staysInside(link, target string) bool {
	descent := target
	for strings.HasPrefix(descent, "../") {
		descent = descent[len("../"):]
	}
	return target != "" && len(target) <= maxPathBytes && !strings.Contains(target, "\x00") && !path.IsAbs(target) &&
		(descent == ".." || !slices.Contains(strings.Split(descent, "/"), "..")) && !leadsOut(path.Join(path.Dir(link), target))
}
