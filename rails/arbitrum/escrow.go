package arbitrum

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"pact/rails/evm"
)

// Status is where an escrow stands.
type Status string

// The statuses. The last two are final.
const (
	Active        Status = "Active"
	WorkSubmitted Status = "WorkSubmitted"
	Disputed      Status = "Disputed"
	Complete      Status = "Complete"
	Refunded      Status = "Refunded"
)

// Escrow is the contract's record of a pact.
type Escrow struct {
	ID                               ID
	Creator, Recipient, Arbitrator   Address
	Amount, ArbitratorFee            Amount
	Deadline                         Seconds
	DisputeWindow, ArbitrationWindow Seconds
	WorkSubmittedAt, DisputeRaisedAt Seconds
	WorkHash                         common.Hash
	Status                           Status
}

func (e Escrow) disputeEnd() Seconds     { return e.WorkSubmittedAt.plus(e.DisputeWindow) }
func (e Escrow) arbitrationEnd() Seconds { return e.DisputeRaisedAt.plus(e.ArbitrationWindow) }

// IsReleaseable reports whether anyone may pay the recipient for undisputed work.
func (e Escrow) IsReleaseable(now Seconds) bool {
	return e.Status == WorkSubmitted && now.after(e.disputeEnd())
}

// IsArbitrationTimedOut reports whether anyone may pay the recipient because no ruling came.
func (e Escrow) IsArbitrationTimedOut(now Seconds) bool {
	return e.Status == Disputed && now.after(e.arbitrationEnd())
}

// Terms are what an escrow is created with. A zero Arbitrator means none.
type Terms struct {
	Recipient, Arbitrator                      Address
	Amount, ArbitratorFee                      Amount
	Deadline, DisputeWindow, ArbitrationWindow Hours
}

func (t Terms) validate(from *Address) error {
	if err := t.Recipient.checkParty("recipient"); err != nil {
		return err
	}
	switch {
	case from != nil && *from == t.Recipient:
		return errors.New("the creator cannot be the recipient")
	case t.Amount.IsZero():
		return errors.New("amount must be above zero")
	case t.Deadline.seconds == 0:
		return errors.New("deadlineHours must come to at least one second")
	case t.DisputeWindow.seconds < secondsPerHour:
		return errors.New("disputeWindowHours must be at least 1")
	case t.Arbitrator.IsZero() && !t.ArbitratorFee.IsZero():
		return errors.New("arbitratorFee needs an arbitrator")
	case t.Arbitrator.IsZero():
		return nil
	case from != nil && *from == t.Arbitrator:
		return errors.New("the arbitrator cannot be the creator")
	case t.Arbitrator == t.Recipient:
		return errors.New("the arbitrator cannot be the recipient")
	case t.ArbitratorFee.plus(t.ArbitratorFee).exceeds(t.Amount):
		return errors.New("arbitratorFee must be at most half of amount")
	case t.ArbitrationWindow.seconds < 24*secondsPerHour:
		return errors.New("arbitrationWindowHours must be at least 24")
	}
	return t.Arbitrator.checkParty("arbitrator")
}

// CreateEscrow plans an approval and the escrow that uses it up.
func (c *Client) CreateEscrow(ctx context.Context, from *Address, t Terms) (*Plan, error) {
	if err := t.validate(from); err != nil {
		return nil, err
	}
	deadline := c.clock().plus(secondsOf(t.Deadline.seconds))
	arbitration, hazard := "no arbitrator", warnNoArbitrator
	if !t.Arbitrator.IsZero() {
		arbitration = fmt.Sprintf("arbitrator %s, who has %s to rule for a fee of %s", t.Arbitrator, t.ArbitrationWindow, t.ArbitratorFee)
		hazard = warnSilentArbitrator
	}
	plan := call(EscrowContract, "create(address,address,uint256,uint256,uint256,uint256,uint256)",
		t.Recipient.word(), t.Arbitrator.word(), t.Amount.word(), t.ArbitratorFee.word(),
		deadline.value.Bytes32(), evm.Number(t.DisputeWindow.seconds), evm.Number(t.ArbitrationWindow.seconds),
	).plan("Lock %s in escrow for %s, with a dispute window of %s and %s. Work is due by %s, and this reverts if it is sent after that. "+
		"The new pactId is topic 1 of the escrow contract's log in the receipt.",
		t.Amount, t.Recipient, t.DisputeWindow, arbitration, deadline.Date()).afterApproval(ForEscrow, t.Amount)
	plan.warn(hazard)
	if t.Deadline.seconds < secondsPerHour {
		plan.warn(fmt.Sprintf("The deadline is only %d seconds away, and both steps and the recipient's submission must be mined by then.", t.Deadline.seconds))
	}
	return c.checked(ctx, plan, from, func(view *View) error {
		if !deadline.after(view.Now.plus(secondsOf(1))) {
			return fmt.Errorf("the deadline %s has passed on the chain, or will have when this is mined. The chain's time is %s: check this machine's clock", deadline.Date(), view.Now.Date())
		}
		return view.checkDeposit(ctx, plan, *from, ForEscrow, t.Amount)
	})
}

