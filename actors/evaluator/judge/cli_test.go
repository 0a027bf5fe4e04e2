package judge_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/judge"
	"pact/engine"
)

// step is what the test program does in one run.
type step struct {
	Stdout, Stderr string
	Exit           int
	Flood, Hang    bool
}

// seen is what the test program found in one run.
type seen struct {
	Args, Env          []string
	Dir, Stdin, Prompt string
	Files              int
}

// TestMain makes the test binary the judge's program when it is run as one.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "-p" {
		os.Exit(playProgram())
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func flag(args []string, name string) string { return args[slices.Index(args, name)+1] }

// playProgram finds its script in the folder that is named as the model, since no environment reaches it.
func playProgram() int {
	folder := flag(os.Args, "--model")
	var steps []step
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "steps"))), &steps))
	run := len(must(os.ReadDir(folder))) - 1
	must(0, os.WriteFile(filepath.Join(folder, strconv.Itoa(run)), must(json.Marshal(seen{
		Args: os.Args, Env: os.Environ(), Dir: must(os.Getwd()), Files: len(must(os.ReadDir("."))),
		Stdin: string(must(io.ReadAll(os.Stdin))), Prompt: string(must(os.ReadFile(flag(os.Args, "--system-prompt-file")))),
	})), 0o600))

	now := steps[min(run, len(steps)-1)]
	for now.Flood {
		fmt.Print(strings.Repeat("x", 1<<16))
	}
	if now.Hang {
		time.Sleep(time.Minute)
	}
	fmt.Print(now.Stdout)
	fmt.Fprint(os.Stderr, now.Stderr)
	return now.Exit
}

func newCLI(t *testing.T, apiKey string, steps ...step) judge.Judge {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "steps"), must(json.Marshal(steps)), 0o600))
	cli, err := judge.NewCLI(judge.CLIOptions{Program: must(os.Executable()), Model: folder, APIKey: apiKey})
	require.NoError(t, err)
	return cli
}

func seenIn(t *testing.T, cli judge.Judge, run int) seen {
	return decode[seen](t, string(must(os.ReadFile(filepath.Join(cli.Model(), strconv.Itoa(run))))))
}

func prints(ruling string) step {
	return step{Stdout: `{"type":"result","subtype":"success","is_error":false,"structured_output":` + ruling + `}`}
}

func TestCLIRunsWithNothing(t *testing.T) {
	t.Setenv("PACT_EVALUATOR_SK", "secret")
	t.Setenv("HOME", t.TempDir())
	for apiKey, want := range map[string]struct{ isolation, variable string }{
		key: {"--bare", "ANTHROPIC_API_KEY"},
		"":  {"--safe-mode", "USER"},
	} {
		cli := newCLI(t, apiKey, prints(rejected))
		verdict, err := cli.Rule(t.Context(), dispute())
		require.NoError(t, err)
		assert.Equal(t, engine.Rejected, verdict.Objection)

		run := seenIn(t, cli, 0)
		assert.Empty(t, flag(run.Args, "--tools"))
		assert.Subset(t, run.Args, []string{want.isolation, "--strict-mcp-config", "--no-session-persistence"})
		assert.NotContains(t, strings.Join(run.Args, " "), key)
		assert.Zero(t, run.Files)
		assert.NoDirExists(t, filepath.Dir(run.Dir))
		assert.Equal(t, readPrompt(t), run.Prompt)
		assert.Equal(t, objection, decode[question](t, run.Stdin).Dossier.Objections[0].Reason.Text)
		assert.Equal(t, apiKey == "", slices.Contains(run.Env, "HOME="+os.Getenv("HOME")))
		var names []string
		for _, variable := range run.Env {
			name, _, _ := strings.Cut(variable, "=")
			names = append(names, name)
		}
		assert.ElementsMatch(t, []string{"HOME", "PATH", "TMPDIR", want.variable}, names)
	}
}

func TestCLIReferrals(t *testing.T) {
	for name, c := range map[string]struct {
		step   step
		reason string
	}{
		"a stranger": {prints(split(seller, 1, stranger, 9999)), "not a party"},
		"no output":  {prints("null"), "no structured output"},
		"prose":      {step{Stdout: "I uphold it."}, "no structured output"},
		"a flood":    {step{Flood: true}, "answer is too long"},
		"gave up":    {step{Stdout: `{"subtype":"error_max_structured_output_retries","is_error":true}`, Exit: 1}, "two invalid"},
		"refusal":    {step{Stdout: `{"subtype":"success","is_error":true,"stop_reason":"refusal"}`, Exit: 1}, "refused twice"},
		"too long":   {step{Stdout: `{"is_error":true,"result":"Prompt is too long"}`, Exit: 1}, "shortest dossier"},
		"retired":    {step{Stdout: `{"is_error":true,"api_error_status":404}`, Exit: 1}, "retired"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newCLI(t, key, c.step).Rule(t.Context(), dispute())
			assertReferral(t, err, c.reason)
		})
	}
}

func TestCLIAsksAgainAfterARefusal(t *testing.T) {
	cli := newCLI(t, key, step{Stdout: `{"stop_reason":"refusal"}`}, prints(rejected))
	_, err := cli.Rule(t.Context(), dispute())
	require.NoError(t, err)
	assert.NotContains(t, seenIn(t, cli, 1).Stdin, objection)
}

func TestCLIOutages(t *testing.T) {
	_, err := newCLI(t, key, step{Stderr: "bad key " + key, Exit: 2}).Rule(t.Context(), dispute())
	assertOutage(t, err, "bad key [key]")

	overloaded := step{Stdout: `{"subtype":"success","is_error":true,"result":"Overloaded","structured_output":` + rejected + `}`}
	_, err = newCLI(t, key, overloaded).Rule(t.Context(), dispute())
	assertOutage(t, err, "Overloaded")

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = newCLI(t, key, step{Hang: true}).Rule(ctx, dispute())
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	_, err = judge.NewCLI(judge.CLIOptions{Program: filepath.Join(t.TempDir(), "absent")})
	assert.ErrorContains(t, err, "cannot find")
}
