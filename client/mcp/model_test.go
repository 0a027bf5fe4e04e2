package mcp

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/wire"
	"pact/httpd/httpdtest"
)

const testToken = "0123456789abcdef"

type members = map[string]any

// model is an MCP client over HTTP. It holds each result to the tool's output schema.
type model struct {
	t       *testing.T
	config  Config
	server  *Server
	url     string
	session *sdk.ClientSession
	tools   map[string]*sdk.Tool
}

type withToken struct{}

func (withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+testToken)
	return http.DefaultTransport.RoundTrip(r)
}

func newModel(t *testing.T, config Config, extend ...func(*Server)) *model {
	config.ArbitrumRPCURL = "http://127.0.0.1:0"
	server, err := New(config)
	require.NoError(t, err)
	for _, add := range extend {
		add(server)
	}
	handler, err := server.Handler(testToken)
	require.NoError(t, err)
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	m := &model{t: t, config: config, server: server, url: web.URL + Path, tools: map[string]*sdk.Tool{}}
	m.session, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&sdk.StreamableClientTransport{Endpoint: m.url, HTTPClient: &http.Client{Transport: withToken{}}}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.session.Close() })
	for listed, err := range m.session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		m.tools[listed.Name] = listed
	}
	return m
}

// newTrader has a new identity, which lies inside its folder.
func newTrader(t *testing.T, server *httpdtest.Server) *model {
	dir, identity := t.TempDir(), client.Identity{Key: wire.NewKey(), Server: server.URL}
	config := Config{Pact: client.New(server.URL, identity.Key), Folder: dir, IdentityFile: filepath.Join(dir, client.IdentityFile)}
	config.Pact.Clock = server.Now
	require.NoError(t, identity.Save(config.IdentityFile))
	return newModel(t, config)
}

func (m *model) party() wire.PartyID { return m.config.Pact.Party() }

func (m *model) call(name string, arguments any) (*sdk.CallToolResult, string) {
	m.t.Helper()
	result, err := m.session.CallTool(m.t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	require.NoError(m.t, err)
	require.Len(m.t, result.Content, 1)
	return result, result.Content[0].(*sdk.TextContent).Text
}

func (m *model) refused(name string, arguments any) string {
	m.t.Helper()
	result, text := m.call(name, arguments)
	require.True(m.t, result.IsError, text)
	return text
}

func use[Out any](m *model, name string, arguments any) (out Out) {
	m.t.Helper()
	result, text := m.call(name, arguments)
	require.False(m.t, result.IsError, text)
	require.JSONEq(m.t, text, jsonText(result.StructuredContent))
	var schema jsonschema.Schema
	require.NoError(m.t, schema.UnmarshalJSON([]byte(jsonText(m.tools[name].OutputSchema))))
	resolved, err := schema.Resolve(nil)
	require.NoError(m.t, err)
	require.NoError(m.t, resolved.Validate(result.StructuredContent))
	require.NoError(m.t, json.Unmarshal([]byte(text), &out))
	return out
}

// on calls a tool that takes a pact and returns it.
func (m *model) on(id wire.PactID, name string, more ...members) pactView {
	m.t.Helper()
	arguments := append(more, members{})[0]
	arguments["pactId"] = id
	return use[waited](m, name, arguments).pactView
}

func jobFor(seller, buyer *model, requestID string) members {
	return members{
		"requestId": requestID, "rail": "mock", "terms": members{"spec": "A greeting"}, "proposer": seller.party(),
		"parties": []members{{"party": seller.party(), "deposit": "0", "bond": "100"}, {"party": buyer.party(), "deposit": "1000", "bond": "200"}},
	}
}

func activeJob(t *testing.T) (server *httpdtest.Server, seller, buyer *model, id wire.PactID) {
	server = httpdtest.Start(t)
	seller, buyer = newTrader(t, server), newTrader(t, server)
	id = use[pactView](buyer, "pact_create", jobFor(seller, buyer, "job")).ID
	buyer.on(id, "pact_fund")
	seller.on(id, "pact_fund")
	return server, seller, buyer, id
}

func (m *model) claimAll(id wire.PactID, evidence members) {
	evidence["distribution"] = []members{{"party": m.party(), "bp": 10000}}
	m.on(id, "pact_propose", evidence)
}
