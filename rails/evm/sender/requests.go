package sender

import (
	"context"
	"errors"
	"time"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// job is a transfer that has no nonce yet.
type job struct {
	name   string
	pact   wire.PactID
	payout engine.Payout
	// A deposit has these in place of the two above.
	authorization *Authorization
	answer        chan error

	delay error // why the last round left it waiting
}

// OnNews implements rails.Outlet.
func (s *Sender) OnNews(wake func(wire.PactID)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.wake = wake
}

// Pay implements rails.Outlet.
func (s *Sender) Pay(_ context.Context, pact wire.PactID, payouts []engine.Payout) (reports engine.PayoutReports, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, payout := range payouts {
		report, err := s.take(pact, payout)
		if err != nil {
			return nil, err
		}
		if report.SettlementID = payout.SettlementID; report.Status != "" {
			reports = append(reports, report)
		}
	}
	return reports, nil
}

func blocked(reason string) engine.PayoutReport {
	return engine.PayoutReport{Status: engine.Blocked, Reason: reason}
}

// take relies on a round storing a transfer before it lets go of the job: so a payout is always found in one of the two.
func (s *Sender) take(pact wire.PactID, payout engine.Payout) (none engine.PayoutReport, _ error) {
	name := payout.SettlementID.String()
	if s.waiting[name] != nil {
		return none, nil
	}
	t, err := s.lookUp(name)
	if err != nil {
		return none, err
	}
	verdict, judged := s.verdicts[payout.SettlementID]
	if t != nil && !t.Outcome.void() {
		return t.report(), nil
	}
	if judged {
		delete(s.verdicts, payout.SettlementID)
		return verdict, nil
	}
	switch to, err := s.destination(payout); {
	case err != nil:
		return none, err
	case to == "":
		return blocked(engine.AwaitsAddress), nil
	}
	s.enqueue(&job{name: name, pact: pact, payout: payout}) // if there is no room, the payer offers it again
	return none, nil
}

func (t *transfer) report() engine.PayoutReport {
	switch t.Outcome {
	case inFlight:
		return engine.PayoutReport{Status: engine.Pending}
	case done:
		return engine.PayoutReport{Status: engine.Paid, Reference: t.Mined.Hex()}
	case diverted:
		return engine.PayoutReport{Status: engine.Diverted, Reference: t.Mined.Hex(), Reason: meanings[diverted]}
	default:
		return engine.PayoutReport{Status: engine.Blocked, Reference: t.Mined.Hex(), Reason: meanings[t.Outcome]}
	}
}

func (s *Sender) destination(payout engine.Payout) (wire.Address, error) {
	if payout.Returns != nil {
		return payout.Returns.Sender, nil
	}
	return s.Store.Address(s.Chain.Rail, payout.Party)
}

func (s *Sender) enqueue(j *job) bool {
	if len(s.waiting) >= maxWaiting {
		return false
	}
	if s.waiting[j.name] = j; j.authorization != nil {
		s.queue = append([]*job{j}, s.queue...) // it expires, and a payer waits for it
	} else {
		s.queue = append(s.queue, j)
	}
	select {
	case s.work <- struct{}{}:
	default:
	}
	return true
}

// judge leaves word for Pay that a payout is blocked. A verdict that is lost is only reached again.
func (s *Sender) judge(settlement wire.SettlementID, reason string) {
	if len(s.verdicts) >= maxWaiting {
		clear(s.verdicts)
	}
	s.verdicts[settlement] = blocked(reason)
}

// Authorization is a call of the token by which a payer's money comes into escrow.
type Authorization struct {
	Payment     wire.PaymentID
	Data        []byte
	Amount      money.Amount
	ValidBefore time.Time
}

// Settle returns once the call is signed and stored, or says why it will not be. Only the chain tells whether it lands.
func (s *Sender) Settle(ctx context.Context, authorization Authorization) error {
	if err := s.Ready(); err != nil {
		return err
	}
	j := &job{name: "deposit/" + string(authorization.Payment), authorization: &authorization, answer: make(chan error, 1)}
	s.mutex.Lock()
	accepted := s.waiting[j.name] == nil && s.enqueue(j)
	s.mutex.Unlock()
	if !accepted {
		return errors.New("the payment waits to be sent already, or too much else does")
	}
	select {
	case err := <-j.answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
