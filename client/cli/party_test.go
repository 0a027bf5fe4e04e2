package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
)

func TestAFormulaStaysTextInCSV(t *testing.T) {
	for text, want := range map[string]string{"=1+1": "'=1+1", "@x": "'@x", "\t=1": "'\t=1", "mock:a-b": "mock:a-b", "": ""} {
		require.Equal(t, want, cell(text))
	}
}

func TestFollowingAFeedPrintsOneLineForEachAnswerWithChanges(t *testing.T) {
	const change = `{"changes":[{"pactId":"p_00000000000000000000000000000000","state":"ACTIVE","at":1}],"nextCursor":"2"}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := map[string]string{"": `{"changes":[],"nextCursor":"1"}`, "1": change}[r.FormValue("cursor")]
		if !ok {
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		cmd := feedCmd{WhoseArg: WhoseArg{partyArg(wire.NewKey().Party())}, Follow: true}
		ended <- cmd.Run(ctx, &Session{Stdout: stdout, Home: t.TempDir(), Server: server.URL})
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, change+"\n", line)
	interrupt()
	require.NoError(t, <-ended)
}
