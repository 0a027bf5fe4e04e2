package mcp

import (
	"bufio"
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/stretchr/testify/require"
)

// Each line that is not blank is passed on or refused, and none spoils the line after it.
func FuzzStdioLines(f *testing.F) {
	const last = `{"jsonrpc":"2.0","method":"last"}`
	for _, seed := range []string{`{"jsonrpc":"2.0","id":1,"method":"ping"}`, "\r\n \n[", `{"jsonrpc":"2.0","id":{}}`, strings.Repeat("x", 4095) + "\r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		input += "\n" + last
		lines := 0
		for line := range strings.Lines(input) {
			if strings.TrimSpace(line) != "" {
				lines++
			}
		}
		var out bytes.Buffer
		transport := &lineTransport{out: &out, messages: make(chan jsonrpc.Message, lines), end: func() {}}
		transport.unanswered.Store(int64(-lines)) // nobody answers here, so there is nothing to wait for
		transport.receive(bufio.NewReader(strings.NewReader(input)))

		for refusal := range bytes.Lines(out.Bytes()) {
			require.True(t, jsontext.Value(refusal).IsValid())
			lines--
		}
		require.Len(t, transport.messages, lines)
		for range lines - 1 {
			<-transport.messages
		}
		require.Equal(t, "last", (<-transport.messages).(*jsonrpc.Request).Method)
	})
}
