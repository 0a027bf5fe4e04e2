package actors_test

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pact/actors/funding"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence/storetest"
	"pact/rails"
	"pact/rails/mock"
)

// scriptedChain is a live rail whose payments, named by the header "pay" or "proof", go as a test says.
type scriptedChain struct {
	mock.Rail
	mutex    sync.Mutex
	sent     int
	looks    int
	progress rails.Progress
	unready  error
}

func (c *scriptedChain) Admit(_ context.Context, _ rails.Bill, header rails.Headers) (*rails.Admission, error) {
	if header("pay") == nil {
		return nil, nil
	}
	return &rails.Admission{Payment: wire.PaymentID(header("pay")), Credential: rails.Credential(`{}`)}, nil
}

func (c *scriptedChain) ReadProof(bill rails.Bill, header rails.Headers) (*rails.Proof, error) {
	if hash := string(header("proof")); hash != "" {
		return &rails.Proof{Payment: wire.PaymentID(hash), Sender: "wallet", Reference: hash}, nil
	}
	return nil, nil
}

func (c *scriptedChain) AwaitTransfer(context.Context, rails.Bill, *rails.Proof) (money.Amount, error) {
	return engine.MinLiveStake, nil
}

func (c *scriptedChain) Send(context.Context, rails.Credential) error {
	c.set(func() { c.sent++ })
	panic("a broken send")
}

func (c *scriptedChain) Look(context.Context, rails.Credential) (outcome rails.Outcome, _ error) {
	c.set(func() {
		c.looks++
		outcome = rails.Outcome{Progress: c.progress, Reference: "hash", LookAgain: time.Second}
	})
	return outcome, nil
}

func (c *scriptedChain) Receipt(_ rails.Bill, receipt engine.Receipt) []rails.Header {
	return []rails.Header{{Name: "receipt", Value: receipt.Reference}}
}

func (c *scriptedChain) EscrowAccount() wire.Address { return "escrow" }

func (c *scriptedChain) Ready() error { return c.unready }

func (c *scriptedChain) set(change func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	change()
}

func (s *server) chainSays(progress rails.Progress) {
	s.chain.set(func() { s.chain.progress = progress })
	pass(2 * time.Second)
}

func (s *server) sent() (count int) {
	s.chain.set(func() { count = s.chain.sent })
	return count
}

func (s *server) liveRails() map[wire.Rail]rails.Rail {
	return map[wire.Rail]rails.Rail{wire.X402: {Intake: s.chain, Outlet: s.chain}}
}

func (s *server) createLive(name string) *engine.Pact {
	spec := storetest.Job(name)
	spec.Rail, spec.Windows.Fund = wire.X402, new(10*storetest.Window)
	spec.Parties[0].Deposit, spec.Parties[1].Bond = engine.StakeOf(engine.MinLiveStake), engine.StakeOf(engine.MinLiveStake)
	return s.createFrom(spec)
}

func (s *server) fundCall(p *engine.Pact, address wire.Address) engine.Fund {
	envelope, err := wire.SignCall(buyer, wire.ActionFund, engine.FundCall{RailAddress: address}, p.ID.String(), s.read(p).StateNonce, now())
	s.NoError(err)
	fund, err := engine.ParseFund(envelope)
	s.NoError(err)
	return fund
}

func (s *server) pay(p *engine.Pact, fund engine.Fund, header, value string) (funding.Funded, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
	defer cancel()
	desk := funding.Desk{Pacts: s.Registry, Store: s.store, Rails: s.liveRails(), Clock: now, Log: slog.New(slog.DiscardHandler)}
	return desk.Fund(ctx, funding.Request{Pact: s.read(p), Call: fund, Headers: func(name string) []byte {
		if name != header {
			return nil
		}
		return []byte(value)
	}})
}

func (s *server) payFails(code refusal.Code, p *engine.Pact, fund engine.Fund, header, value string) {
	s.t.Helper()
	_, err := s.pay(p, fund, header, value)
	s.refused(code, err)
}

func TestACredentialIsSentOnceAndNeverChallengedWhileUnknown(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		fund := s.fundCall(p, "wallet")
		s.payFails(refusal.Invalid, p, s.fundCall(p, ""), "", "")
		s.payFails(refusal.PaymentRequired, p, fund, "", "")
		s.payFails(refusal.PaymentPending, p, fund, "pay", "first")
		s.stop()
		s.start()
		s.payFails(refusal.PaymentPending, p, fund, "pay", "first")
		s.payFails(refusal.PaymentPending, p, fund, "pay", "second")
		s.payFails(refusal.PaymentPending, p, s.fundCall(p, "wallet"), "", "")

		s.chainSays(rails.Paid)
		funded, err := s.pay(p, fund, "", "")
		s.NoError(err)
		s.Equal([]rails.Header{{Name: "receipt", Value: "hash"}}, funded.Receipt)
		s.Equal(1, s.sent())
		s.Equal(money.TotalOf(engine.MinLiveStake), s.store.Tally().Books[wire.X402].PaidIn)
	})
}

