//go:build sandbox

package docker_test

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/sandbox"
	"pact/sandbox/docker"
	"pact/sandbox/sandboxtest"
)

// rig is a runner on the real engine. No container of its owner may outlive the test.
type rig struct {
	sandbox.Runner
	t       *testing.T
	options docker.Options
	api     *client.Client
	build   engine.ImageID
}

func newRig(t *testing.T, timeLimit time.Duration) *rig {
	r := &rig{t: t, options: docker.Options{Owner: rand.Text(), TimeLimit: timeLimit}}
	r.options.Host, r.options.Images = sandboxtest.Engine(t)
	var err error
	r.api, err = client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	r.Runner, err = docker.New(t.Context(), r.options)
	require.NoError(t, err)
	builds, err := r.Images(t.Context())
	require.NoError(t, err)
	require.Len(t, builds, len(engine.Images))
	r.build = builds[engine.PythonImage]
	t.Cleanup(func() {
		assert.Empty(t, r.containers())
		assert.NoError(t, r.Close())
		assert.NoError(t, r.api.Close())
	})
	return r
}

func (r *rig) owned() filters.Args {
	return filters.NewArgs(filters.Arg("label", "pact.owner="+r.options.Owner))
}

func (r *rig) containers() []container.Summary {
	found, err := r.api.ContainerList(context.Background(), container.ListOptions{All: true, Filters: r.owned()})
	require.NoError(r.t, err)
	return found
}

func (r *rig) check(cmd string) engine.Check {
	return engine.Check{Cmd: cmd, Image: engine.PythonImage, ImageID: r.build}
}

func (r *rig) run(cmd string, d *sandboxtest.Dispute) engine.CheckResult {
	result, err := r.Run(r.t.Context(), r.check(cmd), d.Workspace(r.t))
	require.NoError(r.t, err)
	assert.True(r.t, utf8.ValidString(result.Output))
	assert.LessOrEqual(r.t, len(result.Output), sandbox.OutputTail)
	return result
}

func python(code string) string { return "python -c '" + code + "'" }

func TestACheckIsConfined(t *testing.T) {
	t.Setenv("PACT_EVALUATOR_SK", "secret")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	connect := fmt.Sprintf(`import socket; socket.create_connection(("127.0.0.1", %d), 5)`, listener.Addr().(*net.TCPAddr).Port)

	for name, c := range map[string]struct {
		cmd      string
		exitCode int
		output   string
	}{
		"exit code":       {"echo exit code 0; echo bad >&2; exit 3", 3, "^exit code 0\nbad\n$"},
		"bad syntax":      {`echo "`, 2, "(?i)syntax|EOF"},
		"binary output":   {`printf '\377\006'`, 0, "^\uFFFD\x06$"},
		"no input":        {"cat", 0, "^$"},
		"only loopback":   {python("import socket; print(socket.if_nameindex())"), 0, `^\[\(1, 'lo'\)\]\n$`},
		"our listener":    {python(connect), 1, "ConnectionRefusedError"},
		"its own server":  {python(`import socket; s = socket.create_server(("localhost", 0)); socket.create_connection(s.getsockname())`), 0, "^$"},
		"not root":        {"id -u; id -G", 0, "^65534\n65534\n$"},
		"no privileges":   {"grep -E 'CapBnd|NoNewPrivs|Seccomp:' /proc/self/status", 0, `^CapBnd:\s0+\nNoNewPrivs:\s1\nSeccomp:\s2\n$`},
		"read-only root":  {"touch /x", 1, "Read-only file system"},
		"our environment": {"env | grep -E 'PACT|DOCKER|secret'", 1, "^$"},
		"one CPU":         {"cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1", 0, "^100000\n$"},
		"forks":           {"while :; do sleep 60 & done", 2, "(?i)fork"},
		"eats memory":     {python(`print(len(b"x" * (600 << 20)))`), 137, `ran out of memory\]\n$`},
		"hides its death": {python(`b"x" * (600 << 20)`) + "; sleep 1; exit 0", 137, `ran out of memory\]\n$`},
		"fills the disk":  {"yes >big", 1, "No space left"},
		"fills /tmp":      {"yes >/tmp/big", 1, "No space left"},
		"floods":          {"yes", 137, `y\n+\[the check failed: it printed too much\]\n$`},
		"leaves a stray":  {"sleep 600 &", 0, "^$"},
	} {
		t.Run(name, func(t *testing.T) {
			result := newRig(t, 0).run(c.cmd, sandboxtest.NewDispute(nil))
			assert.Equal(t, c.exitCode, result.ExitCode, result.Output)
			assert.Regexp(t, c.output, result.Output)
		})
	}
}