// onEscrow checks a plan that needs an escrow in one status.
func (c *Client) onEscrow(ctx context.Context, plan *Plan, from *Address, id ID, needed Status, test func(e Escrow, now Seconds) error) (*Plan, error) {
	return c.checked(ctx, plan, from, func(view *View) error {
		escrow, err := view.Escrow(ctx, id)
		if err != nil {
			return err
		}
		if escrow.Status != needed {
			return fmt.Errorf("escrow %d is %s, and this needs it to be %s", id, escrow.Status, needed)
		}
		return test(escrow, view.Now)
	})
}

// SubmitWork plans the recipient's delivery.
func (c *Client) SubmitWork(ctx context.Context, from *Address, id ID, work common.Hash) (*Plan, error) {
	if work == (common.Hash{}) {
		return nil, errors.New("workHash is all zeros, which proves no work: give the SHA-256 of what you deliver")
	}
	plan := call(EscrowContract, "submitWork(uint256,bytes32)", id.word(), work).plan(
		"As the recipient, submit work %s to escrow %d by its deadline. This can be done once, and starts the dispute window.", work, id)
	return c.onEscrow(ctx, plan, from, id, Active, func(e Escrow, now Seconds) error {
		if longest := secondsOf(WholeHours(MaxHours).seconds); e.DisputeWindow.after(longest) || !e.Arbitrator.IsZero() && e.ArbitrationWindow.after(longest) {
			plan.warn("A window of this escrow is longer than ten years, so the creator can hold the payment back for that long.")
		}
		return cmp.Or(checkRole(*from, "recipient", e.Recipient), plan.checkMinedBy("time to submit work", e.Deadline, now))
	})
}

// ApproveWork plans the creator's acceptance.
func (c *Client) ApproveWork(ctx context.Context, from *Address, id ID) (*Plan, error) {
	plan := call(EscrowContract, "approve(uint256)", id.word()).plan(
		"As the creator, accept the work in escrow %d and pay the recipient the whole amount. This is final.", id)
	return c.onEscrow(ctx, plan, from, id, WorkSubmitted, func(e Escrow, _ Seconds) error { return checkRole(*from, "creator", e.Creator) })
}

// Dispute plans the creator's appeal to the arbitrator.
func (c *Client) Dispute(ctx context.Context, from *Address, id ID) (*Plan, error) {
	plan := call(EscrowContract, "dispute(uint256)", id.word()).plan(
		"As the creator, dispute the work in escrow %d within its dispute window. The arbitrator then decides, and you can no longer approve.", id)
	if from == nil {
		plan.warn("No arbitrator means no dispute: this reverts if the escrow was created without one, which is the default.")
	}
	plan.warn(warnSilentArbitrator)
	return c.onEscrow(ctx, plan, from, id, WorkSubmitted, func(e Escrow, now Seconds) error {
		return cmp.Or(checkRole(*from, "creator", e.Creator), e.checkArbitrated(), plan.checkWindow("dispute window", e.disputeEnd(), now))
	})
}

func (e Escrow) checkArbitrated() error {
	if e.Arbitrator.IsZero() {
		return fmt.Errorf("escrow %d has no arbitrator, so it cannot be disputed", e.ID)
	}
	return nil
}

// Release plans the payment for undisputed work.
func (c *Client) Release(ctx context.Context, from *Address, id ID) (*Plan, error) {
	plan := call(EscrowContract, "release(uint256)", id.word()).plan(
		"Pay the recipient of escrow %d the whole amount, once the dispute window has ended. Anyone may send this.", id)
	return c.onEscrow(ctx, plan, from, id, WorkSubmitted, func(e Escrow, now Seconds) error { return checkPast("dispute window", e.disputeEnd(), now) })
}

// Reclaim plans the refund of an escrow that got no work.
func (c *Client) Reclaim(ctx context.Context, from *Address, id ID) (*Plan, error) {
	plan := call(EscrowContract, "reclaim(uint256)", id.word()).plan(
		"As the creator, take back the whole amount of escrow %d, once its deadline has passed with no work submitted.", id)
	return c.onEscrow(ctx, plan, from, id, Active, func(e Escrow, now Seconds) error {
		return cmp.Or(checkRole(*from, "creator", e.Creator), checkPast("time to submit work", e.Deadline, now))
	})
}

// Rule plans the arbitrator's decision.
func (c *Client) Rule(ctx context.Context, from *Address, id ID, favorRecipient bool) (*Plan, error) {
	winner, flag := "creator", uint64(0)
	if favorRecipient {
		winner, flag = "recipient", 1
	}
	plan := call(EscrowContract, "rule(uint256,bool)", id.word(), evm.Number(flag)).plan(
		"As the arbitrator, rule on escrow %d within its arbitration window: you get your fee, and the %s gets the rest. This is final.", id, winner)
	return c.onEscrow(ctx, plan, from, id, Disputed, func(e Escrow, now Seconds) error {
		return cmp.Or(checkRole(*from, "arbitrator", e.Arbitrator), plan.checkWindow("arbitration window", e.arbitrationEnd(), now))
	})
}

// Finalize plans the end of a dispute that got no ruling.
func (c *Client) Finalize(ctx context.Context, from *Address, id ID) (*Plan, error) {
	plan := call(EscrowContract, "finalizeArbitration(uint256)", id.word()).plan(
		"Pay the recipient of escrow %d the whole amount, once the arbitration window has ended with no ruling. Anyone may send this.", id)
	return c.onEscrow(ctx, plan, from, id, Disputed, func(e Escrow, now Seconds) error { return checkPast("arbitration window", e.arbitrationEnd(), now) })
}
