package arbitrum

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"pact/rails/evm"
)

// Step is one unsigned transaction.
type Step struct {
	To          Address       `json:"to"`
	Data        hexutil.Bytes `json:"data"`
	Description string        `json:"description"`
}

// Plan is what a wallet must send. If it has Steps, its own To and Data repeat the last of them.
type Plan struct {
	ChainID     uint64        `json:"chainId"`
	To          Address       `json:"to"`
	Data        hexutil.Bytes `json:"data"`
	Value       string        `json:"value"`
	Description string        `json:"description"`
	Steps       []Step        `json:"steps,omitempty"`
	Review
}

// Review says how far a result was checked, and what may still go wrong.
type Review struct {
	Checked  string   `json:"checked"`
	Warnings []string `json:"warnings"`
}

func (r *Review) warn(warnings ...string) { r.Warnings = append(r.Warnings, warnings...) }

// The contracts' hazards, which no check can remove.
const (
	warnNoArbitrator = "No arbitrator means no dispute: once the recipient submits any hash, the creator cannot reclaim, " +
		"and the recipient is paid when the dispute window ends."
	warnSilentArbitrator = "If the arbitrator does not rule within the arbitration window, the recipient gets everything. " +
		"If it rules, its fee comes out of the winner's payout."
	warnOldUpdate = "Any old update with both signatures can close the channel at once, from any sender and with no challenge period, " +
		"for as long as the channel is Open. Never give the other side your signature on a split that you would not accept as final."
	warnNoExit = "There is no exit without the other side's signature: unless you hold an update that it has signed, " +
		"it can leave your deposit locked for good."
	warnLateFund = "A late fund voids all earlier updates, since their balances no longer add up to the deposits. " +
		"agentB can fund once, at any time while the channel is Open, so have it fund before anything is signed."
)

func call(contract Address, signature string, arguments ...common.Hash) Step {
	return Step{To: contract, Data: evm.SelectorOf(signature).With(arguments...)}
}

// plan makes a plan of one transaction.
func (s Step) plan(format string, values ...any) *Plan {
	return &Plan{ChainID: ChainID, To: s.To, Data: s.Data, Value: "0", Description: fmt.Sprintf(format, values...)}
}

func approval(spender Spender, amount Amount) *Plan {
	return call(TokenContract, "approve(address,uint256)", spender.Address().word(), amount.word()).plan(
		"Let the %s contract take exactly %s. This replaces any allowance that it has from the sender, and does not add to it.", spender, amount)
}

// afterApproval turns a plan that pulls tokens into two steps.
func (p *Plan) afterApproval(spender Spender, amount Amount) *Plan {
	first := approval(spender, amount)
	p.Steps = []Step{
		{To: first.To, Data: first.Data, Description: "Step 1 of 2: " + first.Description},
		{To: p.To, Data: p.Data, Description: "Step 2 of 2, once step 1 is mined: " + p.Description},
	}
	p.Description += " Send the two entries of steps in order, each once, and nothing else: the top-level to and data only repeat step 2." +
		" Step 1 replaces any standing allowance and step 2 uses it up, so finish this plan before you send a step of another."
	return p
}

// check tests a result against the chain, unless there is no sender to test it for.
func (c *Client) check(ctx context.Context, review *Review, from *Address, test func(*View) error) error {
	if from == nil {
		review.Checked = "Only the arguments were checked. Pass from to check state, role, time and balance on chain."
		return nil
	}
	if err := from.checkParty("from"); err != nil {
		return err
	}
	view, err := c.View(ctx)
	if err != nil {
		return err
	}
	review.Checked = fmt.Sprintf("Checked on chain for %s at block %d (%s).", from, view.Block, view.Now.Date())
	review.warnIfOutOfStep(view.Now, c.clock())
	return test(view)
}

// checked returns a plan only if it passes check.
func (c *Client) checked(ctx context.Context, plan *Plan, from *Address, test func(*View) error) (*Plan, error) {
	if err := c.check(ctx, &plan.Review, from, test); err != nil {
		return nil, err
	}
	return plan, nil
}

// Approve plans an allowance of an exact amount. Zero revokes.
func (c *Client) Approve(ctx context.Context, from *Address, spender Spender, amount Amount) (*Plan, error) {
	plan := approval(spender, amount)
	return c.checked(ctx, plan, from, func(view *View) error { return view.noteAllowance(ctx, plan, *from, spender) })
}

func (v *View) noteAllowance(ctx context.Context, plan *Plan, owner Address, spender Spender) error {
	standing, err := v.Allowance(ctx, owner, spender)
	if err == nil && !standing.IsZero() {
		plan.warn(fmt.Sprintf("This replaces the standing allowance of %s for the %s contract. If another plan relies on it, finish that one first.", standing, spender))
	}
	return err
}

func (v *View) checkDeposit(ctx context.Context, plan *Plan, owner Address, spender Spender, amount Amount) error {
	balance, err := v.Balance(ctx, owner)
	if err != nil {
		return err
	}
	if amount.exceeds(balance) {
		return fmt.Errorf("insufficient balance: %s holds %s, and this needs %s", owner, balance, amount)
	}
	return v.noteAllowance(ctx, plan, owner, spender)
}

func checkRole(from Address, role string, holder Address) error {
	if from != holder {
		return fmt.Errorf("only the %s, %s, can send this, and from is %s", role, holder, from)
	}
	return nil
}
