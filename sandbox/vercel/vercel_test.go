package vercel

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/sandbox"
)

func TestRequestsMatchTheOfficialSDK(t *testing.T) {
	vercel := start(t, script{"check": ok(started)}) // a broken stream, so that the wait is compared too
	_, err := vercel.check(t)
	require.NoError(t, err)

	official, err := os.ReadFile("testdata/requests.json")
	require.NoError(t, err)
	ours, err := json.Marshal(vercel.requests)
	require.NoError(t, err)
	assert.JSONEq(t, string(official), strings.ReplaceAll(string(ours), vercel.name, "NAME"))
	assert.Regexp(t, `^[a-zA-Z0-9_-]{1,128}$`, vercel.name)
	for _, part := range vercel.parts {
		assert.NotContains(t, string(part), token)
	}
}

func TestWhateverACheckDoesIsAResult(t *testing.T) {
	megabyte := printed("stdout", strings.Repeat("x", 1<<20))
	const stopped = `{"stream":"error","data":{"code":"sandbox_stopped"}}`
	for name, c := range map[string]struct {
		script script
		exit   int
		ending string
	}{
		"passes":       {script{"check": ok(started, printed("stdout", "a\n"), printed("stderr", "é"), exited(0, 1))}, 0, "a\né"},
		"fails":        {script{"check": ok(started, printed("stdout", exited(0, 1)), exited(3, 1))}, 3, exited(0, 1)},
		"is killed":    {script{"check": ok(started, printed("stdout", "bye"), exited(137, 5))}, 137, "bye"},
		"times out":    {script{"check": ok(started, exited(137, 120_004))}, 137, "ran out of time]\n"},
		"floods":       {script{"check": stalls(append([]string{started}, slices.Repeat([]string{megabyte}, 17)...)...)}, 137, "printed too much]\n"},
		"endless line": {script{"check": stalls(started, strings.Repeat("x", sandbox.MaxOutput+1))}, 137, "printed too much]\n"},
		"halts":        {script{"check": ok(started, stopped), "wait": reply(410)}, 137, "sandbox down]\n"},
		"stream lost":  {script{"check": ok(started, `{"str`), "wait": ok(exited(2, 1))}, 2, "output was lost]\n"},
		"stop fails":   {script{"check": ok(started, printed("stdout", "ok"), exited(0, 1)), "stop": reply(500)}, 0, "ok"},
	} {
		t.Run(name, func(t *testing.T) {
			vercel := start(t, c.script)
			result, err := vercel.check(t)
			require.NoError(t, err)
			assert.Equal(t, c.exit, result.ExitCode)
			assert.True(t, strings.HasSuffix(result.Output, c.ending), result.Output)
			assert.LessOrEqual(t, len(result.Output), sandbox.OutputTail)
			assert.Regexp(t, `^create write unpack check (wait )?(stop )+delete$`, vercel.taken())
		})
	}
}

func TestASilentMachineFailsItsCheckOnlyWhileVercelAnswers(t *testing.T) {
	run := func(session http.HandlerFunc) (engine.CheckResult, error) {
		vercel := start(t, script{"check": stalls(started), "wait": stalls(), "session": session})
		vercel.patience = time.Second
		return vercel.check(t)
	}
	result, err := run(ok("{}"))
	require.NoError(t, err)
	assert.Contains(t, result.Output, sandbox.TimedOut)
	_, err = run(reply(503))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestOutagesLeaveNoSandbox(t *testing.T) {
	echo := func(ofSandbox, ofSession string) script {
		return script{"create": ok(`{"sandbox":{` + ofSandbox + `},"session":{` + ofSession + `"id":"ses_1"}}`)}
	}
	const open, closed = `"networkPolicy":{"mode":"allow-all"}`, `"networkPolicy":{"mode":"deny-all"}`
	for name, c := range map[string]struct {
		script       script
		cause, steps string
	}{
		"open session":  {echo(closed, open+","), "deny-all", "create stop delete"},
		"open sandbox":  {echo(open, closed+","), "deny-all", "create stop delete"},
		"no policy":     {echo("", ""), "deny-all", "create stop delete"},
		"persistent":    {echo(`"persistent":true`, closed+","), "persistent", "create stop delete"},
		"rate limit":    {script{"create": reply(429, "slow down, "+token), "delete": reply(404)}, "429", "create delete"},
		"lost answer":   {script{"create": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}, "create", "create delete"},
		"upload fails":  {script{"write": reply(500)}, "500", "create write write write stop delete"},
		"unpack fails":  {script{"unpack": ok(started, exited(2, 1))}, "exit code 2", "create write unpack stop delete"},
		"never started": {script{"check": reply(410)}, "410", "create write unpack check stop delete"},
		"wait fails":    {script{"check": ok(started), "wait": reply(503)}, "503", "create write unpack check wait stop delete"},
	} {
		t.Run(name, func(t *testing.T) {
			vercel := start(t, c.script)
			_, err := vercel.check(t)
			require.ErrorContains(t, err, c.cause)
			assert.NotContains(t, err.Error(), token)
			assert.Equal(t, c.steps, vercel.taken())
		})
	}
}

func TestACancelledRunIsRemoved(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	vercel := start(t, script{"check": func(w http.ResponseWriter, r *http.Request) {
		cancel()
		stalls(started)(w, r)
	}})
	_, err := vercel.Run(ctx, nodeCheck, workspaceWith(t, nil))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "create write unpack check stop delete", vercel.taken())
}

func TestOnlyNodeIsRun(t *testing.T) {
	vercel := start(t, nil)
	images, err := vercel.Images(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[engine.Image]engine.ImageID{engine.NodeImage: nodeImage}, images)
	_, err = vercel.Run(t.Context(), engine.Check{Cmd: "pytest", Image: engine.PythonImage, ImageID: "sha256:1"}, nil)
	assert.ErrorContains(t, err, "pinned")
	assert.Empty(t, vercel.taken())
}

func TestALargeWorkspaceArrivesWholeThroughASmallLimit(t *testing.T) {
	blob := make([]byte, maxPartBytes+12_345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(blob)
	var writes atomic.Int32
	vercel := start(t, script{"write": func(w http.ResponseWriter, r *http.Request) {
		switch count := writes.Add(1); {
		case r.ContentLength > 1<<20:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case count == 6:
			w.WriteHeader(http.StatusBadGateway)
		}
	}})
	_, err := vercel.Run(t.Context(), nodeCheck, workspaceWith(t, blob))
	require.NoError(t, err)

	var joined bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(vercel.parts)) {
		joined.Write(vercel.parts[name])
	}
	files, archive := map[string]wire.Digest{}, tar.NewReader(&joined)
	for header, err := archive.Next(); err != io.EOF; header, err = archive.Next() {
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[header.Name] = wire.Sum(content)
	}
	assert.Equal(t, wire.Sum(blob), files["pact/blobs/"+wire.Sum(blob).String()])
	assert.Equal(t, wire.Sum([]byte("// a test")), files["work/a.test.js"])
}
