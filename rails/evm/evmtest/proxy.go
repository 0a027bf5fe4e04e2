package evmtest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrHangUp, from a hook, closes the connection with no answer.
var ErrHangUp = errors.New("hang up")

// Call is one JSON-RPC call on its way through a Proxy.
type Call struct {
	Method string
	Params []jsontext.Value
	// Result is the node's, for an After hook to read or replace. It is empty if
	// the node refused. A Before hook that sets it answers in the node's place.
	Result jsontext.Value
}

// Hook sees a call, and may block. Its error is the caller's answer, as a JSON-RPC error.
// Hooks run on the server's goroutines, several at once.
type Hook func(*Call) error

// HangUp is a Hook. Before, it loses the request; After, the answer.
func HangUp(*Call) error { return ErrHangUp }

// AnyMethod hooks or counts the calls of every method.
const AnyMethod = "*"

// Proxy stands between a program and a node, so that a test can watch, delay and break its calls.
type Proxy struct {
	URL string

	node          string
	mu            sync.Mutex
	before, after map[string]Hook
	counts        map[string]int
}

// StartProxy runs a proxy to the node at that URL until the test ends.
func StartProxy(t testing.TB, node string) *Proxy {
	p := &Proxy{node: node, before: map[string]Hook{}, after: map[string]Hook{}, counts: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Before sets the hook that runs before the node sees a call of that method. nil removes it.
func (p *Proxy) Before(method string, hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before[method] = hook
}

// After sets the hook that runs once the node has answered. nil removes it.
func (p *Proxy) After(method string, hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.after[method] = hook
}

// Count is how many calls of that method have arrived, forwarded or not.
func (p *Proxy) Count(method string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts[method]
}

type rpcRequest struct {
	Version string           `json:"jsonrpc"`
	ID      jsontext.Value   `json:"id"`
	Method  string           `json:"method"`
	Params  []jsontext.Value `json:"params"`
}

type rpcAnswer struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   any            `json:"error,omitzero"`
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	var body jsontext.Value
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	var batch []jsontext.Value
	if json.Unmarshal(body, &batch) != nil {
		_ = json.MarshalWrite(w, p.answer(body))
		return
	}
	var answers []rpcAnswer
	for _, request := range batch {
		answers = append(answers, p.answer(request))
	}
	_ = json.MarshalWrite(w, answers)
}

func (p *Proxy) answer(body jsontext.Value) rpcAnswer {
	var request rpcRequest
	var answer rpcAnswer
	err := json.Unmarshal(body, &request)
	if err == nil {
		answer, err = p.forward(request)
	}
	if errors.Is(err, ErrHangUp) {
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		answer = rpcAnswer{Error: map[string]any{"code": -32000, "message": err.Error()}}
	}
	answer.Version, answer.ID = request.Version, request.ID
	return answer
}

func (p *Proxy) forward(request rpcRequest) (rpcAnswer, error) {
	p.mu.Lock()
	p.counts[request.Method]++
	p.counts[AnyMethod]++
	p.mu.Unlock()

	call := &Call{Method: request.Method, Params: request.Params}
	if err := p.run(p.before, call); err != nil || call.Result != nil {
		return rpcAnswer{Result: call.Result}, err
	}
	answer, err := post[rpcAnswer](p.node, request)
	if err != nil {
		return answer, err
	}
	call.Result = answer.Result
	err = p.run(p.after, call)
	answer.Result = call.Result
	return answer, err
}

func (p *Proxy) run(hooks map[string]Hook, call *Call) error {
	for _, method := range []string{AnyMethod, call.Method} {
		p.mu.Lock()
		hook := hooks[method]
		p.mu.Unlock()
		if hook == nil {
			continue
		}
		if err := hook(call); err != nil {
			return err
		}
	}
	return nil
}
