// These tests run on a real store and registry, inside a synctest bubble, where time.Sleep moves a fake clock.
package evaluator_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator"
	"pact/actors/evaluator/dossier"
	"pact/actors/evaluator/fetch"
	"pact/actors/evaluator/judge"
	"pact/actors/keeper"
	"pact/actors/pacts"
	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/badgerstore"
	"pact/persistence/blobs"
	"pact/persistence/storetest"
	"pact/sandbox"
)

const (
	live       wire.Rail = "live"
	timeToRule           = 5 * time.Minute
)

var (
	buyer, seller, judgeKey = storetest.Buyer, storetest.Seller, storetest.Key(100)

	errDown = errors.New("the service is down")
)

func now() wire.Millis { return wire.MillisOf(time.Now()) }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// service counts its calls, and can be down or hang.
type service struct {
	calls, waiting atomic.Int64
	down, hangs    atomic.Bool
}

func (s *service) call(ctx context.Context, hangs bool) error {
	s.calls.Add(1)
	if hangs || s.hangs.Load() {
		s.waiting.Add(1)
		defer s.waiting.Add(-1)
		<-ctx.Done()
		return ctx.Err()
	}
	if s.down.Load() {
		return errDown
	}
	return nil
}

// fakeRunner fails the command "false", and never ends the command "hang".
type fakeRunner struct {
	service
	output string
}

func (r *fakeRunner) Images(ctx context.Context) (map[engine.Image]engine.ImageID, error) {
	return map[engine.Image]engine.ImageID{engine.NodeImage: "build"}, r.call(ctx, false)
}

func (r *fakeRunner) Run(ctx context.Context, check engine.Check, _ *sandbox.Workspace) (engine.CheckResult, error) {
	result := engine.CheckResult{Name: check.Name, Cmd: check.Cmd, Output: r.output}
	if check.Cmd == "false" {
		result.ExitCode = 1
	}
	return result, r.call(ctx, check.Cmd == "hang")
}

func (*fakeRunner) Close() error { return nil }

type fakeJudge struct {
	service
	model, prompt string
	rule          func(*dossier.Dossier) (engine.Verdict, error)
}

func (j *fakeJudge) Model() string         { return j.model }
func (j *fakeJudge) PromptVersion() string { return j.prompt }

func (j *fakeJudge) Rule(ctx context.Context, file *dossier.Dossier) (engine.Verdict, error) {
	if err := j.call(ctx, false); err != nil {
		return engine.Verdict{}, err
	}
	return j.rule(file)
}

type court struct {
	*require.Assertions
	*evaluator.Evaluator
	t         *testing.T
	dir       string
	runner    *fakeRunner
	model     *fakeJudge
	lookups   atomic.Int64
	opened    int
	allowance int
	metrics   *metrics.Set
	stop      func()
}

func run(t *testing.T, test func(*court)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := &court{Assertions: require.New(t), t: t, dir: t.TempDir(), runner: &fakeRunner{output: "ran"}, stop: func() {}, allowance: 1000}
		c.model = &fakeJudge{model: "model", prompt: "prompt", rule: func(*dossier.Dossier) (engine.Verdict, error) {
			return engine.Verdict{Objection: engine.Rejected, Reasoning: "the work is done"}, nil
		}}
		c.restart(c.model, c.runner)
		defer func() { c.stop() }()
		test(c)
	})
}

func (c *court) restart(bench judge.Judge, runner sandbox.Runner) {
	c.stop()
	log := slog.New(slog.DiscardHandler)
	c.metrics = metrics.NewSet()
	store, err := badgerstore.Open(filepath.Join(c.dir, "store"), log, c.metrics)
	c.NoError(err)
	files, err := blobs.OpenLocal(filepath.Join(c.dir, "blobs"))
	c.NoError(err)
	system, err := supervise.NewSystem(log, c.metrics)
	c.NoError(err)
	registry := pacts.NewRegistry(system, store, now)
	c.Evaluator = evaluator.New(system, evaluator.Config{
		Store: store, Pacts: registry, Blobs: files, Runner: runner, Judge: bench, Clock: now, MockHearingsPerDay: c.allowance,
		Keys: map[wire.PartyID]wire.Key{judgeKey.Party(): judgeKey, buyer.Party(): buyer},
		Fetcher: fetch.New(fetch.Options{
			Resolve: func(context.Context, string) ([]netip.Addr, error) { c.lookups.Add(1); return nil, errDown },
			Dial:    func(context.Context, netip.AddrPort) (net.Conn, error) { return nil, errDown },
		}),
	})
	stopJudging, deadlines := c.Start(), keeper.Start(system, store, registry, now)
	c.stop = sync.OnceFunc(func() {
		stopJudging()
		deadlines.Stop()
		registry.Stop()
		c.NoError(store.Close())
	})
	synctest.Wait()
}

