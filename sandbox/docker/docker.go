// Package docker runs checks in containers of a Docker engine.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"

	"pact/engine"
	"pact/sandbox"
)

const (
	ownerLabel = "pact.owner"
	// patience is how long the engine may take over a request or two.
	patience = 30 * time.Second
	// startPatience keeps a stuck engine from holding up a server's start.
	startPatience = 3 * time.Second
)

// Options configure a runner.
type Options struct {
	// Host is the engine's address.
	Host string
	// Images names the local build of an image, where that is not the image's own name.
	Images map[engine.Image]string
	// Owner labels the containers. Those that an earlier runner left under it are removed.
	Owner string
	// TimeLimit is sandbox.TimeLimit by default.
	TimeLimit time.Duration
	Log       *slog.Logger
}

type runner struct {
	Options
	client  *client.Client
	running sync.Map    // the names of the containers in use
	ready   atomic.Bool // the engine can enforce the limits, and holds no orphan
}

// New returns a runner, and removes the owner's orphans: now, or as soon as the engine answers.
func New(ctx context.Context, options Options) (sandbox.Runner, error) {
	for image := range options.Images {
		if !slices.Contains(engine.Images, image) {
			return nil, fmt.Errorf("the image %q is none of %q", image, engine.Images)
		}
	}
	options.TimeLimit = cmp.Or(options.TimeLimit, sandbox.TimeLimit)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	// An engine that shuts down stops listening and then kills its containers. Over
	// a connection kept alive, it would report such a check as one that failed.
	api, err := client.NewClientWithOpts(client.WithTLSClientConfigFromEnv(), client.WithHost(options.Host),
		client.WithAPIVersionNegotiation(), client.WithHTTPHeaders(map[string]string{"Connection": "close"}))
	if err != nil {
		return nil, err
	}
	r := &runner{Options: options, client: api}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	if err := r.getReady(ctx); err != nil {
		r.Log.Info("no check can run until Docker answers", "error", err)
	}
	return r, nil
}

func (r *runner) Close() error { return r.client.Close() }

func (r *runner) Images(ctx context.Context) (map[engine.Image]engine.ImageID, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := r.getReady(ctx); err != nil {
		return nil, err
	}
	builds := map[engine.Image]engine.ImageID{}
	for _, image := range engine.Images {
		switch build, err := r.client.ImageInspect(ctx, cmp.Or(r.Options.Images[image], string(image))); {
		case err == nil:
			builds[image] = engine.ImageID(build.ID)
		case !cerrdefs.IsNotFound(err):
			return nil, err
		}
	}
	return builds, nil
}

func (r *runner) getReady(ctx context.Context) error {
	if r.ready.Load() {
		return nil
	}
	info, err := r.client.Info(ctx)
	if err != nil {
		return err
	}
	// Such an engine would drop the limit with only a warning.
	if !info.MemoryLimit || !info.PidsLimit || !info.CPUCfsQuota {
		return errors.New("this Docker engine cannot limit memory, processes and CPU; `docker info` says which")
	}
	if err := r.removeOrphans(ctx); err != nil {
		return err
	}
	r.ready.Store(true)
	return nil
}

func (r *runner) removeOrphans(ctx context.Context) error {
	owned, err := r.client.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", ownerLabel+"="+r.Owner))})
	for _, found := range owned {
		inUse := slices.ContainsFunc(found.Names, func(name string) bool {
			_, ok := r.running.Load(name)
			return ok
		})
		if !inUse {
			r.remove(ctx, found.ID)
		}
	}
	return err
}

// remove kills and deletes a container, even once ctx has ended. One that resists is left to the next search for orphans.
func (r *runner) remove(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err := r.client.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if err != nil && !cerrdefs.IsNotFound(err) {
		r.ready.Store(false)
		r.Log.Warn("cannot remove a check's container", "container", id, "error", err)
	}
}
