package crash

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/wire"
)

// testimony is all that the server has said about one pact.
type testimony struct {
	signatures []string               // of the calls that it answered with 200
	heads      map[wire.Digest]uint64 // each head shown, and its version
	payouts    []engine.Payout        // each as often as it was shown
}

// lostCall is a write that got no answer, so that its sender cannot know its outcome.
type lostCall struct {
	path   string
	header http.Header
	body   []byte
}

// witness stands between the SDK and the network, and remembers every answer.
type witness struct {
	transport http.Transport

	mutex     sync.Mutex
	pacts     map[string]*testimony
	lost      []lostCall
	answered  int
	alarmAt   int
	alarmRing chan struct{}
}

func newWitness() *witness {
	return &witness{transport: http.Transport{MaxIdleConnsPerHost: 2 * pairs}, pacts: map[string]*testimony{}}
}

// after returns a channel that closes when that many more writes have been answered.
func (w *witness) after(writes int) <-chan struct{} {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.alarmAt, w.alarmRing = w.answered+writes, make(chan struct{})
	return w.alarmRing
}

func (w *witness) takeLost() (lost []lostCall) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	lost, w.lost = w.lost, nil
	return lost
}

func (w *witness) RoundTrip(request *http.Request) (*http.Response, error) {
	var sent []byte
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		if sent, err = io.ReadAll(body); err != nil {
			return nil, err
		}
	}
	var answer []byte
	response, err := w.transport.RoundTrip(request)
	if err == nil {
		answer, err = io.ReadAll(response.Body)
		response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(answer))
	}

	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err != nil {
		if sent != nil {
			w.lost = append(w.lost, lostCall{request.URL.Path, request.Header, sent})
		}
		return nil, err
	}
	if response.StatusCode == http.StatusOK && strings.HasPrefix(request.URL.Path, "/pacts") {
		err = w.note(request, sent, answer)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

func (w *witness) note(request *http.Request, sent, answer []byte) error {
	if signature := request.Header.Get(wire.HeaderSignature); signature != "" {
		w.noteWrite(strings.Split(request.URL.Path, "/")[2], signature)
		return nil
	}
	var record engine.Record
	if err := json.Unmarshal(answer, &record); err != nil || record.Pact == nil {
		return err
	}
	id := record.Pact.ID.String()
	said := w.about(id)
	said.heads[record.Pact.Head] = record.Pact.Version
	said.payouts = append(said.payouts, record.Pact.Payouts...)
	if sent == nil {
		return nil
	}
	call, err := wire.ParseCall(sent)
	if err == nil {
		w.noteWrite(id, call.Sig.String())
	}
	return err
}

func (w *witness) noteWrite(id, signature string) {
	said := w.about(id)
	said.signatures = append(said.signatures, signature)
	if w.answered++; w.answered == w.alarmAt {
		close(w.alarmRing)
	}
}

func (w *witness) about(id string) *testimony {
	if w.pacts[id] == nil {
		w.pacts[id] = &testimony{heads: map[wire.Digest]uint64{}}
	}
	return w.pacts[id]
}
