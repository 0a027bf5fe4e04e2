package simulation_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"pact/actors/funding"
	"pact/actors/pacts"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

const requestTimeout = 25 * time.Second

// client plays all parties of one pact. It sends each call until the answer is final, and so knows what took effect.
type client struct {
	*trial
	dice  *rand.Rand
	pact  *engine.Pact // as last answered
	taken []*request
}

// sending hands a call to a server.
type sending func(*server) (*persistence.Snapshot, error)

// request is a call that can be sent again and again.
type request struct {
	*wire.SignedCall
	send sending
}

func (c *client) play() {
	c.outcome = course{funded: make([]bool, len(c.parties)), replies: make([]reply, len(c.parties))}
	if c.create() && c.fundAll() {
		c.conclude()
	}
	for i, party := range c.parties {
		if c.stakes[i].total() == 0 {
			c.world.bind(party)
		}
	}
}

func (c *client) fundAll() bool {
	for i := range c.parties {
		if c.outcome.funded[i] = c.stakes[i].total() == 0 || c.intent.funded[i] && c.fund(i); i == 0 && c.outcome.funded[0] && c.withdraws {
			c.outcome.funded[0] = !c.call(0, wire.ActionWithdraw, struct{}{}) || c.fund(0)
		}
	}
	return !slices.Contains(c.outcome.funded, false)
}

func (c *client) conclude() {
	if c.intent.proposed {
		proposal := engine.ProposeCall{Evidence: []engine.Evidence{}, Distribution: c.sharesOf(c.proposal)}
		if c.outcome.proposed = c.call(c.proposer, wire.ActionPropose, proposal); !c.outcome.proposed {
			return
		}
		for i, reply := range c.intent.replies {
			if reply == cosigns && c.call(i, wire.ActionCosign, struct{}{}) || reply == objects && c.call(i, wire.ActionObject, engine.ObjectCall{Reason: "no"}) {
				c.outcome.replies[i] = reply
			}
		}
	}
	if c.intent.cancelled {
		cancel := engine.CancelCall{ExpiresAt: c.world.clock() + engine.MaxWindow}
		for _, party := range c.parties {
			cancel.Sigs = append(cancel.Sigs, engine.Consent{Signer: party})
		}
		c.outcome.cancelled = c.call(0, wire.ActionCancel, cancel)
	}
}

func (c *client) create() bool {
	window := new(c.millis())
	spec := engine.Spec{
		Rail: live, Proposer: c.parties[c.proposer], MinParties: new(len(c.parties)),
		Terms: fmt.Appendf(nil, `{"spec":"job %d"}`, c.number), Windows: engine.WindowsSpec{Fund: window, Perform: window, Object: window},
	}
	for i, party := range c.parties {
		deposit, bond := engine.StakeOf(money.Amount(c.stakes[i].deposit)), engine.StakeOf(money.Amount(c.stakes[i].bond))
		if c.openSlot && i == len(c.parties)-1 {
			spec.OpenSlots = &engine.SlotsSpec{Count: 1, Deposit: deposit, Bond: bond}
		} else {
			spec.Parties = append(spec.Parties, engine.PartySpec{Party: party, Deposit: deposit, Bond: bond})
		}
	}
	return c.granted(c.insist(0, wire.ActionCreate, spec, func(call *wire.SignedCall) sending {
		create, err := engine.ParseCreate(call, c.policy())
		must(err)
		c.world.byID.Store(create.ID, c.trial)
		return submitting(create.ID, create)
	}))
}

func (c *client) call(party int, action wire.Action, body any) bool {
	return c.granted(c.insist(party, action, body, func(call *wire.SignedCall) sending {
		input, err := engine.ParseCall(call, func(wire.PartyID, wire.Digest, wire.Signature) bool { return true })
		must(err)
		return submitting(c.pact.ID, input)
	}))
}

func submitting(id wire.PactID, input engine.Input) sending {
	return func(s *server) (*persistence.Snapshot, error) { return s.pacts.Submit(id, pacts.Call{Input: input}) }
}

// fund pays until the party has its place, or has used up its fundings.
func (c *client) fund(party int) bool {
	for try := 0; try <= engine.MaxFundingsPerParty; try++ {
		amount, wrong := c.stakes[party].total(), try == 0 && c.methods[party] == byWrongTransfer
		if wrong {
			amount++
		}
		err := c.pay(party, amount)
		switch code := refusal.CodeOf(err); {
		case err == nil:
			if place := c.pact.Party(c.parties[party]); place != nil && place.Confirmed {
				return true
			}
		case code == refusal.PaymentRequired, code == refusal.PaymentReturned && wrong:
		case code == refusal.OverLimit && c.paymentsBy(party) >= engine.MaxFundingsPerParty:
			return false
		default:
			return c.granted(err)
		}
	}
	return false
}

