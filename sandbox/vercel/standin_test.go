package vercel

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/sandbox"
)

const token = "test-token"

var nodeCheck = engine.Check{Name: "tests", Cmd: "node --test", Image: engine.NodeImage, ImageID: nodeImage}

// recorded is a request in the form that testdata/record.mjs prints.
type recorded struct {
	Method        string            `json:"method"`
	Path          string            `json:"path"`
	Query         map[string]string `json:"query"`
	Authorization string            `json:"authorization"`
	Type          string            `json:"type"`
	Cwd           string            `json:"cwd,omitzero"`
	Body          jsontext.Value    `json:"body,omitzero"`
}

// script replaces the answers to some steps.
type script map[string]http.HandlerFunc

// standIn plays Vercel on loopback. It runs no command.
type standIn struct {
	*runner
	mu       sync.Mutex
	name     string
	steps    []string
	requests []recorded
	parts    map[string][]byte
}

func reply(status int, lines ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		for _, line := range lines {
			_, _ = io.WriteString(w, line+"\n")
		}
	}
}

func ok(lines ...string) http.HandlerFunc { return reply(http.StatusOK, lines...) }

// stalls sends lines and then nothing, until the client leaves.
func stalls(lines ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ok(lines...)(w, r)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
}

const started = `{"command":{"id":"cmd_1","exitCode":null}}`

func exited(code, ms int) string {
	return fmt.Sprintf(`{"command":{"id":"cmd_1","exitCode":%d,"durationMs":%d}}`, code, ms)
}

func printed(stream, text string) string { return fmt.Sprintf(`{"stream":%q,"data":%q}`, stream, text) }

func start(t *testing.T, changes script) *standIn {
	s := &standIn{parts: map[string][]byte{}}
	usual := script{
		"create": ok(`{"sandbox":{"persistent":false},"session":{"id":"ses_1","networkPolicy":{"mode":"deny-all"}}}`),
		"write":  ok(), "unpack": ok(started, exited(0, 1)), "check": ok(started, exited(0, 1)),
		"wait": ok(exited(0, 1)), "session": ok("{}"), "stop": ok("{}"), "delete": ok("{}"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		step := s.record(t, r)
		if changed := changes[step]; changed != nil {
			changed(w, r)
			return
		}
		usual[step](w, r)
	}))
	t.Cleanup(server.Close)
	s.runner = New(Options{Token: token, TeamID: "team_1", ProjectID: "prj_1", BaseURL: server.URL}).(*runner)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func (s *standIn) record(t *testing.T, r *http.Request) (step string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	assert.NoError(t, err)
	step = map[string]string{"sandboxes": "create", "write": "write", "cmd": "check", "cmd_1": "wait",
		"ses_1": "session", "stop": "stop", s.name: "delete"}[path.Base(r.URL.Path)]
	switch {
	case step == "create":
		var create struct {
			Name string `json:"name"`
		}
		assert.NoError(t, json.Unmarshal(body, &create))
		s.name = create.Name
	case step == "write":
		body = s.keepPart(t, body)
	case step == "check" && bytes.Contains(body, []byte(partsFolder)):
		step = "unpack"
	}
	if len(body) == 0 {
		body = nil
	}
	query := map[string]string{}
	for name, values := range r.URL.Query() {
		query[name] = strings.Join(values, ",")
	}
	s.steps = append(s.steps, step)
	s.requests = append(s.requests, recorded{r.Method, r.URL.Path, query,
		r.Header.Get("Authorization"), r.Header.Get("Content-Type"), r.Header.Get("X-Cwd"), body})
	return step
}

// keepPart stores the one file of an upload, and returns the upload's listing.
func (s *standIn) keepPart(t *testing.T, body []byte) []byte {
	unzipped, err := gzip.NewReader(bytes.NewReader(body))
	if !assert.NoError(t, err) {
		return nil
	}
	archive := tar.NewReader(unzipped)
	header, err := archive.Next()
	if !assert.NoError(t, err) {
		return nil
	}
	s.parts[header.Name], err = io.ReadAll(archive)
	assert.NoError(t, err)
	_, err = archive.Next()
	assert.ErrorIs(t, err, io.EOF)
	return fmt.Appendf(nil, `[{"name":%q,"mode":%d}]`, header.Name, header.Mode)
}

func (s *standIn) taken() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.steps, " ")
}

func workspaceWith(t *testing.T, blob []byte) *sandbox.Workspace {
	pact := &engine.Pact{Charter: &engine.Charter{}, Blobs: []engine.Blob{{Hash: wire.Sum(blob), Size: int64(len(blob))}}}
	pact.Terms = jsontext.Value(`{"spec":"Pass.","files":{"a.test.js":"// a test"}}`)
	workspace, err := sandbox.Prepare(t.Context(), pact, func(wire.Digest) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(blob)), nil
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, workspace.Close()) })
	return workspace
}

func (s *standIn) check(t *testing.T) (engine.CheckResult, error) {
	return s.Run(t.Context(), nodeCheck, workspaceWith(t, []byte("deliverable")))
}