func TestACheckThatNeverEndsFails(t *testing.T) {
	result := newRig(t, time.Second).run(`trap "" TERM; exec >&- 2>&-; while :; do sleep 1; done`, sandboxtest.NewDispute(nil))
	assert.Equal(t, 137, result.ExitCode)
	assert.Contains(t, result.Output, "ran out of time")
}

func TestEachCheckSeesAFreshWorkspace(t *testing.T) {
	long := strings.Repeat("é", 100) + "\xff"
	d := sandboxtest.NewDispute(map[string]string{"run": "#!/bin/sh\ncat bin/link bin/*/*"}, sandboxtest.Tar(t,
		sandboxtest.Member{Name: "a", Text: "1"},
		sandboxtest.Member{Name: "bin/" + long + "/" + long, Text: "2"},
		sandboxtest.Member{Name: "bin/link", Text: "../a", Type: tar.TypeSymlink}))
	cmd := fmt.Sprintf("./run && cat /pact/blobs/%s && grep -c Code /pact/record.json && echo changed >a", d.Upload(d.Buyer, []byte("3")))
	r := newRig(t, 0)
	for range 2 {
		assert.Equal(t, engine.CheckResult{Cmd: cmd, Image: "python:3.12-slim", Output: "1231\n"}, r.run(cmd, d))
	}
}

func TestAnObjectorsUploadsTakeNothingFromACheck(t *testing.T) {
	d := sandboxtest.NewDispute(nil)
	d.Upload(d.Buyer, make([]byte, sandbox.MaxBlobBytes))
	r := newRig(t, 0)
	for _, cmd := range []string{python(`b"x" * (470 << 20)`), "head -c 250M /dev/zero >big"} {
		result := r.run(cmd, d)
		assert.Zero(t, result.ExitCode, result.Output)
	}
}

func TestTheLargestDeliverableFits(t *testing.T) {
	members := make([]sandboxtest.Member, sandbox.MaxUnpackedEntries)
	for i := range members {
		members[i] = sandboxtest.Member{Name: fmt.Sprint(i), Text: "x"}
	}
	members[0].Text = strings.Repeat("x", sandbox.MaxUnpackedBytes-len(members))
	result := newRig(t, 0).run("ls | grep -c .", sandboxtest.NewDispute(nil, sandboxtest.Gzip(t, sandboxtest.Tar(t, members...))))
	assert.Equal(t, "20000\n", result.Output)
}

func TestAMissingPinnedImageIsAnOutage(t *testing.T) {
	r := newRig(t, 0)
	r.build = engine.ImageID("sha256:" + strings.Repeat("0", 64))
	_, err := r.Run(t.Context(), r.check("true"), sandboxtest.NewDispute(nil).Workspace(t))
	assert.ErrorContains(t, err, "that the pact pinned")
}

func TestAnInterruptedCheckHasNoResult(t *testing.T) {
	r := newRig(t, 0)
	ctx, interrupt := context.WithCancel(t.Context())
	starts := r.owned()
	starts.Add("event", "start")
	started, _ := r.api.Events(ctx, events.ListOptions{Filters: starts})
	go func() { <-started; interrupt() }()
	_, err := r.Run(ctx, r.check("sleep 600"), sandboxtest.NewDispute(nil).Workspace(t))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestOnlyTheOwnersOrphansAreRemovedAtStart(t *testing.T) {
	ours, theirs := newRig(t, 0), newRig(t, 0)
	for _, r := range []*rig{ours, theirs} {
		orphan, err := r.api.ContainerCreate(t.Context(),
			&container.Config{Image: string(r.build), Cmd: []string{"sleep", "60"}, Labels: map[string]string{"pact.owner": r.options.Owner}},
			&container.HostConfig{NetworkMode: "none"}, nil, nil, "")
		require.NoError(t, err)
		require.NoError(t, r.api.ContainerStart(t.Context(), orphan.ID, container.StartOptions{}))
	}
	for _, r := range []*rig{ours, theirs} {
		require.Len(t, r.containers(), 1)
		restarted, err := docker.New(t.Context(), r.options)
		require.NoError(t, err)
		assert.Empty(t, r.containers())
		require.NoError(t, restarted.Close())
	}
}
