package scale

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/loadtest/bench"
	"pact/loadtest/child"
)

// blob moves a file with the SDK, which hashes it on the way up and down. It has a
// server of its own, since blobs are never deleted and a kept folder would fill up.
func (r *run) blob(ctx context.Context) error {
	return r.onEmptyStore(ctx, func(server *child.Server, scratch string) error {
		original, err := os.Create(filepath.Join(scratch, "original"))
		if err != nil {
			return err
		}
		defer original.Close()
		if _, err := io.CopyN(original, rand.NewChaCha8([32]byte{}), r.BlobBytes); err != nil {
			return err
		}
		if err := original.Sync(); err != nil {
			return err
		}
		var tools, up, down [repeats]time.Duration
		extra, err := extraMemory(server, func() (err error) {
			for i := range repeats {
				if tools[i], err = hashAndCopy(ctx, original.Name()); err != nil {
					return err
				}
				if up[i], down[i], err = r.upAndDown(ctx, server, original); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		reference := bench.Percentile(tools[:], 50)
		r.noteTime(fmt.Sprintf("sha256sum and cp of %d MiB, median", r.BlobBytes>>20), reference)
		upload, download := bench.Percentile(up[:], 50), bench.Percentile(down[:], 50)
		r.note("upload, synced, against their speed", reference.Seconds()/upload.Seconds(), "×")
		r.note("download against their speed", reference.Seconds()/download.Seconds(), "×")
		r.note("both in turn against their speed", reference.Seconds()/(upload+download).Seconds(), "×")
		r.noteBytes("the server's extra memory", extra)
		return nil
	})
}

func hashAndCopy(ctx context.Context, path string) (time.Duration, error) {
	defer os.Remove(path + ".copy")
	start := time.Now()
	err := errors.Join(exec.CommandContext(ctx, "sha256sum", path).Run(), exec.CommandContext(ctx, "cp", path, path+".copy").Run())
	return time.Since(start), err
}

func (r *run) upAndDown(ctx context.Context, server *child.Server, original *os.File) (up, down time.Duration, err error) {
	c, err := bench.Dial(server.URL)
	if err != nil {
		return 0, 0, err
	}
	defer c.Close()
	pact, err := play(c, r.keys[1], r.keys[0], saleOf(r.keys[1], r.keys[0], longWindows), engine.Active)
	if err != nil {
		return 0, 0, err
	}
	var id wire.PactID
	if err := id.UnmarshalText([]byte(pact.ID)); err != nil {
		return 0, 0, err
	}
	copied, err := os.Create(original.Name() + ".download")
	if err != nil {
		return 0, 0, err
	}
	defer os.Remove(copied.Name())
	defer copied.Close()

	seller, start := client.New(server.URL, r.keys[0]), time.Now()
	stored, err := seller.Upload(ctx, id, original)
	if up = time.Since(start); err != nil {
		return 0, 0, err
	}
	_, err = seller.Download(ctx, id, stored.Hash, copied)
	return up, time.Since(start) - up, err
}

// extraMemory returns how far the server's resident memory rose during work.
func extraMemory(server *child.Server, work func() error) (int64, error) {
	before, err := server.Resident()
	if err != nil {
		return 0, err
	}
	done := make(chan error)
	go func() { done <- work() }()
	for peak := before; ; {
		select {
		case err := <-done:
			return int64(peak - before), err
		case <-time.After(10 * time.Millisecond):
			now, _ := server.Resident() // if the server has died, work says so
			peak = max(peak, now)
		}
	}
}
