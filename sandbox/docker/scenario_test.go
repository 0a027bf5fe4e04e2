//go:build sandbox

package docker_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/client/cli"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
	"pact/sandbox/sandboxtest"
)

// codingJob asks for a function that adds. Its source has a place for the operator.
type codingJob struct{ cmd, sourceName, source, testName, test, passed, failed string }

var (
	pythonJob = codingJob{
		"pytest -q", "add.py", "def add(a, b): return a %s b\n",
		"test_add.py", "from add import add\ndef test_add(): assert add(1, 2) == 3\n", "1 passed", "1 failed",
	}
	nodeJob = codingJob{
		"node --test", "add.js", "exports.add = (a, b) => a %s b\n",
		"add.test.js", "require('node:test')('add', () => require('node:assert').equal(require('./add').add(1, 2), 3))\n", "# pass 1", "# fail 1",
	}
)

// tarball also brings an empty test, which the terms must replace.
func (j codingJob) tarball(t testing.TB, operator string) []byte {
	return sandboxtest.Gzip(t, sandboxtest.Tar(t,
		sandboxtest.Member{Name: "project/" + j.sourceName, Text: fmt.Sprintf(j.source, operator)},
		sandboxtest.Member{Name: "project/" + j.testName}))
}

func startServer(t testing.TB) *httpdtest.Server {
	return httpdtest.Start(t, func(s *httpd.Settings) { s.DockerHost, s.SandboxImages = sandboxtest.Engine(t) })
}

// trade is a funded pact for a coding job.
type trade struct {
	t             testing.TB
	id            wire.PactID
	buyer, seller *client.Client
	sellerKey     wire.Key
}

func newTrade(t testing.TB, server *httpdtest.Server, job codingJob) *trade {
	tr := &trade{t: t, buyer: client.New(server.URL, wire.NewKey()), sellerKey: wire.NewKey()}
	tr.seller = client.New(server.URL, tr.sellerKey)
	terms := engine.Terms{Spec: "Add two numbers", Checks: []engine.CheckSpec{{Cmd: job.cmd}}, Files: map[string]string{job.testName: job.test}}
	record, err := tr.buyer.CreateJSON(t.Context(), fmt.Appendf(nil, `{"rail": "mock", "proposer": %[2]q, "terms": %[3]s, "parties": [
		{"party": %[1]q, "deposit": {"amount": "100000", "asset": "USDC"}, "bond": {"amount": "10000", "asset": "USDC"}},
		{"party": %[2]q, "deposit": {"amount": "0", "asset": "USDC"}, "bond": {"amount": "10000", "asset": "USDC"}}]}`,
		tr.buyer.Party(), tr.seller.Party(), wire.MustCanonical(terms)))
	require.NoError(t, err)
	tr.id = record.Pact.ID
	for _, party := range []*client.Client{tr.buyer, tr.seller} {
		_, err := party.Fund(t.Context(), tr.id)
		require.NoError(t, err)
	}
	return tr
}

func (tr *trade) deliver(tarball []byte) {
	blob, err := tr.seller.Upload(tr.t.Context(), tr.id, bytes.NewReader(tarball))
	require.NoError(tr.t, err)
	_, err = tr.seller.Propose(tr.t.Context(), tr.id, engine.ProposeCall{
		Evidence: []engine.Evidence{{Blob: blob.Hash}}, Distribution: []engine.Share{{Party: tr.seller.Party(), BP: 10_000}},
	})
	require.NoError(tr.t, err)
}

func (tr *trade) dispute() *engine.Verdict {
	ctx, cancel := context.WithTimeout(tr.t.Context(), time.Minute)
	defer cancel()
	_, err := tr.buyer.Object(ctx, tr.id, engine.ObjectCall{Reason: "It does not add"})
	require.NoError(tr.t, err)
	record, err := tr.buyer.Wait(ctx, tr.id, engine.Settled)
	require.NoError(tr.t, err)
	require.Len(tr.t, record.Pact.Verdict.Checks, 1)
	return record.Pact.Verdict
}

