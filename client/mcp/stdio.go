package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// lastAnswersTime is how long calls may go on after the input has ended.
const lastAnswersTime = 2 * time.Second

// ServeStdio serves one client until in or ctx ends. It writes nothing but protocol to out.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := &lineTransport{out: out, messages: make(chan jsonrpc.Message), answered: make(chan struct{}, 1), ended: ctx.Done(), end: cancel}
	go lines.receive(bufio.NewReader(in))
	if err := s.sdk.Run(withCaller(ctx), lines); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// lineTransport carries one message a line. The library's own ends the session at
// a line that it cannot read, and drops the answers that are due when the input ends.
type lineTransport struct {
	messages   chan jsonrpc.Message
	unanswered atomic.Int64
	answered   chan struct{}
	ended      <-chan struct{}
	end        func()

	writing sync.Mutex
	out     io.Writer
}

func (t *lineTransport) receive(in *bufio.Reader) {
	defer t.end()
	for line, err := readLine(in); err == nil; line, err = readLine(in) {
		if len(line) > maxMessageBytes {
			t.refuse(jsonrpc.CodeInvalidRequest, fmt.Sprintf("a message is limited to %d bytes", maxMessageBytes))
		} else if len(bytes.TrimSpace(line)) > 0 {
			t.deliver(line)
		}
	}
	for giveUp := time.After(lastAnswersTime); t.unanswered.Load() > 0; {
		select {
		case <-t.answered:
		case <-giveUp:
			return
		}
	}
}

// readLine keeps little more of a line than shows that it is too long.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for more := true; more && err == nil; {
		var part []byte
		if part, more, err = in.ReadLine(); len(line) <= maxMessageBytes {
			line = append(line, part...)
		}
	}
	if len(line) > 0 {
		return line, nil
	}
	return nil, err
}

func (t *lineTransport) deliver(line []byte) {
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		t.refuse(jsonrpc.CodeParseError, "each line must be one JSON-RPC 2.0 message")
		return
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		t.unanswered.Add(1)
	}
	select {
	case t.messages <- message:
	case <-t.ended:
	}
}

func (t *lineTransport) refuse(code int, reason string) {
	_ = t.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, reason)) // the next answer meets the same failure
}

func (t *lineTransport) send(line []byte) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err := t.out.Write(append(line, '\n'))
	return err
}

func (t *lineTransport) Connect(context.Context) (sdk.Connection, error) { return t, nil }

func (t *lineTransport) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.messages:
		return message, nil
	case <-t.ended:
		return nil, io.EOF
	}
}

func (t *lineTransport) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		err = t.send(line)
	}
	if _, isAnswer := message.(*jsonrpc.Response); isAnswer {
		t.unanswered.Add(-1)
		select {
		case t.answered <- struct{}{}:
		default:
		}
	}
	return err
}

func (t *lineTransport) Close() error { t.end(); return nil }

func (*lineTransport) SessionID() string { return "" }
