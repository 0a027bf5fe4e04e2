package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"pact/engine"
	"pact/engine/wire"
)

// Caller makes calls over one connection, for any key. Unlike the SDK it
// decodes next to nothing, and so leaves the machine's cores to the server.
type Caller struct{ *connection }

// Seen is as much of a pact as its next call needs.
type Seen struct {
	ID    string
	Nonce uint64
	State engine.State
}

// Dial returns a Caller, which connects at its first call.
func Dial(server string) (Caller, error) {
	address, err := parseServer(server)
	if err != nil {
		return Caller{}, err
	}
	return Caller{connect(address)}, nil
}

// Close ends the connection.
func (c Caller) Close() { c.close() }

// Get returns the body of a 200 answer, which is valid until the next call.
func (c Caller) Get(path string) ([]byte, error) { return c.get(path) }

// Create makes a pact.
func (c Caller) Create(creator wire.Key, spec *engine.Spec) (Seen, error) {
	return c.call("/pacts", creator, wire.ActionCreate, spec, Seen{})
}

// Act makes a call on a pact. A fund carries its payment at once.
func (c Caller) Act(party wire.Key, pact Seen, action wire.Action, content any) (Seen, error) {
	return c.call("/pacts/"+pact.ID+"/"+strings.TrimPrefix(string(action), "pacts."), party, action, content, pact)
}

func (c Caller) call(path string, party wire.Key, action wire.Action, content any, pact Seen) (Seen, error) {
	call, err := wire.SignCall(party, action, content, pact.ID, pact.Nonce, wire.MillisOf(time.Now()))
	if err != nil {
		return Seen{}, err
	}
	var payment string
	if action == wire.ActionFund {
		payment = mockPayment
	}
	record, err := c.post(path, call.Canonical(), payment, fasthttp.StatusOK)
	if err != nil {
		return Seen{}, err
	}
	nonce, err := strconv.ParseUint(member(record, `"stateNonce":`), 10, 64)
	if err != nil {
		return Seen{}, fmt.Errorf("POST %s gave no stateNonce: %.300q", path, record)
	}
	return Seen{member(record, `"id":`), nonce, engine.State(member(record, `"state":`))}, nil
}

// ReadAndAct makes a call as the public SDK does: it reads the pact first, and a fund meets the 402.
func (c Caller) ReadAndAct(party wire.Key, id string, action wire.Action, content any) error {
	_, err := (&pair{connection: c.connection}).act(party, id, action, content)
	return err
}

// Percentile sorts times, and picks by nearest rank.
func Percentile(times []time.Duration, percent float64) time.Duration {
	slices.Sort(times)
	return percentile(times, percent)
}