// check runs `pact check` as the seller.
func (tr *trade) check(tarball []byte, flags ...string) (exitCode int, stdout, stderr string) {
	home := tr.t.TempDir()
	require.NoError(tr.t, client.Identity{Key: tr.sellerKey, Server: tr.seller.Server()}.Save(filepath.Join(home, client.IdentityFile)))
	path := filepath.Join(home, "work.tar.gz")
	require.NoError(tr.t, os.WriteFile(path, tarball, 0o600))
	var out, notes strings.Builder
	exitCode = cli.Run(tr.t.Context(), &cli.Commands{}, append([]string{"check", tr.id.String(), path}, flags...),
		&cli.Session{Stdout: &out, Stderr: &notes, Home: home})
	return exitCode, out.String(), notes.String()
}

func TestChecksDecideACodingJob(t *testing.T) {
	server := startServer(t)
	for _, job := range []codingJob{pythonJob, nodeJob} {
		for operator, want := range map[string]struct {
			ruling   engine.Ruling
			exitCode int
			output   string
		}{"+": {engine.Rejected, 0, job.passed}, "-": {engine.Upheld, 1, job.failed}} {
			t.Run(job.cmd+" "+string(want.ruling), func(t *testing.T) {
				tr, tarball := newTrade(t, server, job), job.tarball(t, operator)

				exitCode, stdout, stderr := tr.check(tarball)
				assert.Equal(t, want.exitCode, exitCode, stderr)
				assert.Contains(t, stdout, want.output)

				tr.deliver(tarball)
				verdict := tr.dispute()
				assert.Equal(t, want.ruling, verdict.Objection)
				assert.Equal(t, want.ruling == engine.Upheld, verdict.Distribution.Refund)
				assert.Equal(t, want.exitCode, verdict.Checks[0].ExitCode)
				assert.Contains(t, verdict.Checks[0].Output, want.output)
			})
		}
	}
}

func TestACorruptDeliverableStillGetsAVerdict(t *testing.T) {
	tr, cut := newTrade(t, startServer(t), pythonJob), pythonJob.tarball(t, "+")[:20]
	_, stdout, _ := tr.check(cut)
	assert.Contains(t, stdout, "not read to its end")
	tr.deliver(cut)
	assert.Equal(t, engine.Upheld, tr.dispute().Objection)
}

func TestPactCheckSeesTheBuyersUploads(t *testing.T) {
	const input = "the buyer's data"
	tr := newTrade(t, startServer(t), codingJob{cmd: "cat /pact/blobs/" + wire.Sum([]byte(input)).String(), testName: "unused"})
	_, err := tr.buyer.Upload(t.Context(), tr.id, strings.NewReader(input))
	require.NoError(t, err)
	exitCode, stdout, stderr := tr.check(nil)
	assert.Zero(t, exitCode, stderr)
	assert.Contains(t, stdout, input)
}

func TestPactCheckSaysWhatIsWrongWithTheProvidersDocker(t *testing.T) {
	tr := newTrade(t, startServer(t), nodeJob)
	_, images := sandboxtest.Engine(t)
	for flag, want := range map[string]string{
		"--docker-host=unix://" + t.TempDir() + "/none":       "checks need Docker",
		"--images=node:22-slim=pact-test/none":                "has no image node:22-slim",
		"--images=node:22-slim=" + images[engine.PythonImage]: "not the build that the pact pinned",
	} {
		exitCode, _, stderr := tr.check(nodeJob.tarball(t, "+"), flag)
		assert.Equal(t, 1, exitCode)
		assert.Contains(t, stderr, want)
	}
}

// BenchmarkObjectionToVerdict reports the time that is not the check's own, which the check reads off the kernel's clock.
func BenchmarkObjectionToVerdict(b *testing.B) {
	const clock = "cut -d' ' -f1 /proc/uptime"
	server, job := startServer(b), nodeJob
	job.cmd = fmt.Sprintf("from=$(%s) && %s >/dev/null && echo [$from,$(%[1]s)]", clock, job.cmd)
	var beyond, worst float64
	for b.Loop() {
		tr := newTrade(b, server, job)
		tr.deliver(job.tarball(b, "+"))
		objected := time.Now()
		verdict := tr.dispute()
		took := time.Since(objected).Seconds()
		var ran [2]float64
		require.NoError(b, json.Unmarshal([]byte(verdict.Checks[0].Output), &ran))
		took -= ran[1] - ran[0]
		beyond, worst = beyond+took, max(worst, took)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*beyond/float64(b.N), "mean-ms-beyond-checks")
	b.ReportMetric(1000*worst, "worst-ms-beyond-checks")
}
