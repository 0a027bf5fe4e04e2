// Package admin is both ends of DIR/admin.sock, through which the operator's commands ask a running server.
package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/actors/evaluator"
	"pact/engine/wire"
)

const (
	socketName = "admin.sock"
	timeout    = time.Minute
)

// ErrNoServer means that nothing listens on a data folder's socket.
var ErrNoServer = errors.New("no server is running on this data folder")

// line is one line of an answer. The answer is a stream, so that the server never holds every dispute at once.
type line struct {
	Dispute *evaluator.Dispute `json:"dispute,omitzero"`
	Error   string             `json:"error,omitzero"`
}

// Serve answers on the socket until stop. The caller must hold the store's lock, since an older socket is replaced.
func Serve(dataDir string, disputes *evaluator.Evaluator) (stop func() error, err error) {
	path := filepath.Join(dataDir, socketName)
	listener, err := listen(path)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /disputes", func(w http.ResponseWriter, r *http.Request) {
		out := jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true))
		send := func(d *evaluator.Dispute) error { return json.MarshalEncode(out, line{Dispute: d}) }
		if err := list(disputes, r.URL.Query().Get("id"), send); err != nil {
			_ = json.MarshalEncode(out, line{Error: err.Error()}) // fails only if the caller has gone
		}
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: timeout, WriteTimeout: timeout}
	go func() { _ = server.Serve(listener) }() // it returns when it is closed
	return func() error {
		_ = os.Remove(path) // one that stays does no harm
		return server.Close()
	}, nil
}

func list(disputes *evaluator.Evaluator, only string, send func(*evaluator.Dispute) error) error {
	if only == "" {
		return disputes.EachDispute(send)
	}
	var id wire.PactID
	if err := id.UnmarshalText([]byte(only)); err != nil {
		return err
	}
	dispute, err := disputes.Dispute(id)
	if dispute == nil {
		return err
	}
	return send(dispute)
}

// Disputes asks the server of dataDir for the pacts that wait for a verdict: all of them, if only is the zero id.
func Disputes(ctx context.Context, dataDir string, only wire.PactID) (disputes []evaluator.Dispute, err error) {
	url, path := "http://admin/disputes", filepath.Join(dataDir, socketName)
	if only != (wire.PactID{}) {
		url += "?id=" + only.String()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{Timeout: timeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, path) },
	}}
	response, err := client.Do(request)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w (%s); check --data", ErrNoServer, dataDir)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer response.Body.Close()
	for in := jsontext.NewDecoder(response.Body); ; {
		var next line
		switch err := json.UnmarshalDecode(in, &next); {
		case errors.Is(err, io.EOF):
			return disputes, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case next.Dispute == nil:
			return nil, errors.New(next.Error)
		}
		disputes = append(disputes, *next.Dispute)
	}
}
