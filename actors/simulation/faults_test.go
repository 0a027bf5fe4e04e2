package simulation_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// kind is a call that the server makes on its store, its rail or its judge.
type kind uint8

const (
	storeCommit kind = iota
	storeLoad
	storeDue
	storeBind
	storeAddress
	storeClaim
	storeCredential
	storeSaveCase
	storeCase
	storeNoteLooseBlob
	storeHeartbeat
	storeSaveHeartbeat
	railAdmit
	railSend
	railLook
	railAwaitTransfer
	railPay
	judgeRule
	kinds
)

var kindNames = [kinds]string{
	"store.Commit", "store.Load", "store.Due", "store.Bind", "store.Address", "store.Claim", "store.Credential", "store.SaveCase", "store.Case",
	"store.NoteLooseBlob", "store.Heartbeat", "store.SaveHeartbeat",
	"rail.Admit", "rail.Send", "rail.Look", "rail.AwaitTransfer", "rail.Pay", "judge.Rule",
}

func (k kind) onStore() bool { return k < railAdmit }

// operation names one call in a way that does not depend on what other pacts are doing.
type operation struct {
	kind    kind
	subject uint64 // the pact's number; for a call on no pact, what it asks about
	turn    uint64 // how many such calls the pact has had; for a call on no pact, the time
	trial   *trial // or nil
	// underLock marks a call that cannot stall, since virtual time stands still while a goroutine waits for a mutex.
	underLock bool
}

// dice gives an operation random numbers of its own.
func (op operation) dice(seed uint64) *rand.PCG {
	return rand.NewPCG(scramble(scramble(seed)+op.subject), scramble(op.turn<<8|uint64(op.kind)))
}

// scramble is the last step of SplitMix64, since generators with near seeds start alike.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

type fault string

const (
	none           fault = ""
	refuses        fault = "refuses"
	timesOut       fault = "times out"
	isSlow         fault = "is slow"
	losesItsAnswer fault = "succeeds, and reports a failure"
	crashesBefore  fault = "crashes the server before its work"
	crashesAfter   fault = "crashes the server after its work"
	panics         fault = "panics"
)

var (
	errInjected = errors.New("an injected fault")
	errCrashed  = errors.New("the server is down")
)

const stall = 3 * time.Second

// seededFaults fails 1, 3 or 10 calls in a hundred, and crashes a world about three times, whatever its size.
func seededFaults(w *world, op operation) fault {
	dice := op.dice(w.seed)
	switch percent := []uint64{1, 3, 10}[w.seed%3]; {
	case op.trial != nil && dice.Uint64()%uint64(7*w.pacts) == 0:
		return []fault{crashesBefore, crashesAfter}[dice.Uint64()%2]
	case dice.Uint64()%100 >= percent:
		return none
	case op.underLock:
		return []fault{refuses, losesItsAnswer}[dice.Uint64()%2]
	}
	return []fault{refuses, timesOut, isSlow, losesItsAnswer}[dice.Uint64()%4]
}

// perform does the work of an operation, with the fault that the world has for it.
func (s *server) perform(ctx context.Context, op operation, work func() error) error {
	if s.dead.Load() {
		return errCrashed
	}
	fault := none
	if !s.world.calm.Load() {
		fault = s.world.faults(s.world, op)
	}
	if fault != none && op.trial != nil {
		op.trial.note(kindNames[op.kind], fault)
	}
	switch fault {
	case refuses:
		return errInjected
	case timesOut, isSlow:
		if !wait(ctx, stall) || fault == timesOut || s.dead.Load() {
			return context.DeadlineExceeded
		}
	case crashesBefore:
		s.crash(s.world.downtime(op))
		return errCrashed
	case panics:
		panic(errInjected)
	}
	err := work()
	if fault == crashesAfter {
		s.crash(s.world.downtime(op))
	}
	switch {
	case s.dead.Load():
		return errCrashed
	case fault == losesItsAnswer:
		return errInjected
	}
	return err
}

// fetch is perform for work with a result.
func fetch[T any](ctx context.Context, s *server, op operation, work func() (T, error)) (result T, err error) {
	if err = s.perform(ctx, op, func() (err error) { result, err = work(); return err }); err != nil {
		return *new(T), err
	}
	return result, nil
}

func wait(ctx context.Context, d time.Duration) (waited bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
