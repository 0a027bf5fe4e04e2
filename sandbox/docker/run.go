package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"pact/engine"
	"pact/sandbox"
)

func (r *runner) Run(ctx context.Context, check engine.Check, workspace *sandbox.Workspace) (engine.CheckResult, error) {
	result, err := r.run(ctx, check, workspace)
	if err != nil {
		return result, fmt.Errorf("run a check in Docker: %w", err)
	}
	return result, nil
}

func (r *runner) run(ctx context.Context, check engine.Check, workspace *sandbox.Workspace) (none engine.CheckResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.TimeLimit+3*patience)
	defer cancel()
	if err := r.getReady(ctx); err != nil {
		return none, err
	}
	name := "/pact-check-" + rand.Text()
	r.running.Store(name, nil)
	defer r.running.Delete(name)
	defer r.remove(ctx, name[1:])
	id, err := r.create(ctx, name, check, workspace)
	if err != nil {
		return none, err
	}

	streams, err := r.client.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return none, err
	}
	defer streams.Close()
	context.AfterFunc(ctx, streams.Close)
	if err := r.client.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		return none, err
	}
	files, err := workspace.Tar()
	if err != nil {
		return none, err
	}
	defer files.Close()
	go feed(streams, files)

	printed := transcript{start: func() error { return streams.Conn.SetReadDeadline(time.Now().Add(r.TimeLimit)) }}
	_, err = stdcopy.StdCopy(&printed, &printed, streams.Reader)
	switch {
	case ctx.Err() != nil:
		return none, context.Cause(ctx)
	case !printed.started:
		return none, errors.Join(fmt.Errorf("the image %s did not unpack the workspace; it needs sh and tar: %q",
			check.Image, printed.Result(check, 0, "").Output), err)
	case errors.Is(err, sandbox.ErrFlood):
		return printed.Result(check, 0, sandbox.Flooded), nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return printed.Result(check, 0, sandbox.TimedOut), nil
	case err != nil:
		return none, err
	}
	exitCode, stop, err := r.ending(ctx, id)
	if err != nil {
		return none, err
	}
	return printed.Result(check, exitCode, stop), nil
}

// create sees its request through, since a container that appeared after its removal would stay.
func (r *runner) create(ctx context.Context, name string, check engine.Check, workspace *sandbox.Workspace) (id string, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	created, err := r.client.ContainerCreate(ctx, r.config(check), confinement(workspace), nil, nil, name)
	if cerrdefs.IsNotFound(err) {
		err = fmt.Errorf("the engine lacks the build of %s that the pact pinned: %w", check.Image, err)
	}
	return created.ID, err
}

// feed sends the workspace. If that fails it hangs up, so that no check runs on a part of it.
func feed(streams types.HijackedResponse, files io.Reader) {
	if _, err := io.Copy(streams.Conn, files); err != nil {
		streams.Close()
	}
	_ = streams.CloseWrite() // a quick check may have ended already
}

// ending asks the engine how a container ended.
func (r *runner) ending(ctx context.Context, id string) (exitCode int, stop sandbox.Stop, err error) {
	ended, failed := r.client.ContainerWait(ctx, id, container.WaitConditionNotRunning)
	select {
	case <-ended:
	case err := <-failed:
		return 0, "", err
	}
	found, err := r.client.ContainerInspect(ctx, id)
	if err != nil {
		return 0, "", err
	}
	if found.State.OOMKilled {
		stop = sandbox.OutOfMemory
	}
	return found.State.ExitCode, stop, nil
}

// transcript is a container's output, less the launcher's signal that the check has started.
type transcript struct {
	sandbox.Output
	start          func() error
	heard, started bool
}

func (t *transcript) Write(p []byte) (int, error) {
	text := p
	if !t.heard && len(p) > 0 {
		t.heard = true
		if t.started = p[0] == unpacked[0]; t.started {
			text = p[1:]
			if err := t.start(); err != nil {
				return 0, err
			}
		}
	}
	_, err := t.Output.Write(text)
	return len(p), err
}
