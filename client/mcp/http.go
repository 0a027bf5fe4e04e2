package mcp

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Path is where HTTP clients connect.
const Path = "/mcp"

const minTokenBytes = 16

// ErrNoToken is returned when an identity would be open to every program on the machine.
var ErrNoToken = errors.New("an identity is served over HTTP only with a bearer token")

// Handler serves streamable HTTP, for a listener on loopback. If there is a token, every request must bear it.
// It keeps no sessions, so a client costs memory only while one of its requests is open.
func (s *Server) Handler(token string) (http.Handler, error) {
	switch {
	case token == "" && s.config.Pact != nil:
		return nil, ErrNoToken
	case token != "" && (len(token) < minTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })):
		return nil, fmt.Errorf("the bearer token must be at least %d ASCII characters, with no space", minTokenBytes)
	}
	// The library refuses a foreign Host.
	protocol := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.sdk },
		&sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxMessageBytes})
	open := make(slots, maxCalls)
	mux := http.NewServeMux()
	mux.HandleFunc(Path, func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "Forbidden: foreign Origin", http.StatusForbidden)
		case token != "" && !bears(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Unauthorized: send the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
		case !open.take():
			w.Header().Set("Retry-After", "1")
			http.Error(w, errBusy.Error(), http.StatusServiceUnavailable)
		default:
			defer open.release()
			protocol.ServeHTTP(w, r.WithContext(withCaller(r.Context())))
		}
	})
	return mux, nil
}

// bears compares hashes, so that the time taken tells nothing of the token, not even its length.
func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// ListenHTTP serves Handler on a port of 127.0.0.1 until ctx ends. It tells announce the URL.
func (s *Server) ListenHTTP(ctx context.Context, port uint16, token string, announce func(url string)) error {
	handler, err := s.Handler(token)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("%w; set PORT to a free one, or to 0", err)
	}
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: 10 * time.Second, WriteTimeout: maxCallTime + time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	announce("http://" + listener.Addr().String() + Path)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
