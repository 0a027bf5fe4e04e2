package sandbox

import (
	"errors"
	"fmt"
	"strings"

	"pact/engine"
)

// MaxOutput is how much a check may print before it is stopped.
const MaxOutput = 16 << 20

// ErrFlood is the error of an Output that has been given more than MaxOutput.
var ErrFlood = errors.New("too much output")

// Stop is the reason why the sandbox ended a check.
type Stop string

// The reasons. The empty one means that the check ended by itself.
const (
	TimedOut    Stop = "ran out of time"
	OutOfMemory Stop = "ran out of memory"
	Flooded     Stop = "printed too much"
)

// killed is the exit code of a process that got SIGKILL.
const killed = 137

// Output keeps the end of what a check prints. The zero value is ready for one writer.
type Output struct {
	tail  []byte
	total int64
}

// Write implements io.Writer. It fails with ErrFlood past MaxOutput.
func (o *Output) Write(p []byte) (int, error) {
	o.tail = append(o.tail, lastBytes(p, OutputTail)...)
	o.tail = lastBytes(o.tail, OutputTail)
	if o.total += int64(len(p)); o.total > MaxOutput {
		return len(p), ErrFlood
	}
	return len(p), nil
}

// Result is how check ended. One that was stopped has failed, whatever its exit code.
// Its output is valid UTF-8 of at most OutputTail bytes.
func (o *Output) Result(check engine.Check, exitCode int, stop Stop) engine.CheckResult {
	const cutMark = "[earlier output was cut]\n"
	text := strings.ToValidUTF8(string(o.tail), "\uFFFD")
	if stop != "" {
		text += fmt.Sprintf("\n[the check failed: it %s]\n", stop)
		exitCode = killed
	}
	if o.total > OutputTail || len(text) > OutputTail {
		text = cutMark + strings.ToValidUTF8(lastBytes(text, OutputTail-len(cutMark)), "")
	}
	return engine.CheckResult{Name: check.Name, Cmd: check.Cmd, Image: string(check.Image), ExitCode: exitCode, Output: text}
}

func lastBytes[T string | []byte](all T, n int) T { return all[max(0, len(all)-n):] }
