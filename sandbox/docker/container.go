package docker

import (
	"fmt"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"pact/engine"
	"pact/sandbox"
)

const (
	memoryBytes  = 512 << 20
	workBytes    = 256 << 20
	tmpBytes     = 64 << 20
	shmBytes     = 16 << 20
	maxProcesses = 512 // threads count too
	maxFiles     = 100_000
	nobody       = 65534
)

// unpacked is the first byte that a container prints if it has its workspace. No party's code has run by then.
const unpacked = "\x06"

// launcher reads the workspace from stdin, since the engine cannot copy into a tmpfs.
// It stays as process 1, which a check cannot kill, and which reaps the check's strays.
const launcher = `exec 2>&1; fault=$(tar -xmf - -C / 2>&1) || { echo "$fault"; exit 1; }
cd /work && printf '` + unpacked + `' && /bin/sh -c "$1" </dev/null; exit $?`

func (r *runner) config(check engine.Check) *container.Config {
	return &container.Config{
		Image:       string(check.ImageID),
		Entrypoint:  []string{"/bin/sh", "-c", launcher, "sandbox"},
		Cmd:         []string{check.Cmd},
		User:        fmt.Sprintf("%d:%[1]d", nobody),
		Hostname:    "sandbox",
		Env:         []string{"HOME=/tmp"},
		Labels:      map[string]string{ownerLabel: r.Owner},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		AttachStdin: true, OpenStdin: true, StdinOnce: true, AttachStdout: true, AttachStderr: true,
	}
}

func confinement(workspace *sandbox.Workspace) *container.HostConfig {
	// A tmpfs counts as memory, and what other parties uploaded must not take the check's.
	memory := memoryBytes + workspace.ReferenceBytes
	return &container.HostConfig{
		NetworkMode:    network.NetworkNone,
		ReadonlyRootfs: true,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		IpcMode:        container.IPCModePrivate,
		ShmSize:        shmBytes,
		LogConfig:      container.LogConfig{Type: "none"},
		Tmpfs:          map[string]string{"/work": tmpfs(workBytes), "/tmp": tmpfs(tmpBytes), "/pact": tmpfs(workspace.ReferenceBytes)},
		Resources: container.Resources{
			Memory: memory, MemorySwap: memory, NanoCPUs: 1e9, PidsLimit: new(int64(maxProcesses)),
			Ulimits: []*container.Ulimit{{Name: "core"}, {Name: "nofile", Soft: 4096, Hard: 4096}},
		},
	}
}

func tmpfs(size int64) string {
	return fmt.Sprintf("rw,exec,nosuid,nodev,size=%d,nr_inodes=%d,mode=0755,uid=%d,gid=%[3]d", size, maxFiles, nobody)
}
