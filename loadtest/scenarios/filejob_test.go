package scenarios

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
)

const (
	price        money.Amount = 5_000_000
	buyerBond    money.Amount = 500_000
	providerBond money.Amount = 1_000_000

	report = "1. Market\n2. Rivals\n"
)

// fileJob is a report that a buyer has ordered and paid for.
type fileJob struct {
	*deal
	buyer, provider *client.Client
}

func orderReport(s *stage, windows engine.WindowsSpec) fileJob {
	buyer, provider := s.agent(), s.agent()
	spec := specOf("A report on market, rivals and risks.", provider.Party(), place(buyer, price, buyerBond), place(provider, 0, providerBond))
	spec.Windows = windows
	job := fileJob{s.create(buyer, spec), buyer, provider}
	job.fund(buyer)
	require.Equal(s.t, engine.Created, job.State)
	return job
}

func (j fileJob) deliver() {
	j.fund(j.provider)
	require.Equal(j.t, engine.Active, j.State)
	j.propose(j.provider, allTo(j.provider), j.upload(j.provider, report))
}

func (j fileJob) dispute() {
	j.deliver()
	j.object(j.buyer, "The section on risks is missing.")
}

func (j fileJob) pays(buyer, provider, treasury money.Amount) paid {
	want := paid{}
	for party, amount := range (paid{j.buyer.Party(): buyer, j.provider.Party(): provider, j.treasury: treasury}) {
		if amount > 0 {
			want[party] = amount
		}
	}
	return want
}

func (j fileJob) providerPaid() paid { return j.pays(buyerBond, price+providerBond, 0) }
func (j fileJob) allReturned() paid  { return j.pays(price+buyerBond, providerBond, 0) }

func TestFileJobBuyerCosigns(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{})
	job.deliver()
	require.Equal(t, report, job.download(job.buyer, job.Proposal.Evidence[0]))
	job.cosign(job.buyer)
	job.ends(engine.Settled, engine.ReasonCosigned, job.providerPaid())
}

func TestFileJobEvaluatorSplitsThePot(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{})
	job.dispute()
	require.Equal(t, report, job.download(job.judge, job.Proposal.Evidence[0]))
	job.rule(engine.Split, engine.Award{Shares: []engine.Share{{Party: job.provider.Party(), BP: 7000}, {Party: job.buyer.Party(), BP: 3000}}})
	job.ends(engine.Settled, engine.ReasonVerdict, job.pays(1_750_000, 4_000_000, 750_000))
}

func TestFileJobEvaluatorRefundsThePot(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{})
	job.dispute()
	job.rule(engine.Upheld, engine.Award{Refund: true})
	job.ends(engine.Settled, engine.ReasonVerdict, job.pays(price+buyerBond, 0, providerBond))
}

func TestFileJobEvaluatorRejectsTheObjection(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{})
	job.dispute()
	job.rule(engine.Rejected, engine.Award{})
	job.ends(engine.Settled, engine.ReasonVerdict, job.pays(0, price+providerBond, buyerBond))
}

func TestFileJobProviderNeverFunds(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{Fund: new(brief)})
	job.ends(engine.Cancelled, engine.ReasonUnfunded, job.pays(price+buyerBond, 0, 0))
	require.GreaterOrEqual(t, job.ClosedAt, job.FundBy)
	_, err := job.provider.Fund(job.ctx, job.ID)
	job.refused(http.StatusConflict, refusal.WrongState, err)
}

func TestFileJobProviderNeverProposes(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{Perform: new(instant)})
	job.fund(job.provider)
	job.ends(engine.Cancelled, engine.ReasonUndelivered, job.allReturned())
	require.GreaterOrEqual(t, job.ClosedAt, job.PerformBy)
}

func TestFileJobBuyerStaysSilent(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{Object: new(instant)})
	job.deliver()
	job.ends(engine.Settled, engine.ReasonSilence, job.providerPaid())
	require.GreaterOrEqual(t, job.ClosedAt, job.ObjectBy)
}

func absentEvaluator(onFailure engine.OnFailure) func(*httpd.Settings) {
	return func(s *httpd.Settings) { s.EvaluatorTimeout, s.OnFailure = instant.Duration(), onFailure }
}

func TestFileJobNoVerdictRefunds(t *testing.T) {
	job := orderReport(newStage(t, absentEvaluator(engine.FailToRefund)), engine.WindowsSpec{})
	job.dispute()
	job.ends(engine.Cancelled, engine.ReasonNoVerdict, job.allReturned())
	require.GreaterOrEqual(t, job.ClosedAt, job.VerdictBy)
}

func TestFileJobNoVerdictLetsTheProposalStand(t *testing.T) {
	job := orderReport(newStage(t, absentEvaluator(engine.FailToProposal)), engine.WindowsSpec{})
	job.dispute()
	job.ends(engine.Settled, engine.ReasonNoVerdict, job.providerPaid())
}

func TestFileJobBothCancelAndTheBuyerGetsNoWork(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{})
	job.fund(job.provider)
	draft := job.upload(job.provider, report)
	expiresAt := job.ActiveAt + wire.MaxClockSkew

	_, err := job.buyer.Cancel(job.ctx, job.ID, expiresAt)
	job.refused(http.StatusUnprocessableEntity, refusal.Invalid, err)
	consent, err := job.provider.CancelConsent(job.ctx, job.ID, expiresAt)
	require.NoError(t, err)
	job.must(job.buyer.Cancel(job.ctx, job.ID, expiresAt, consent.Signature))
	job.ends(engine.Cancelled, engine.ReasonMutual, job.allReturned())

	_, err = job.buyer.Download(job.ctx, job.ID, draft.Blob, io.Discard)
	job.refused(http.StatusForbidden, refusal.Forbidden, err)
}

func TestFileJobBuyerWithdrawsAndReturns(t *testing.T) {
	job := orderReport(newStage(t), engine.WindowsSpec{})
	job.must(job.buyer.Withdraw(job.ctx, job.ID))
	job.await(func(p *engine.Pact) bool { return p.Payouts[0].Status == engine.Paid })
	require.Equal(t, price+buyerBond, job.Payouts[0].Amount)
	require.Zero(t, job.Party(job.buyer.Party()).PaidPot)

	job.fund(job.buyer)
	job.deliver()
	_, err := job.buyer.Withdraw(job.ctx, job.ID)
	job.refused(http.StatusConflict, refusal.WrongState, err)
	job.cosign(job.buyer)
	job.ends(engine.Settled, engine.ReasonCosigned, job.pays(price+2*buyerBond, price+providerBond, 0))
}