func TestAFailedPaymentIsChallengedAfreshButNeverTakenAgain(t *testing.T) {
	run(t, func(s *server) {
		p, other := s.createLive("job"), s.createLive("other")
		fund := s.fundCall(p, "wallet")
		s.chainSays(rails.Failed)
		s.payFails(refusal.PaymentRequired, p, fund, "pay", "first")
		s.chainSays(rails.Paid)
		s.payFails(refusal.PaymentRequired, p, fund, "pay", "first")
		s.payFails(refusal.PaymentRequired, other, s.fundCall(other, "wallet"), "pay", "first")
		s.Equal(1, s.sent())
		_, err := s.pay(p, fund, "pay", "second")
		s.NoError(err)
	})
}

func TestAPlaceIsLetGoOnceItsPayerIsShort(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		s.payFails(refusal.PaymentPending, p, s.fundCall(p, "wallet"), "pay", "first")
		s.True(s.read(p).Party(buyer.Party()).Reserved)
		s.chainSays(rails.Short)
		s.False(s.read(p).Party(buyer.Party()).Reserved)
		s.NotNil(s.read(p).Attempt(buyer.Party()))
	})
}

// Such attempts cost nothing to make, so they must not crowd out the others or flood the node.
func TestAShortPayersAttemptIsOnlySweptButStillRefunded(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		s.payFails(refusal.PaymentPending, p, s.fundCall(p, "wallet"), "pay", "first")
		s.chainSays(rails.Short)
		s.chain.set(func() { s.chain.looks = 0 })
		pass(30 * time.Second)
		s.chain.set(func() { s.Equal(3, s.chain.looks) })

		s.chainSays(rails.Paid)
		pass(10 * time.Second)
		s.Nil(s.read(p).Attempt(buyer.Party()))
		s.Len(s.read(p).Payouts, 1)
		s.Equal(1, s.sent())
	})
}

func TestARailThatCannotPayOutTakesNoMoney(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		s.chain.unready = errors.New("no reserve")
		for _, header := range []string{"", "pay", "proof"} {
			s.payFails(refusal.Unavailable, p, s.fundCall(p, "wallet"), header, "first")
		}
		s.Equal(p.Version, s.read(p).Version)
	})
}

func TestOneTransferShownManyTimesAtOnceIsTakenOnce(t *testing.T) {
	run(t, func(s *server) {
		jobs := []*engine.Pact{s.createLive("job"), s.createLive("other")}
		release := s.holdCommits()
		var shown sync.WaitGroup
		codes := make([]refusal.Code, 8)
		for i := range codes {
			p := jobs[i%2]
			fund := s.fundCall(p, "wallet")
			shown.Go(func() {
				_, err := s.pay(p, fund, "proof", "hash")
				codes[i] = refusal.CodeOf(err)
			})
			pass(time.Millisecond)
		}
		release()
		shown.Wait()
		s.ElementsMatch([]refusal.Code{"", refusal.PaymentSpent}, codes[:2])
		for i, code := range codes {
			s.Equal(codes[i%2], code, "request "+strconv.Itoa(i))
		}
		book := s.store.Tally().Books[wire.X402]
		s.Equal(money.TotalOf(engine.MinLiveStake), book.PaidIn)
		s.Equal(book.PaidIn, book.Escrowed)
	})
}

func TestATransferFromAnotherAddressIsReturnedOnceAndBindsNothing(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		for range 2 {
			s.payFails(refusal.PaymentReturned, p, s.fundCall(p, "elsewhere"), "proof", "hash")
			synctest.Wait()
		}
		s.Len(s.read(p).Payouts, 1)
		address, err := s.store.Address(wire.X402, buyer.Party())
		s.NoError(err)
		s.Empty(address)
	})
}

func TestAWithdrawnTransferIsNoSuccessForALaterFund(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		first := s.fundCall(p, "wallet")
		_, err := s.pay(p, first, "proof", "hash")
		s.NoError(err)
		_, err = s.pay(p, s.fundCall(p, "wallet"), "proof", "hash")
		s.NoError(err, "the party has the place that the transfer paid for")

		s.NoError(s.do(p, buyer, wire.ActionWithdraw))
		s.payFails(refusal.PaymentSpent, p, s.fundCall(p, "wallet"), "proof", "hash")
		_, err = s.pay(p, first, "proof", "hash")
		s.NoError(err, "the same bytes get the same answer")
	})
}

func TestTheFundThatActivatesAPactBindsItsAddress(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		s.NoError(s.do(p, seller, wire.ActionFund))
		funded, err := s.pay(p, s.fundCall(p, "wallet"), "proof", "hash")
		s.NoError(err)
		s.Equal(engine.Active, funded.Snapshot.Pact.State)
		address, err := s.store.Address(wire.X402, buyer.Party())
		s.NoError(err)
		s.EqualValues("wallet", address)
	})
}

func TestAPayerWhoLooksShortOnlyOnceKeepsItsPlace(t *testing.T) {
	run(t, func(s *server) {
		p := s.createLive("job")
		s.chainSays(rails.Short)
		time.AfterFunc(time.Second/2, func() { s.chain.set(func() { s.chain.progress = rails.Paid }) })
		funded, err := s.pay(p, s.fundCall(p, "wallet"), "pay", "first")
		s.NoError(err)
		s.True(funded.Snapshot.Pact.Party(buyer.Party()).Confirmed)
	})
}