// dispute returns a disputed pact once its job can get no further.
func (c *court) dispute(rail wire.Rail, commands ...string) wire.PactID {
	return c.disputeOver(engine.MinLiveStake, rail, commands...)
}

func (c *court) disputeOver(pot money.Amount, rail wire.Rail, commands ...string) wire.PactID {
	c.opened++
	terms := engine.Terms{Spec: strings.Repeat("a", c.opened), URLs: []string{"https://work.example/"}}
	for _, command := range commands {
		terms.Checks = append(terms.Checks, engine.CheckSpec{Cmd: command})
	}
	spec := storetest.Job("")
	spec.Rail, spec.Terms = rail, wire.MustCanonical(terms)
	spec.Parties[0].Deposit, spec.Parties[1].Bond = engine.StakeOf(pot), engine.StakeOf(engine.MinLiveStake)
	envelope, err := wire.SignCall(buyer, wire.ActionCreate, spec, "", 0, now())
	c.NoError(err)
	create, err := engine.ParseCreate(envelope, &engine.Policy{
		Evaluator: engine.Evaluator{
			Pubkey: judgeKey.Party(), Model: c.Judge.Model(), PromptVersion: c.Judge.PromptVersion(),
			TimeoutMs: wire.Millis(timeToRule.Milliseconds()), OnFailure: engine.FailToRefund,
		},
		Treasury: storetest.Key(101).Party(), EscrowAccounts: map[wire.Rail]wire.Address{rail: "escrow"},
		Images: func() map[engine.Image]engine.ImageID {
			return map[engine.Image]engine.ImageID{engine.NodeImage: "build"}
		},
	})
	c.NoError(err)
	id := create.ID
	c.NoError(c.submit(id, create))
	for _, party := range []wire.Key{buyer, seller} {
		c.NoError(c.submit(id, storetest.Call(c.t, c.read(id), party, wire.ActionFund, now())))
	}
	c.NoError(c.call(id, seller, wire.ActionPropose, engine.ProposeCall{Distribution: []engine.Share{{Party: seller.Party(), BP: money.Whole}}}))
	c.NoError(c.call(id, buyer, wire.ActionObject, engine.ObjectCall{Reason: "it does not work"}))
	synctest.Wait()
	return id
}

func (c *court) submit(id wire.PactID, input engine.Input) error {
	_, err := c.Pacts.Submit(id, pacts.Call{Input: input})
	return err
}

func (c *court) call(id wire.PactID, signer wire.Key, action wire.Action, body any) error {
	envelope, err := wire.SignCall(signer, action, body, id.String(), c.read(id).StateNonce, now())
	c.NoError(err)
	input, err := engine.ParseCall(envelope, wire.Verify)
	c.NoError(err)
	return c.submit(id, input)
}

func (c *court) operatorRules(id wire.PactID) {
	c.NoError(c.call(id, judgeKey, wire.ActionVerdict, engine.Verdict{Objection: engine.Upheld, Distribution: engine.Award{Refund: true}, Reasoning: "by hand"}))
}

func (c *court) read(id wire.PactID) *engine.Pact {
	snapshot, err := c.Pacts.Read(id)
	c.NoError(err)
	return snapshot.Pact
}

func (c *court) verdict(id wire.PactID) *engine.Verdict {
	c.t.Helper()
	verdict := c.read(id).Verdict
	c.NotNil(verdict, "%+v", c.listed())
	return verdict
}

func (c *court) waiting(id wire.PactID, state evaluator.State, reason string) *evaluator.Dispute {
	c.t.Helper()
	dispute, err := c.Dispute(id)
	c.NoError(err)
	c.NotNil(dispute)
	c.Equal(state, dispute.State, dispute.Reason)
	c.Contains(dispute.Reason, reason)
	return dispute
}

func (c *court) listed() (disputes []evaluator.Dispute) {
	c.NoError(c.EachDispute(func(d *evaluator.Dispute) error { disputes = append(disputes, *d); return nil }))
	return disputes
}

func (c *court) kept(id wire.PactID) persistence.Case {
	kept, err := c.Store.Case(id)
	c.NoError(err)
	return kept
}
