package vercel

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/sandbox"
)

const (
	// killed is the exit code after Vercel's timeout, but also after any other SIGKILL.
	killed = 137

	crashed sandbox.Stop = "brought its sandbox down"
)

type command struct {
	ID         string `json:"id"`
	ExitCode   *int   `json:"exitCode"`
	DurationMs int64  `json:"durationMs"`
}

// event is a line of a command's stream, or the answer to a wait.
type event struct {
	Command *command       `json:"command"`
	Stream  string         `json:"stream"`
	Data    jsontext.Value `json:"data"`
}

// execution is what is known of a command so far.
type execution struct {
	command
	output sandbox.Output
}

// run starts a command exactly once.
func (m *machine) run(ctx context.Context, check engine.Check, folder string) (engine.CheckResult, error) {
	started := time.Now()
	waiting, cancel := context.WithTimeout(ctx, m.patience)
	defer cancel()
	stream, err := m.open(waiting, jsonRequest(http.MethodPost, m.session+"/cmd", map[string]any{
		"command": "sh", "args": []string{"-c", check.Cmd}, "cwd": folder, "env": struct{}{}, "sudo": false,
		"wait": true, "logs": true, "timeout": sandbox.TimeLimit.Milliseconds(),
	}))
	if err != nil {
		return engine.CheckResult{}, err
	}
	defer stream.Close()

	var e execution
	if err = e.follow(stream); errors.Is(err, sandbox.ErrFlood) {
		return e.output.Result(check, killed, sandbox.Flooded), nil
	}
	if err != nil && e.ID != "" {
		err = m.rejoin(ctx, &e)
	}
	switch {
	case err == nil:
		var stop sandbox.Stop
		if took := cmp.Or(time.Duration(e.DurationMs)*time.Millisecond, time.Since(started)); *e.ExitCode == killed && took > sandbox.TimeLimit-time.Second {
			stop = sandbox.TimedOut
		}
		return e.output.Result(check, *e.ExitCode, stop), nil
	case e.ID == "" || ctx.Err() != nil:
		return engine.CheckResult{}, cmp.Or(ctx.Err(), err)
	// A check can halt or freeze its machine. If that were an outage, it would be one at every retry.
	case hasStatus(err, http.StatusGone, http.StatusUnprocessableEntity):
		return e.output.Result(check, killed, crashed), nil
	case errors.Is(err, context.DeadlineExceeded) && waiting.Err() != nil && m.call(ctx, jsonRequest(http.MethodGet, m.session, nil), nil) == nil:
		return e.output.Result(check, killed, sandbox.TimedOut), nil
	default:
		return engine.CheckResult{}, err
	}
}

// follow returns nil only when it has read the exit code.
func (e *execution) follow(stream io.Reader) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, sandbox.MaxOutput)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			continue
		}
		var line event
		if err := json.Unmarshal(lines.Bytes(), &line, jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
		switch {
		case line.Command != nil:
			if e.command = *line.Command; e.ExitCode != nil {
				return nil
			}
		case line.Stream == "error":
			return errors.New("the command's stream reported an error")
		default:
			text, _ := jsontext.AppendUnquote(nil, line.Data) // broken characters are replaced
			if _, err := e.output.Write(text); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return sandbox.ErrFlood
	}
	return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}

// rejoin waits for the exit code of a command whose stream broke.
func (m *machine) rejoin(ctx context.Context, e *execution) error {
	ctx, cancel := context.WithTimeout(ctx, m.patience)
	defer cancel()
	wait := jsonRequest(http.MethodGet, m.session+"/cmd/"+url.PathEscape(e.ID), nil)
	wait.query.Set("wait", "true")
	var answer event
	if err := m.await(ctx, wait, &answer); err != nil {
		return err
	}
	if answer.Command == nil || answer.Command.ExitCode == nil {
		return errors.New("the command has no exit code")
	}
	e.command = *answer.Command
	_, _ = e.output.Write([]byte("\n[later output was lost]\n")) // our own note is no flood
	return nil
}
