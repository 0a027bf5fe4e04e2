package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pact/actors/evaluator/dossier"
	"pact/actors/evaluator/judge"
	"pact/engine"
	"pact/httpd"
	"pact/httpd/httpdtest"
	"pact/sandbox"
)

// unsure is a sandbox in which every check fails, and a judge that refers every dispute.
type unsure struct{}

func (unsure) Images(context.Context) (map[engine.Image]engine.ImageID, error) {
	return map[engine.Image]engine.ImageID{engine.NodeImage: "build"}, nil
}

func (unsure) Run(_ context.Context, check engine.Check, _ *sandbox.Workspace) (engine.CheckResult, error) {
	return engine.CheckResult{Cmd: check.Cmd, ExitCode: 3, Output: "2 tests failed"}, nil
}

func (unsure) Close() error          { return nil }
func (unsure) Model() string         { return "unsure" }
func (unsure) PromptVersion() string { return "1" }

func (unsure) Rule(context.Context, *dossier.Dossier) (engine.Verdict, error) {
	return engine.Verdict{}, judge.Referral("the model would not rule")
}

func TestDisputesScript(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/disputes.txtar"},
		Setup: func(env *testscript.Env) error {
			server := httpdtest.Start(t, func(s *httpd.Settings) {
				s.DataDir, s.Runner, s.Judge = filepath.Join(t.TempDir(), "data"), unsure{}, unsure{}
			})
			env.Setenv("DATA", server.Settings.DataDir)
			env.Setenv("PACT_SERVER", server.URL)
			env.Setenv("PACT_EVALUATOR_SK", server.Settings.EvaluatorKey.Seed())
			env.Setenv("PACT_TREASURY_PARTY", string(server.Settings.Treasury))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"agents": agents, "as": as, "keep": keep, "fails": fails, "mode": mode, "expand": expand, "serves": serves,
		},
	})
}

// serves PATH TEXT waits until the server's page says TEXT.
func serves(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		response, err := http.Get(ts.Getenv("PACT_SERVER") + args[0])
		ts.Check(err)
		page, err := io.ReadAll(response.Body)
		ts.Check(errors.Join(err, response.Body.Close()))
		if strings.Contains(string(page), args[1]) {
			return
		}
	}
	ts.Fatalf("%s never said %s", args[0], args[1])
}
