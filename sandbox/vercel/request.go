package vercel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

const maxAnswerBytes = 1 << 20

type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
	err          error // from encoding the body
}

func jsonRequest(method, path string, body any) request {
	r := request{method: method, path: path, query: url.Values{}, header: http.Header{"Content-Type": {"application/json"}}}
	if body != nil {
		r.body, r.err = json.Marshal(body)
	}
	return r
}

// statusError is an answer other than a success.
type statusError struct {
	status int
	detail string
}

func (e statusError) Error() string { return fmt.Sprintf("HTTP %d: %.300q", e.status, e.detail) }

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[statusError](err)
	return ok && slices.Contains(statuses, answer.status)
}

// open sends a request once, and returns the body of a success.
func (r *runner) open(ctx context.Context, req request) (io.ReadCloser, error) {
	if req.err != nil {
		return nil, req.err
	}
	req.query.Set("teamId", r.TeamID)
	out, err := http.NewRequestWithContext(ctx, req.method, r.BaseURL+req.path+"?"+req.query.Encode(), bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	out.Header = req.header.Clone()
	out.Header.Set("Authorization", "Bearer "+r.Token)
	response, err := r.http.Do(out)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	detail, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status is enough
	return nil, statusError{response.StatusCode, strings.ReplaceAll(string(detail), r.Token, "[token]")}
}

// call decodes the answer into answer, unless that is nil.
func (r *runner) call(ctx context.Context, req request, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return r.await(ctx, req, answer)
}

// await is call without a time limit of its own.
func (r *runner) await(ctx context.Context, req request, answer any) error {
	body, err := r.open(ctx, req)
	if err != nil {
		return err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxAnswerBytes))
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}
