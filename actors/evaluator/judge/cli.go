package judge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// CLIOptions say how to run the claude program. Without an APIKey it uses the login in the user's home folder.
type CLIOptions struct {
	Program, Model, APIKey string
}

type cli struct {
	CLIOptions
	schema string
}

// NewCLI returns a judge that runs the claude program. It fails if there is no such program.
func NewCLI(options CLIOptions) (Judge, error) {
	options.Model = cmp.Or(options.Model, DefaultModel)
	found, err := exec.LookPath(cmp.Or(options.Program, "claude"))
	if err != nil {
		return nil, fmt.Errorf("cannot find the judge's program: %w", err)
	}
	if options.Program, err = filepath.Abs(found); err != nil {
		return nil, err
	}
	schema, err := json.Marshal(rulingSchema, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return modelJudge{model: options.Model, ask: (&cli{options, string(schema)}).ask}, nil
}

// command prepares a run that keeps its files under scratch.
func (c *cli) command(ctx context.Context, model, scratch string) (*exec.Cmd, error) {
	promptFile := filepath.Join(scratch, "prompt.md")
	isolation, env := "--bare", []string{"HOME=" + scratch, "ANTHROPIC_API_KEY=" + c.APIKey}
	if c.APIKey == "" { // --bare would ignore the stored login
		isolation, env = "--safe-mode", []string{"HOME=" + os.Getenv("HOME"), "USER=" + os.Getenv("USER")}
	}
	cmd := exec.CommandContext(ctx, c.Program, "-p", isolation, "--output-format", "json", "--json-schema", c.schema,
		"--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence",
		"--model", model, "--system-prompt-file", promptFile)
	cmd.Dir = filepath.Join(scratch, "empty")
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "TMPDIR="+scratch)
	cmd.WaitDelay = time.Second // a child of the program may hold its pipes open
	return cmd, errors.Join(os.Mkdir(cmd.Dir, 0o700), os.WriteFile(promptFile, []byte(prompt), 0o600))
}

func (c *cli) ask(ctx context.Context, model string, question []byte) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "pact-judge-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, err := c.command(ctx, model, scratch)
	if err != nil {
		return nil, err
	}
	stdout, stderr := &boundedOutput{stop: stop}, &boundedOutput{stop: stop}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(question), stdout, stderr
	if err = cmd.Run(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return c.read(model, stdout.kept, stderr.kept, err)
}

// read sorts out how a run ended. The program may report an error and still exit with 0.
func (c *cli) read(model string, stdout, stderr []byte, exit error) ([]byte, error) {
	var result struct {
		Subtype    string         `json:"subtype"`
		IsError    bool           `json:"is_error"`
		Status     int            `json:"api_error_status"`
		StopReason string         `json:"stop_reason"`
		Text       string         `json:"result"`
		Output     jsontext.Value `json:"structured_output"`
	}
	unreadable := json.Unmarshal(stdout, &result, jsontext.AllowInvalidUTF8(true)) != nil
	failed := exit != nil || result.IsError
	switch {
	case result.StopReason == "refusal":
		return nil, errRefused
	case result.StopReason == "model_context_window_exceeded",
		failed && strings.Contains(strings.ToLower(result.Text), "prompt is too long"):
		return nil, errTooLong
	case result.StopReason == "max_tokens", strings.HasPrefix(result.Subtype, "error_max_"):
		return nil, errCutOff
	case failed:
		detail := fmt.Sprintf("%v: %s %s", cmp.Or(exit, errors.New("it reported an error")), result.Text, stderr)
		return nil, statusError(result.Status, model, outage("the judge's program", detail, c.APIKey))
	case unreadable, result.Subtype != "success", result.Output.Kind() != '{':
		return nil, invalid("the answer has no structured output")
	}
	return result.Output, nil
}

// boundedOutput ends a program that writes too much.
type boundedOutput struct {
	kept []byte
	stop context.CancelCauseFunc
}

func (b *boundedOutput) Write(p []byte) (int, error) {
	if len(b.kept)+len(p) > maxAnswerBytes {
		const flood = invalid("the answer is too long")
		b.stop(flood)
		return 0, flood
	}
	b.kept = append(b.kept, p...)
	return len(p), nil
}
