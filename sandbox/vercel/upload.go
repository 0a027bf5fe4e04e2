package vercel

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"pact/engine"
	"pact/sandbox"
)

// Vercel states no limit on an upload. The workspace's tar goes up in parts,
// so that the size of a request never depends on what the parties sent.
const (
	maxPartBytes = 4 << 20
	minPartBytes = 64 << 10
	uploadTries  = 3

	partsFolder = "tmp/pact-parts"
	unpack      = `sudo install -d -o "$(id -u)" /work /pact && cat /` + partsFolder + `/* | tar -xf - -C /`
)

// load puts the workspace at /work and /pact.
func (m *machine) load(ctx context.Context, workspace *sandbox.Workspace) error {
	stream, err := workspace.Tar()
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := m.upload(ctx, bufio.NewReaderSize(stream, maxPartBytes)); err != nil {
		return err
	}
	result, err := m.run(ctx, engine.Check{Cmd: unpack}, "/")
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("unpacking ended with exit code %d: %.300q", result.ExitCode, result.Output)
	}
	return err
}

func (m *machine) upload(ctx context.Context, stream *bufio.Reader) error {
	for offset, size, failures := 0, maxPartBytes, 0; ; {
		part, err := stream.Peek(size)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(part) == 0 {
			return nil
		}
		switch err := m.call(ctx, m.partRequest(offset, part), nil); {
		case err == nil:
			sent, _ := stream.Discard(len(part)) // cannot fail: the bytes are in the buffer
			offset, failures = offset+sent, 0
		case hasStatus(err, http.StatusRequestEntityTooLarge) && size > minPartBytes:
			size /= 2
		case failures+1 < uploadTries && ctx.Err() == nil:
			// Without this, a workspace of many parts would rarely get through an unsteady link.
			failures++
			time.Sleep(time.Duration(failures) * 400 * time.Millisecond)
		default:
			return err
		}
	}
}

// partRequest names a part by its offset, so that the shell sorts the parts in order.
func (m *machine) partRequest(offset int, part []byte) request {
	var body bytes.Buffer
	zipped := gzip.NewWriter(&body)
	archive := tar.NewWriter(zipped)
	headerErr := archive.WriteHeader(&tar.Header{Name: fmt.Sprintf("%s/%012d", partsFolder, offset), Mode: 0o644, Size: int64(len(part))})
	_, writeErr := archive.Write(part)

	write := jsonRequest(http.MethodPost, m.session+"/fs/write", nil)
	write.header = http.Header{"Content-Type": {"application/gzip"}, "X-Cwd": {"/"}}
	write.err = errors.Join(headerErr, writeErr, archive.Close(), zipped.Close())
	write.body = body.Bytes()
	return write
}