func (c *client) pay(party int, amount int64) error {
	header, delay, short := credentialHeader, blockTime, false
	if c.methods[party] != byCredential {
		header = transferHeader
	}
	if c.world.latePayments && c.dice.IntN(12) == 0 {
		delay, short = time.Duration(c.dice.Int64N(int64(2*credentialLife))), c.dice.IntN(2) == 0
	}
	p := c.newPayment(c.parties[party], amount, header == transferHeader, delay, short)
	headers := func(name string) []byte {
		if name != header {
			return nil
		}
		return []byte(p.id)
	}
	id := c.pact.ID
	return c.insist(party, wire.ActionFund, engine.FundCall{RailAddress: p.from}, func(call *wire.SignedCall) sending {
		fund, err := engine.ParseFund(call)
		must(err)
		return func(s *server) (*persistence.Snapshot, error) {
			snapshot, err := s.pacts.Read(id)
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(forever, requestTimeout)
			defer cancel()
			funded, err := s.desk.Fund(ctx, funding.Request{Pact: snapshot.Pact, Call: fund, Headers: headers})
			return funded.Snapshot, err
		}
	})
}

func (c *client) granted(err error) bool {
	if err != nil {
		c.checkRefusal(err)
	}
	return err == nil
}

// insist signs a call, and signs it again for as long as the server asks for that.
func (c *client) insist(party int, action wire.Action, body any, prepare func(*wire.SignedCall) sending) error {
	if c.dice.IntN(4) == 0 {
		c.pause()
	}
	subject, nonce, issuedAt := "", uint64(0), c.world.clock()
	if c.pact != nil {
		subject, nonce = c.pact.ID.String(), c.pact.StateNonce
	}
	for {
		r := &request{SignedCall: envelope(c.parties[party], action, body, subject, nonce, issuedAt, c.nextSignature())}
		r.send = prepare(r.SignedCall)
		err := c.deliver(r)
		if err == nil {
			c.taken = append(c.taken, r)
			c.replaySometimes()
		}
		refused, _ := errors.AsType[*refusal.Error](err)
		switch refusal.CodeOf(err) {
		case refusal.StaleNonce:
			nonce = *refused.Detail.StateNonce
		case refusal.StaleCall:
			issuedAt = wire.Millis(refused.Detail.ServerTime)
		default:
			return err
		}
		c.pause()
	}
}

func (c *client) pause() { time.Sleep(time.Duration(1+c.dice.IntN(30)) * 100 * time.Millisecond) }

func (c *client) replaySometimes() {
	if c.dice.IntN(10) == 0 {
		r := c.taken[c.dice.IntN(len(c.taken))]
		if err := c.deliver(r); err != nil {
			c.failUnlocked(checkAnswers, "%s took effect, and its replay is refused: %v", r.Action, err)
		}
	}
}

// deliver sends the same bytes until the answer is final, and at times twice at once.
func (c *client) deliver(r *request) error {
	for !c.world.givenUp() {
		var twin sync.WaitGroup
		var twinsAnswer *persistence.Snapshot
		var twinsErr error
		if c.dice.IntN(20) == 0 {
			twin.Go(func() { twinsAnswer, twinsErr = c.sendOnce(r) })
		}
		answer, err := c.sendOnce(r)
		twin.Wait()
		if answer = cmp.Or(answer, twinsAnswer); answer != nil {
			c.pact = answer.Pact
			return nil
		}
		if isFinal(err) && isFinal(twinsErr) {
			return err
		}
		c.pause()
	}
	c.failUnlocked(checkEnds, "%s never got a final answer", r.Action)
	return errCrashed
}

func isFinal(err error) bool {
	refused, ok := errors.AsType[*refusal.Error](err)
	return err == nil || ok && (refused.Retry != refusal.Later || refused.Code == refusal.PaymentRequired)
}

func (c *client) sendOnce(r *request) (*persistence.Snapshot, error) {
	s := c.world.server.Load()
	if s.dead.Load() {
		return nil, errCrashed
	}
	answer, err := r.send(s)
	if s.dead.Load() {
		err = errCrashed
	}
	if c.note(string(r.Action), err); err != nil {
		return nil, err
	}
	c.checkAnswer(r.SignedCall, answer.Pact)
	return answer, nil
}

// envelope signs nothing, since the actors check no signature. The number in its place marks the call in a history.
func envelope(signer wire.PartyID, action wire.Action, body any, subject string, nonce uint64, issuedAt wire.Millis, sig wire.Signature) *wire.SignedCall {
	encoded, err := json.Marshal(body)
	must(err)
	unsealed := wire.SignedCall{Action: action, Call: encoded, Subject: subject, StateNonce: nonce, IssuedAt: issuedAt, Signer: signer, Sig: sig}
	call, err := wire.ParseCall(unsealed.Canonical())
	must(err)
	return call
}

// bind gives the server a party's address.
func (w *world) bind(party wire.PartyID) {
	for ; !w.givenUp(); time.Sleep(time.Second) {
		if s := w.server.Load(); !s.dead.Load() {
			call := envelope(party, wire.ActionBindAddress, wire.Binding{Rail: live, Address: addressOf(party)}, "", 0, w.clock(), wire.Signature{1})
			if _, err := s.desk.Bind(live, call); err == nil {
				return
			}
		}
	}
}
