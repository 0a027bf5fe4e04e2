package mcp

import (
	"context"
	stdjson "encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/wire"
)

func offlineIdentity() Config { return Config{Pact: client.New("http://127.0.0.1:0", wire.NewKey())} }

func TestOnlyAnIdentityBringsToolsThatWrite(t *testing.T) {
	keyless := newModel(t, Config{}).tools
	require.NotEmpty(t, keyless)
	for name, listed := range newModel(t, offlineIdentity()).tools {
		assert.NotEmpty(t, listed.Title, name)
		assert.NotNil(t, listed.OutputSchema, name)
		assert.Equal(t, keyless[name] == nil, strings.HasPrefix(listed.Description, "Pact server: "), name)
		assert.True(t, keyless[name] == nil || listed.Annotations.ReadOnlyHint, name)
		assert.False(t, listed.Annotations.ReadOnlyHint && *listed.Annotations.DestructiveHint, name)
	}
}

func TestArgumentsAreStrict(t *testing.T) {
	type echo struct {
		Hours number       `json:"hours,omitzero"`
		ID    uint64       `json:"id,omitzero"`
		Pact  *wire.PactID `json:"pact,omitzero"`
		Items []struct {
			Kind string `json:"kind" enum:"a,b"`
		} `json:"items,omitzero"`
	}
	m := newModel(t, Config{}, func(s *Server) {
		addTool(s, tool{name: "echo"}, func(_ context.Context, in echo) (echo, error) { return in, nil })
		addTool(s, tool{name: "panic"}, func(context.Context, struct{}) (echo, error) { panic("secret") })
	})
	assert.Equal(t, errPanicked.Error(), m.refused("panic", nil))

	const exact = `{"hours":1.10000000000000000001,"id":9007199254740993}`
	for arguments, want := range map[string]string{
		exact:                       exact,
		`null`:                      `{}`,
		`{"id":null,"hours":null}`:  `{}`,
		`{"Id":1}`:                  `unknown argument "Id"; the known ones are [hours id pact items]`,
		`{"items":[{"kimd":"a"}]}`:  `unknown argument "items.0.kimd"`,
		`{"items":[{"kind":null}]}`: `argument "items.0.kind" is required`,
		`{"items":[{"kind":"c"}]}`:  `argument "items.0.kind" must be one of [a b]`,
		`{"hours":"1"}`:             `argument "hours" must be a JSON number`,
		`{"id":1.5}`:                `argument "id" must be a whole number`,
		`{"id":-1}`:                 `argument "id" must be a whole number`,
		`{"pact":"7"}`:              `argument "pact": must be`,
		`{"id":1,"id":2}`:           `duplicate`,
		`[]`:                        `must be a JSON object`,
	} {
		result, text := m.call("echo", stdjson.RawMessage(arguments))
		assert.Contains(t, text, want)
		assert.Equal(t, want[0] != '{', result.IsError, arguments)
	}
}

func TestHTTPGuards(t *testing.T) {
	m := newModel(t, offlineIdentity())
	status := func(header, value, padding string) int {
		r, err := http.NewRequest(http.MethodPost, m.url, strings.NewReader(padding+`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
		require.NoError(t, err)
		r.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + testToken},
		}
		r.Header.Set(header, value)
		r.Host = r.Header.Get("Host")
		response, err := http.DefaultClient.Do(r)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	own := strings.TrimSuffix(m.url, Path)
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Origin", own, 200}, {"Host", "localhost:3012", 200},
		{"Origin", "http://example.com", 403}, {"Origin", "null", 403}, {"Origin", "http://127.0.0.1:1", 403},
		{"Host", "example.com", 403}, {"Host", "localhost.example.com", 403},
		{"Authorization", "", 401}, {"Authorization", "Bearer " + testToken + "0", 401}, {"Authorization", "Basic " + testToken, 401},
	} {
		assert.Equal(t, c.want, status(c.header, c.value, ""), c)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, status("Origin", own, strings.Repeat(" ", maxMessageBytes)))

	_, err := m.server.Handler("")
	assert.ErrorIs(t, err, ErrNoToken)
	_, err = m.server.Handler("short")
	assert.ErrorContains(t, err, "at least 16")
}

func TestCallsRunTogetherUpToTheLimit(t *testing.T) {
	var entered, done sync.WaitGroup
	release := make(chan struct{})
	m := newModel(t, Config{}, func(s *Server) {
		addTool(s, tool{name: "hold"}, func(context.Context, struct{}) (struct{}, error) {
			entered.Done()
			<-release
			return struct{}{}, nil
		})
	})
	entered.Add(maxCalls)
	for range maxCalls {
		done.Go(func() { use[struct{}](m, "hold", nil) })
	}
	entered.Wait()
	response, err := (&http.Client{Transport: withToken{}}).Post(m.url, "application/json", nil)
	close(release)
	done.Wait()
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
}

func TestStdioOutlivesBadLinesAndAnswersBeforeItEnds(t *testing.T) {
	server, err := New(Config{})
	require.NoError(t, err)
	stopped := make(chan struct{})
	addTool(server, tool{name: "hold"}, func(ctx context.Context, _ struct{}) (struct{}, error) {
		<-ctx.Done()
		close(stopped)
		return struct{}{}, ctx.Err()
	})
	var out strings.Builder
	require.NoError(t, server.ServeStdio(t.Context(), strings.NewReader(strings.Join([]string{
		"not JSON", "", "{}", strings.Repeat("x", 2*maxMessageBytes),
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`,
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"hold"}}`,
		`{"jsonrpc":"2.0","id":3,"method":"ping"}`,
	}, "\r\n")), &out))
	<-stopped
	assert.Regexp(t, `^.*-32700.*\n.*-32700.*\n.*limited to.*\n`, out.String())
	assert.Contains(t, out.String(), `"serverInfo"`)
	assert.Contains(t, out.String(), `"id":3,"result"`)
}
