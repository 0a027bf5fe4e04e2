package crash

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/loadtest/child"
)

var (
	seed   = flag.Uint64("seed", 1, "picks the agents' stories and the moments of the kills")
	rounds = flag.Int("rounds", 4, "how often the server is killed under load")
)

const (
	pairs = 16

	// patience bounds each stage, so that lost work fails the test instead of hanging it.
	patience = time.Minute
)

// trial is one data folder, and what is known about it from outside.
type trial struct {
	*testing.T
	random    *rand.Rand
	dataDir   string
	settings  []string
	startTook time.Duration
	server    *child.Server
	witness   *witness
	keys      map[wire.PartyID]wire.Key
}

// These floors suit a small disk.
const lowFloor, fullFloor = 128 << 20, 64 << 20

func newTrial(t *testing.T, parent string) *trial {
	t.Logf("-seed %d", *seed)
	tr := &trial{
		T: t, random: rand.New(rand.NewPCG(*seed, 0)), dataDir: filepath.Join(parent, "data"),
		settings: []string{fmt.Sprint("PACT_DISK_LOW_BYTES=", lowFloor), fmt.Sprint("PACT_DISK_FULL_BYTES=", fullFloor)},
		witness:  newWitness(), keys: map[wire.PartyID]wire.Key{},
	}
	tr.run("setup")
	return tr
}

func TestKillUnderLoad(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, t.TempDir())
	tr.start()
	missed, startsCut := map[engine.Reason]int{}, 0
	for round := range *rounds {
		killedAt := tr.killUnderLoad()
		if tr.killWhileStarting() {
			startsCut++
		}
		time.Sleep(shortWindow.Duration()) // the outage, in which every short deadline passes
		restartedAt := wire.MillisOf(time.Now())
		tr.start()
		if round%2 == 1 { // once more, while it catches up
			time.Sleep(time.Duration(tr.random.Int64N(int64(10 * time.Millisecond))))
			tr.server.Kill()
			tr.start()
		}
		for _, p := range tr.awaitRest() {
			if due := endingDeadline(p); due > killedAt && due < restartedAt {
				missed[p.Settlement.Reason]++
			}
		}
		tr.resendLostCalls()
	}
	for _, reason := range []engine.Reason{engine.ReasonUnfunded, engine.ReasonUndelivered, engine.ReasonSilence} {
		assert.Positive(t, missed[reason], "no pact became %s by a deadline that passed in an outage", reason)
	}
	t.Logf("%d starts were cut short; deadlines that passed in an outage: %v", startsCut, missed)
	tr.finish()
}

// finish lets the server come to rest, checks all that it holds, stops it, and checks its folder.
func (t *trial) finish() {
	pacts := t.awaitRest()
	t.checkBooks(pacts)
	t.server.Stop()
	t.run("fsck")
	t.Logf("%d answered writes on %d pacts", t.witness.answered, len(pacts))
}

func (t *trial) run(args ...string) {
	_, err := child.Run(t.Context(), executable, t.dataDir, args...)
	require.NoError(t, err)
}

// killWhileStarting kills a server at some moment of its recovery, and reports whether that was before it listened.
func (t *trial) killWhileStarting() bool {
	ctx, stop := context.WithTimeout(t.Context(), time.Duration(t.random.Float64()*float64(t.startTook)))
	defer stop()
	server, err := child.Serve(ctx, executable, t.dataDir, t.settings...)
	if err == nil {
		server.Kill()
		return false
	}
	require.ErrorIs(t, err, context.DeadlineExceeded)
	return true
}

func (t *trial) start() {
	began := time.Now()
	server, err := child.Serve(t.Context(), executable, t.dataDir, t.settings...)
	require.NoError(t, err)
	t.server, t.startTook = server, time.Since(began)
	t.Cleanup(func() {
		if log := server.Kill(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", server.URL, log)
		}
	})
}

func (t *trial) client(key wire.Key) *client.Client {
	c := client.New(t.server.URL, key)
	c.HTTP = &http.Client{Transport: t.witness, Timeout: patience}
	c.Retry.Tries = 1 // the server comes back on another port
	return c
}

func (t *trial) newAgent() *client.Client {
	key := wire.NewKey()
	t.keys[key.Party()] = key
	return t.client(key)
}

