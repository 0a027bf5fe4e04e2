package simulation_test

import (
	"context"
	"slices"
	"strconv"
	"time"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/rails"
	"pact/rails/mock"
)

const (
	live   wire.Rail    = "live"
	escrow wire.Address = "escrow"

	credentialHeader, transferHeader = "Credential", "Transfer"

	credentialLife = 20 * time.Second
	blockTime      = 2 * time.Second
)

// payment is money on its way into escrow. The chain keeps true time, whatever the server's clock says.
type payment struct {
	trial  *trial
	id     wire.PaymentID
	from   wire.Address
	amount int64
	delay  time.Duration // from its sending to its landing
	short  bool          // its payer lacks the balance until it lands

	// Guarded by the trial's mutex.
	expires, lands time.Time
	stored, sent   bool
	booked         int64
}

func (p *payment) landed() bool { return !p.lands.IsZero() && !time.Now().Before(p.lands) }

// transfer is money that has left escrow.
type transfer struct {
	id     wire.SettlementID
	to     wire.Address
	amount int64
	final  time.Time
}

// newPayment is a credential that a party has signed, or a transfer that it has sent.
func (t *trial) newPayment(party wire.PartyID, amount int64, direct bool, delay time.Duration, short bool) *payment {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	p := &payment{
		trial: t, id: wire.PaymentID(strconv.Itoa(t.number) + "." + strconv.Itoa(len(t.payments))),
		from: addressOf(party), amount: amount, delay: delay, short: short, expires: time.Now().Add(credentialLife),
	}
	if direct {
		p.lands = time.Now().Add(delay)
	}
	t.payments = append(t.payments, p)
	t.world.payments.Store(p.id, p)
	return p
}

// rail is one run of the server's view of the chain. As with a live rail's sender, its record of settlement ids outlives a crash.
type rail struct {
	mock.Rail // for what needs no chain
	server    *server
	wake      func(wire.PactID)
}

var _ rails.DirectIntake = (*rail)(nil)

func (*rail) EscrowAccount() wire.Address { return escrow }

func (*rail) CheckAddress(address wire.Address) (wire.Address, error) { return address, nil }

func (r *rail) OnNews(wake func(wire.PactID)) { r.wake = wake }

func (r *rail) Admit(ctx context.Context, _ rails.Bill, header rails.Headers) (*rails.Admission, error) {
	p := r.server.world.paymentOf(wire.PaymentID(header(credentialHeader)))
	return fetch(ctx, r.server, p.trial.next(railAdmit), func() (*rails.Admission, error) {
		if !time.Now().Before(p.expires) {
			return nil, rails.Reject(rails.Expired, "the credential has expired")
		}
		return &rails.Admission{Payment: p.id, Credential: rails.Credential(p.id)}, nil
	})
}

func (r *rail) Send(ctx context.Context, credential rails.Credential) error {
	p := r.server.world.paymentOf(wire.PaymentID(credential))
	return r.server.perform(ctx, p.trial.next(railSend), func() error {
		p.trial.mutex.Lock()
		defer p.trial.mutex.Unlock()
		if !p.stored || p.sent {
			p.trial.fail(checkStoredFirst, "the credential %s is sent; stored: %v, sent before: %v", p.id, p.stored, p.sent)
		}
		if lands := time.Now().Add(p.delay); lands.Before(p.expires) {
			p.lands = lands
		}
		p.sent = true
		return nil
	})
}

func (r *rail) Look(ctx context.Context, credential rails.Credential) (rails.Outcome, error) {
	p := r.server.world.paymentOf(wire.PaymentID(credential))
	return fetch(ctx, r.server, p.trial.next(railLook), func() (rails.Outcome, error) {
		p.trial.mutex.Lock()
		defer p.trial.mutex.Unlock()
		switch {
		case p.landed():
			return rails.Outcome{Progress: rails.Paid, Reference: string(p.id)}, nil
		case !time.Now().Before(p.expires):
			return rails.Outcome{Progress: rails.Failed}, nil
		case p.short && p.sent:
			return rails.Outcome{Progress: rails.Short}, nil
		}
		return rails.Outcome{LookAgain: blockTime}, nil
	})
}

func (r *rail) ReadProof(_ rails.Bill, header rails.Headers) (proof *rails.Proof, _ error) {
	if id := header(transferHeader); id != nil {
		p := r.server.world.paymentOf(wire.PaymentID(id))
		proof = &rails.Proof{Payment: p.id, Sender: p.from, Reference: string(p.id)}
	}
	return proof, nil
}

func (r *rail) AwaitTransfer(ctx context.Context, _ rails.Bill, proof *rails.Proof) (money.Amount, error) {
	p := r.server.world.paymentOf(proof.Payment)
	return fetch(ctx, r.server, p.trial.next(railAwaitTransfer), func() (money.Amount, error) {
		if left := time.Until(p.lands); left > 0 && !wait(ctx, left) {
			return 0, ctx.Err()
		}
		return money.Amount(p.amount), nil
	})
}

func (r *rail) Pay(ctx context.Context, id wire.PactID, payouts []engine.Payout) (engine.PayoutReports, error) {
	t := r.server.world.trialOf(id)
	return fetch(ctx, r.server, t.next(railPay), func() (reports engine.PayoutReports, _ error) {
		underWay := false
		for _, payout := range payouts {
			to, err := r.recipient(payout)
			switch {
			case err != nil:
				return nil, err
			case to == "":
				reports = append(reports, engine.PayoutReport{SettlementID: payout.SettlementID, Status: engine.Blocked, Reason: engine.AwaitsAddress})
			case t.payOnce(payout, to):
				reports = append(reports, engine.PayoutReport{SettlementID: payout.SettlementID, Status: engine.Paid, Reference: "transfer"})
			default:
				underWay = true
			}
		}
		if underWay {
			time.AfterFunc(blockTime, func() { r.wake(id) })
		}
		return reports, nil
	})
}

func (r *rail) recipient(payout engine.Payout) (wire.Address, error) {
	if payout.Returns != nil {
		return payout.Returns.Sender, nil
	}
	return r.server.store.Address(live, payout.Party)
}

// payOnce sends whatever it is asked to, unless it has seen that settlement id.
func (t *trial) payOnce(payout engine.Payout, to wire.Address) (final bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if sent := t.transferOf(payout.SettlementID); sent != nil {
		return !time.Now().Before(sent.final)
	}
	t.transfers = append(t.transfers, transfer{payout.SettlementID, to, int64(payout.Amount), time.Now().Add(blockTime)})
	t.record("the chain pays", payout)
	t.checkTransfer(payout)
	return false
}

func (t *trial) transferOf(id wire.SettlementID) *transfer {
	if i := slices.IndexFunc(t.transfers, func(sent transfer) bool { return sent.id == id }); i >= 0 {
		return &t.transfers[i]
	}
	return nil
}
