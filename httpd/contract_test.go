package httpd_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func init() { openapi3filter.RegisterBodyDecoder("text/markdown", openapi3filter.PlainBodyDecoder) }

func (w *world) openAPI() *openapi3.T {
	document, err := openapi3.NewLoader().LoadFromData(w.get("/openapi.json").body)
	require.NoError(w.t, err)
	require.NoError(w.t, document.Validate(w.t.Context()))
	return document
}

func operations(document *openapi3.T) map[string]*openapi3.Operation {
	all := map[string]*openapi3.Operation{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			all[method+" "+path] = operation
		}
	}
	return all
}

// contract notes which routes have been seen to succeed and to refuse, as the document says.
type contract struct {
	sync.Mutex
	succeeded, refused map[string]bool
}

// underContract sends all of the world's requests through a proxy. It fails the test on any answer,
// and any accepted request, that the server's OpenAPI document does not describe.
func (w *world) underContract(seen *contract) {
	t, document := w.t, w.openAPI()
	closeSchemas(document)
	document.Servers = nil
	router, err := gorillamux.NewRouter(document)
	require.NoError(t, err)
	target, err := url.Parse(w.URL)
	require.NoError(t, err)
	server := httputil.NewSingleHostReverseProxy(target)
	options := &openapi3filter.Options{IncludeResponseStatus: true, SkipSettingDefaults: true}

	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		sent, err := io.ReadAll(request.Body)
		assert.NoError(t, err)
		request.Body = io.NopCloser(bytes.NewReader(sent))
		answer := httptest.NewRecorder()
		server.ServeHTTP(answer, request)
		defer func() {
			maps.Copy(out.Header(), answer.Header())
			out.WriteHeader(answer.Code)
			_, _ = out.Write(answer.Body.Bytes())
		}()

		route, inPath, err := router.FindRoute(request)
		if !assert.NoError(t, err, "%s %s", request.Method, request.URL) {
			return
		}
		name := route.Method + " " + route.Path
		asked := &openapi3filter.RequestValidationInput{Request: request, PathParams: inPath, Route: route, Options: options}
		assert.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: asked, Status: answer.Code, Header: answer.Header(),
			Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())), Options: options,
		}), "the answer of %s", name)

		seen.Lock()
		defer seen.Unlock()
		if answer.Code != http.StatusOK {
			seen.refused[name] = true
			return
		}
		seen.succeeded[name] = true
		request.Body = io.NopCloser(bytes.NewReader(sent))
		assert.NoError(t, openapi3filter.ValidateRequest(t.Context(), asked), "the request of %s", name)
		for parameter := range request.URL.Query() {
			assert.NotNil(t, route.Operation.Parameters.GetByInAndName("query", parameter), "%s takes %s", name, parameter)
		}
	}))
	t.Cleanup(proxy.Close)
	w.URL = proxy.URL
}

// closeSchemas forbids each member that the document does not name. The served
// document allows them, so that a new member breaks no generated client.
func closeSchemas(document *openapi3.T) {
	for _, operation := range operations(document) {
		var bodies []*openapi3.MediaType
		if operation.RequestBody != nil {
			bodies = slices.AppendSeq(bodies, maps.Values(operation.RequestBody.Value.Content))
		}
		for _, response := range operation.Responses.Map() {
			bodies = slices.AppendSeq(bodies, maps.Values(response.Value.Content))
		}
		for _, body := range bodies {
			closeSchema(body.Schema)
		}
	}
}

func closeSchema(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	schema := ref.Value
	// The part of an allOf that only narrows another part has no type, and stays open.
	if extra := &schema.AdditionalProperties; schema.Type.Is("object") && extra.Has == nil && extra.Schema == nil {
		extra.Has = new(false)
	}
	for _, part := range slices.Concat(slices.Collect(maps.Values(schema.Properties)), schema.AllOf, schema.AnyOf, schema.OneOf,
		openapi3.SchemaRefs{schema.Items, schema.AdditionalProperties.Schema}) {
		closeSchema(part)
	}
}