func (t *trial) killUnderLoad() wire.Millis {
	return t.strikeUnderLoad(func() { t.server.Kill() }, func(err error) bool {
		return errors.Is(err, client.ErrNoConnection) || errors.Is(err, client.ErrOutcomeUnknown)
	})
}

// strikeUnderLoad lets agents play until strike has stopped each with an error that it explains.
// It counts writes, not time, so that a slow machine tests as much as a fast one.
func (t *trial) strikeUnderLoad(strike func(), explains func(error) bool) wire.Millis {
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	enough := t.witness.after(300 + t.random.IntN(400))
	var agents sync.WaitGroup
	var struck atomic.Bool
	for range pairs {
		p := t.newPair()
		agents.Go(func() {
			if err := p.play(ctx); !explains(err) || !struck.Load() {
				t.Errorf("an agent failed, and not by the strike: %v", err)
				stop()
			}
		})
	}
	select {
	case <-enough:
		time.Sleep(time.Duration(t.random.Int64N(int64(2 * time.Millisecond)))) // so as not to always follow a commit
	case <-ctx.Done():
	}
	struck.Store(true)
	strike()
	struckAt := wire.MillisOf(time.Now())
	agents.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return struckAt
}

// awaitRest returns every pact once the server has nothing left to do. It only
// reads, and reads apply no deadline: the server must find all its work itself.
func (t *trial) awaitRest() []*engine.Pact {
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	reader := t.client(wire.Key{})
	t.awaitEmptyOutbox(ctx, reader)

	var pacts []*engine.Pact
	for filter := (client.Filter{}); ; {
		page, err := reader.List(ctx, filter)
		require.NoError(t, err)
		pacts = append(pacts, page.Pacts...)
		if filter.Cursor = page.NextCursor; filter.Cursor == "" {
			break
		}
	}
	for i, p := range pacts {
		if !atRest(p) {
			record, err := reader.WaitUntil(ctx, p.ID, atRest)
			require.NoError(t, err, "pact %s, last seen %s, still waits for a deadline or a payout", p.ID, p.State)
			pacts[i] = record.Pact
		}
	}
	t.awaitEmptyOutbox(ctx, reader)
	return pacts
}

// awaitEmptyOutbox polls, since /health has no long poll.
func (t *trial) awaitEmptyOutbox(ctx context.Context, reader *client.Client) {
	for ; ; time.Sleep(5 * time.Millisecond) {
		health, err := reader.Health(ctx)
		require.NoError(t, err, "while waiting for pending payouts and funding attempts to end")
		if health.Pending.Payouts == 0 && health.Pending.FundingAttempts == 0 {
			return
		}
	}
}

func atRest(p *engine.Pact) bool {
	_, due := p.Deadline()
	return len(p.PendingPayouts()) == 0 && (p.State.Ended() || due > wire.MillisOf(time.Now())+shortWindow)
}

// endingDeadline is the deadline that ended a pact, or 0.
func endingDeadline(p *engine.Pact) wire.Millis {
	return map[engine.Reason]wire.Millis{
		engine.ReasonUnfunded: p.FundBy, engine.ReasonUndelivered: p.PerformBy, engine.ReasonSilence: p.ObjectBy,
	}[p.Settlement.Reason]
}

// resendLostCalls does what an agent does when it got no answer: it sends the same bytes again.
func (t *trial) resendLostCalls() {
	for _, call := range t.witness.takeLost() {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, t.server.URL+call.path, bytes.NewReader(call.body))
		require.NoError(t, err)
		request.Header = call.header
		status, answer := t.send(request)
		// A fund may meet its 402, or its short deadline. Nothing else has a reason to fail.
		allowed := []int{http.StatusOK}
		if filepath.Base(call.path) == "fund" {
			allowed = append(allowed, http.StatusPaymentRequired, http.StatusConflict)
		}
		assert.Contains(t, allowed, status, "%s, sent again: %s", call.path, answer)
	}
}

func (t *trial) send(request *http.Request) (status int, answer string) {
	response, err := t.client(wire.Key{}).HTTP.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func (t *trial) get(path string) (status int, answer string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, t.server.URL+path, nil)
	require.NoError(t, err)
	return t.send(request)
}
