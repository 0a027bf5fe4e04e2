// Package sender holds the one actor that signs with a rail's escrow key, and so owns its nonce.
//
// It works in rounds. Each reads the chain, closes the transfers that are final, measures solvency,
// signs what waits, stores all that it has signed, and only then sends.
package sender

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"golang.org/x/sync/errgroup"

	"pact/engine"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/evm"
)

const (
	maxInFlight = 256
	maxWaiting  = 50_000
	maxRequests = 16 // to the node at once
	// An idle sender lets this many of the network's polls pass between its rounds.
	idlePolls = 10
)

// Sender is the rails.Outlet of a live rail.
type Sender struct {
	Config
	escrow  evm.Escrow
	dialect dialect

	work    chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup

	startedAt wire.Millis

	// The turn is with a round, or with a step of a reconciliation.
	turn       sync.Mutex
	account    account
	open       []*transfer // in the order of their nonces
	recalled   bool        // account and open are as the journal has them
	shortSince wire.Millis // when the balance was first seen below the liabilities

	mutex    sync.Mutex
	wake     func(wire.PactID)
	queue    []*job
	waiting  map[string]*job                           // by name: those in the queue, and those in the hands of a round
	verdicts map[wire.SettlementID]engine.PayoutReport // blocks that Pay has yet to pass on
	status   rails.Status
	unfit    error // why the last poll found that the rail cannot pay out
	failure  error // of the last round
}

var _ rails.Outlet = (*Sender)(nil)

// Start fails if the node serves another chain. A node that cannot be reached only keeps the rail from being Ready.
func Start(ctx context.Context, config Config) (*Sender, error) {
	s, err := newSender(config)
	if err != nil {
		return nil, err
	}
	if err := s.round(ctx); errors.Is(err, errWrongChain) {
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.running.Go(func() { s.run(ctx) })
	return s, nil
}

func newSender(config Config) (*Sender, error) {
	s := &Sender{
		Config: config, escrow: evm.Escrow{Network: config.Chain.Network, Account: crypto.PubkeyToAddress(config.Key.PublicKey)},
		startedAt: config.Clock(), work: make(chan struct{}, 1), wake: func(wire.PactID) {},
		waiting: map[string]*job{}, verdicts: map[wire.SettlementID]engine.PayoutReport{},
	}
	if s.dialect = (baseDialect{s}); config.Chain.Rail == wire.MPP {
		s.dialect = tempoDialect{s}
	}
	return s, s.recall()
}

// Stop ends the round in hand. What is in flight is taken up by the next Start.
func (s *Sender) Stop() {
	s.stop()
	s.running.Wait()
}

func (s *Sender) run(ctx context.Context) {
	for {
		s.turn.Lock()
		s.mutex.Lock()
		pause := s.Chain.Poll
		if len(s.open) == 0 && len(s.queue) == 0 && s.failure == nil && s.shortSince == 0 {
			pause *= idlePolls
		}
		s.mutex.Unlock()
		s.turn.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-s.work:
		case <-time.After(pause):
		}
		_ = s.round(ctx) // which has logged its failure
	}
}

func (s *Sender) round(ctx context.Context) (err error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error("panic in a round of payouts", "rail", s.Chain.Rail, "cause", cause, "stack", string(debug.Stack()))
			s.recalled, err = false, errors.New("an internal error")
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if err != nil && s.failure == nil && ctx.Err() == nil {
			s.Log.Warn("payouts are held up", "rail", s.Chain.Rail, "error", err)
		}
		s.failure = err
	}()
	now, err := s.observe(ctx)
	if err != nil {
		return err
	}
	if held := s.Store.Held(s.Chain.Rail); held != nil {
		s.dropJobs(held)
		return s.measure(ctx, now)
	}
	if err := s.unstick(now); err != nil {
		return err
	}
	if err := s.measure(ctx, now); err != nil {
		return err
	}
	if now.minedNonce > s.account.Next {
		return errForeign
	}
	if err := s.signWaiting(ctx, now); err != nil {
		return err
	}
	return s.broadcast(ctx, now)
}

// observe brings the journal up to the confirmed block.
func (s *Sender) observe(ctx context.Context) (now view, err error) {
	if err := s.recall(); err != nil {
		return now, err
	}
	if now, err = s.look(ctx); err != nil {
		return now, err
	}
	if err := s.follow(ctx, now); err != nil {
		return now, err
	}
	return now, s.closeFinal(ctx, now)
}

// inParallel is for requests to the node. A panic in one comes back on the round's goroutine.
func inParallel[T any](items []T, do func(i int, item T)) {
	var group errgroup.Group
	group.SetLimit(maxRequests)
	for i, item := range items {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("%v\n%s", cause, debug.Stack())
				}
			}()
			do(i, item)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
}

// Explanation tells the operator how far a payout has come.
type Explanation struct {
	Detail       string        `json:"detail"`
	To           wire.Address  `json:"to,omitzero"`
	Nonce        *uint64       `json:"nonce,omitzero"`
	Transactions []common.Hash `json:"transactions,omitempty"`
}

// Explain reads no chain.
func (s *Sender) Explain(settlement wire.SettlementID) (Explanation, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if j := s.waiting[settlement.String()]; j != nil {
		if cause := errors.Join(s.failure, s.unfit, j.delay); cause != nil {
			return Explanation{Detail: fmt.Sprintf("it waits to be signed: %v", cause)}, nil
		}
		return Explanation{Detail: "it waits for its turn to be signed"}, nil
	}
	t, err := s.lookUp(settlement.String())
	if t == nil {
		return Explanation{Detail: "nothing has been signed for it"}, err
	}
	explanation := Explanation{Detail: meanings[t.Outcome], To: evm.Spell(t.To), Transactions: t.Hashes}
	if !t.Adopted {
		explanation.Nonce = &t.Nonce
	}
	return explanation, nil
}
