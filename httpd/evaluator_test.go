package httpd_test

import (
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/dossier"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/admin"
	"pact/httpd/httpdtest"
	"pact/sandbox"
)

// passingRunner has only the Node image.
type passingRunner struct{}

func (passingRunner) Images(context.Context) (map[engine.Image]engine.ImageID, error) {
	return map[engine.Image]engine.ImageID{engine.NodeImage: "sha256:build"}, nil
}

func (passingRunner) Run(_ context.Context, check engine.Check, _ *sandbox.Workspace) (engine.CheckResult, error) {
	return engine.CheckResult{Cmd: check.Cmd, Image: string(check.Image), Output: "ok"}, nil
}

func (passingRunner) Close() error { return nil }

func (w *world) specWithCheck(command string) engine.Spec {
	spec := w.spec()
	spec.Terms = jsontext.Value(`{"spec":"a program","urls":["https://work.example/"],"checks":["` + command + `"]}`)
	return spec
}

func (w *world) disputeToTheEnd(id wire.PactID) *engine.Verdict {
	ctx, buyer, seller := w.t.Context(), w.as(w.buyer), w.as(w.seller)
	w.must(buyer.Fund(ctx, id))
	w.must(seller.Fund(ctx, id))
	w.must(seller.Propose(ctx, id, w.allTo(w.seller)))
	w.must(buyer.Object(ctx, id, engine.ObjectCall{Reason: "it is broken"}))
	return w.must(buyer.Wait(ctx, id, engine.Settled)).Verdict
}

func TestAVerdictIsSignedWithTheKeyThatThePactPinned(t *testing.T) {
	w := newWorld(t, func(s *httpd.Settings) { s.Runner = passingRunner{} })
	id := w.must(w.as(w.buyer).Create(t.Context(), w.specWithCheck("true"))).ID
	w.Settings.RetiredKeys, w.Settings.EvaluatorKey = []wire.Key{w.Settings.EvaluatorKey}, wire.NewKey()
	w.Restart()
	assert.Equal(t, engine.Rejected, w.disputeToTheEnd(id).Objection)
}

func TestADisputeWithChecksGetsAVerdictAndADossier(t *testing.T) {
	w := newWorld(t, func(s *httpd.Settings) { s.Runner = passingRunner{} })
	w.underContract(&contract{succeeded: map[string]bool{}, refused: map[string]bool{}})
	ctx, buyer := t.Context(), w.as(w.buyer)
	assert.Contains(t, string(w.get("/health").body), `"images":{"node:22-slim":"sha256:build"},"referrals":0`)
	_, err := buyer.Create(ctx, w.specWithCheck("pytest"))
	assert.ErrorContains(t, err, "no sandbox with the image python")

	id := w.must(buyer.Create(ctx, w.specWithCheck("node --test"))).ID
	verdict := w.disputeToTheEnd(id)
	require.Equal(t, engine.Rejected, verdict.Objection)
	w.get("/pacts/" + id.String() + "/history")

	for _, reader := range []wire.Key{w.buyer, w.seller, w.Settings.EvaluatorKey} {
		var body bytes.Buffer
		_, err := w.as(reader).Download(ctx, id, verdict.Dossier, &body)
		require.NoError(t, err)
		var file dossier.Dossier
		require.NoError(t, json.Unmarshal(body.Bytes(), &file))
		assert.Equal(t, verdict.Checks, file.Checks)
		assert.NotEmpty(t, file.Pages[0].Problem, "a scratch server fetches nothing")
	}
	_, err = w.as(wire.NewKey()).Download(ctx, id, verdict.Dossier, new(bytes.Buffer))
	assert.Equal(t, refusal.Forbidden, refusal.CodeOf(err))
	other := w.created().ID
	for _, hash := range []wire.Digest{verdict.Dossier, {}} {
		_, err = buyer.Download(ctx, other, hash, new(bytes.Buffer))
		assert.Equal(t, refusal.NotFound, refusal.CodeOf(err))
	}
}

func TestAServerWithoutDockerRefusesChecks(t *testing.T) {
	for name, host := range map[string]string{"none set": "", "none there": "unix://" + filepath.Join(t.TempDir(), "none.sock")} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *httpd.Settings) { s.DockerHost = host })
			assert.Contains(t, string(w.get("/health").body), `"images":{}`)
			_, err := w.as(w.buyer).Create(t.Context(), w.specWithCheck("true"))
			assert.ErrorContains(t, err, "no sandbox")
		})
	}
}

func TestAMissingCredentialOrProgramStopsTheStart(t *testing.T) {
	for mode, names := range map[httpd.EvaluatorMode][]string{
		httpd.Claude:    {"ANTHROPIC_API_KEY"},
		httpd.ClaudeCLI: {"PACT_CLAUDE_PROGRAM"},
		httpd.Sandbox:   {"ANTHROPIC_API_KEY", "VERCEL_TEAM_ID", "VERCEL_PROJECT_ID"},
		"oracle":        {"stub, claude, claude-cli or sandbox"},
	} {
		settings := httpd.Scratch(t.TempDir())
		settings.Evaluator, settings.ClaudeProgram, settings.VercelToken = mode, filepath.Join(t.TempDir(), "absent"), "hush"
		_, err := httpd.Start(settings)
		for _, name := range names {
			require.ErrorContains(t, err, name)
		}
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestTheSandboxSettings(t *testing.T) {
	dir := t.TempDir()
	_, err := httpd.WriteSettings(dir, wire.NewKey().Party())
	require.NoError(t, err)
	settings, err := httpd.LoadSettings(dir, []string{"PACT_SANDBOX_IMAGES=python:3.12-slim=mine:1"})
	require.NoError(t, err)
	assert.Equal(t, map[engine.Image]string{engine.PythonImage: "mine:1"}, settings.SandboxImages)
	assert.NotEmpty(t, settings.DockerHost)
	assert.Empty(t, httpd.Scratch(dir).DockerHost)
	for _, bad := range []string{"ruby=mine", "node:22-slim", "node:22-slim="} {
		_, err = httpd.LoadSettings(dir, []string{"PACT_SANDBOX_IMAGES=" + bad})
		assert.ErrorContains(t, err, "PACT_SANDBOX_IMAGES")
	}
}

func TestTheAdminSocketWorksInADeepFolderAndReplacesAStaleOne(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	dir := filepath.Join(root, strings.Repeat("deep", 40))
	require.NoError(t, os.Mkdir(dir, 0o700))
	t.Cleanup(func() { assert.NoFileExists(t, filepath.Join(dir, "admin.sock")) })

	short, err := os.MkdirTemp("", "")
	require.NoError(t, err)
	defer os.RemoveAll(short)
	stale, err := net.Listen("unix", filepath.Join(short, "s"))
	require.NoError(t, err)
	require.NoError(t, os.Rename(filepath.Join(short, "s"), filepath.Join(dir, "admin.sock")))
	require.NoError(t, stale.Close())
	_, err = admin.Disputes.Ask(t.Context(), dir, struct{}{})
	require.ErrorContains(t, err, "no server is running")

	httpdtest.Start(t, func(s *httpd.Settings) { s.DataDir = dir })
	disputes, err := admin.Disputes.Ask(t.Context(), dir, struct{}{})
	require.NoError(t, err)
	assert.Empty(t, disputes)
}
