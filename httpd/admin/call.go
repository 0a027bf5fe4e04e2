package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	socketName = "admin.sock"
	timeout    = time.Minute
	// chainTimeout leaves time to say that a node does not answer.
	chainTimeout = timeout / 2
	stopGrace    = time.Second
)

// Call is the path of a question Q, whose answer is a list of T.
type Call[Q, T any] string

// line is one line of an answer. The answer is a stream, so that the server never holds a whole list.
type line[T any] struct {
	Item  *T     `json:"item,omitzero"`
	Error string `json:"error,omitzero"`
}

func (c Call[Q, T]) serve(routes *http.ServeMux, answer func(ctx context.Context, question Q, send func(*T) error) error) {
	routes.HandleFunc("POST "+string(c), func(w http.ResponseWriter, r *http.Request) {
		out := jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true))
		var question Q
		err := json.UnmarshalRead(r.Body, &question)
		if err == nil {
			err = answer(r.Context(), question, func(item *T) error { return json.MarshalEncode(out, line[T]{Item: item}) })
		}
		if err != nil {
			_ = json.MarshalEncode(out, line[T]{Error: err.Error()}) // fails only if the caller has gone
		}
	})
}

// Ask puts the question to the server that runs on dataDir.
func (c Call[Q, T]) Ask(ctx context.Context, dataDir string, question Q) (items []T, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	response, err := post(ctx, dataDir, string(c), body, timeout)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	for in := jsontext.NewDecoder(response.Body); ; {
		var next line[T]
		switch err := json.UnmarshalDecode(in, &next); {
		case errors.Is(err, io.EOF):
			return items, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", filepath.Join(dataDir, socketName), err)
		case next.Item == nil:
			return nil, errors.New(next.Error)
		}
		items = append(items, *next.Item)
	}
}

// post sends body to the server that runs on dataDir. A limit of 0 is none.
func post(ctx context.Context, dataDir, route string, body []byte, limit time.Duration) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://admin"+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dataDir, socketName)
	client := http.Client{Timeout: limit, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, path) },
	}}
	response, err := client.Do(request)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("no server is running on this data folder (%s); check --data", dataDir)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, errors.New("the running server does not know this command; use the same version of pact for both")
	}
	return response, nil
}

// AskOne is Ask for a question that has one answer.
func (c Call[Q, T]) AskOne(ctx context.Context, dataDir string, question Q) (none T, _ error) {
	items, err := c.Ask(ctx, dataDir, question)
	if err != nil {
		return none, err
	}
	if len(items) != 1 {
		return none, fmt.Errorf("the server gave %d answers in place of one", len(items))
	}
	return items[0], nil
}
