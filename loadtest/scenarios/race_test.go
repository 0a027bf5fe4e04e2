package scenarios

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
)

type answer struct {
	status int
	body   string
}

// race signs one call for each key at the same nonce, and sends them all at once.
// It goes around the SDK, so that nothing is read afresh or tried again.
func (d *deal) race(keys []wire.Key, action wire.Action, nonce uint64, call func(wire.Key) any) []answer {
	url := d.url + "/pacts/" + d.ID.String() + "/" + strings.TrimPrefix(string(action), "pacts.")
	once := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	requests := make([]*http.Request, len(keys))
	for i, key := range keys {
		signed, err := wire.SignCall(key, action, call(key), d.ID.String(), nonce, wire.MillisOf(time.Now()))
		require.NoError(d.t, err)
		requests[i], err = http.NewRequestWithContext(d.ctx, http.MethodPost, url, bytes.NewReader(signed.Canonical()))
		require.NoError(d.t, err)
		requests[i].Header.Set("Content-Type", "application/json")
		if action == wire.ActionFund {
			requests[i].Header.Set(wire.HeaderPayment, base64.StdEncoding.EncodeToString([]byte(`{"scheme":"mock"}`)))
		}
	}

	answers, start := make([]answer, len(keys)), make(chan struct{})
	var racers sync.WaitGroup
	for i, request := range requests {
		racers.Go(func() {
			<-start
			response, err := once.Do(request)
			if !assert.NoError(d.t, err) {
				return
			}
			body, err := io.ReadAll(response.Body)
			assert.NoError(d.t, err)
			assert.NoError(d.t, response.Body.Close())
			answers[i] = answer{response.StatusCode, string(body)}
		})
	}
	close(start)
	racers.Wait()
	return answers
}

// crowd has count new agents take open slots at once, all at nonce 0.
func (d *deal) crowd(count int) []wire.Key {
	keys := make([]wire.Key, count)
	for i := range keys {
		keys[i] = wire.NewKey()
	}
	for _, got := range d.race(keys, wire.ActionFund, 0, func(wire.Key) any { return engine.FundCall{} }) {
		require.Equal(d.t, http.StatusOK, got.status, got.body)
	}
	d.Pact = d.must(d.judge.Get(d.ctx, d.ID))
	require.Equal(d.t, engine.Active, d.State)
	return keys
}

func Test299AgentsFundAtOnceWithNoRetry(t *testing.T) {
	const entrants = engine.MaxParties - 1
	l := openLottery(newStage(t), entrants, engine.WindowsSpec{Object: new(instant)})
	l.crowd(entrants)
	require.Len(t, l.Parties, engine.MaxParties)
	draw := l.draw()
	l.propose(l.operator, draw)
	l.ends(engine.Settled, engine.ReasonSilence, paid{draw[0].Party: entrants * ticket, l.operator.Party(): operatorBond})
}

func TestOneOf50RacingProposalsWins(t *testing.T) {
	const players = 50
	s := newStage(t)
	spec := specOf("The first to claim the pot gets it.", engine.AnyProposer)
	spec.OpenSlots = &engine.SlotsSpec{Count: players, Deposit: engine.StakeOf(wager), Bond: engine.StakeOf(0)}
	d := s.create(s.agent(), spec)
	keys := d.crowd(players)

	var winners []wire.PartyID
	var losers []*client.Client
	for i, got := range d.race(keys, wire.ActionPropose, d.StateNonce, func(key wire.Key) any {
		return engine.ProposeCall{Distribution: allTo(client.New(s.url, key))}
	}) {
		if got.status == http.StatusOK {
			winners = append(winners, keys[i].Party())
			continue
		}
		require.Equal(t, http.StatusConflict, got.status, got.body)
		require.NotRegexp(t, "CAS|stateNonce", got.body, "signing again cannot help a loser")
		losers = append(losers, client.New(s.url, keys[i]))
	}
	require.Len(t, winners, 1)
	d.cosign(losers...)
	d.ends(engine.Settled, engine.ReasonCosigned, paid{winners[0]: players * wager})
}
