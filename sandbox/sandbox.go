// Package sandbox says how the untrusted checks of a pact are run.
package sandbox

import (
	"context"
	"io"
	"time"

	"pact/engine"
	"pact/engine/wire"
)

// The bounds of one check.
const (
	TimeLimit = 120 * time.Second
	// OutputTail is how much of the end of its output a result keeps.
	OutputTail = 4 << 10
)

// Runner runs checks somewhere that they can do no harm.
type Runner interface {
	// Images returns the present build of each image that the runner has.
	Images(ctx context.Context) (map[engine.Image]engine.ImageID, error)
	// Run runs one check on a fresh copy of the workspace. Whatever the check or
	// the parties' files do is in the result. An error is an outage, and is worth a retry.
	Run(ctx context.Context, check engine.Check, workspace *Workspace) (engine.CheckResult, error)
	// Close frees the runner's connections.
	Close() error
}

// OpenBlob reads a blob of the pact. Its error is an outage.
type OpenBlob func(hash wire.Digest) (io.ReadCloser, error)
