package mcp

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"pact/rails/arbitrum"
)

const (
	defaultDisputeHours     = 24
	defaultArbitrationHours = 72
)

type approveTokenArguments struct {
	Spender arbitrum.Spender `json:"spender" enum:"escrow,channel" jsonschema:"The contract that may take the tokens."`
	Amount  arbitrum.Amount  `json:"amount" jsonschema:"Whole PACT as a decimal string, such as \"500\" or \"0.25\". \"0\" revokes."`
	sender
}

type createEscrowArguments struct {
	Recipient         arbitrum.Address `json:"recipient" jsonschema:"The 0x address that does the work and is paid."`
	Amount            arbitrum.Amount  `json:"amount" jsonschema:"Whole PACT as a decimal string, such as \"500\" or \"0.25\". It includes any arbitratorFee."`
	Deadline          exactHours       `json:"deadlineHours" jsonschema:"Hours from now in which work must be submitted. Above 0. Fractions are fine."`
	Arbitrator        arbitrum.Address `json:"arbitrator,omitzero" jsonschema:"The 0x address of a third party who rules on a dispute. Without one, the creator can never dispute."`
	ArbitratorFee     arbitrum.Amount  `json:"arbitratorFee,omitzero" jsonschema:"Whole PACT as a decimal string, paid out of amount only if the arbitrator rules. At most half of amount. Default \"0\"."`
	DisputeWindow     *exactHours      `json:"disputeWindowHours,omitzero" jsonschema:"Hours after the submission in which the creator may dispute. At least 1. Default 24."`
	ArbitrationWindow *exactHours      `json:"arbitrationWindowHours,omitzero" jsonschema:"Hours after a dispute in which the arbitrator may rule. At least 24. Default 72."`
	sender
}

type submitWorkArguments struct {
	escrowID
	WorkHash workHash `json:"workHash" jsonschema:"0x and 64 hex digits, not all zero: usually the SHA-256 of what you deliver."`
	sender
}

type ruleArguments struct {
	escrowID
	FavorRecipient bool `json:"favorRecipient" jsonschema:"true pays the recipient; false refunds the creator."`
	sender
}

type escrowArguments struct {
	escrowID
	sender
}

func (s *Server) addEscrowPlans(chain *arbitrum.Client) {
	addTool(s, planner("pact_build_approve_token", "Plan a PACT allowance",
		"Set the exact amount of PACT that the escrow or channel contract may take from you, replacing any earlier allowance. "+
			"Rarely needed, except to revoke: the plans that deposit have their own approval. To accept work, use pact_build_approve_escrow."),
		func(ctx context.Context, in approveTokenArguments) (*arbitrum.Plan, error) {
			return chain.Approve(ctx, in.From, in.Spender, in.Amount)
		})
	addTool(s, planner("pact_build_create_escrow", "Plan a new escrow",
		"Lock your PACT for a recipient, who must submit work by a deadline or you can reclaim it. After a submission the recipient is paid "+
			"when you approve or the dispute window ends. You can dispute only if you name an arbitrator here."+sendTheSteps),
		func(ctx context.Context, in createEscrowArguments) (*arbitrum.Plan, error) {
			return chain.CreateEscrow(ctx, in.From, arbitrum.Terms{
				Recipient: in.Recipient, Amount: in.Amount, Deadline: in.Deadline.Hours, Arbitrator: in.Arbitrator, ArbitratorFee: in.ArbitratorFee,
				DisputeWindow: in.DisputeWindow.or(defaultDisputeHours), ArbitrationWindow: in.ArbitrationWindow.or(defaultArbitrationHours),
			})
		})
	addTool(s, planner("pact_build_submit_work", "Plan a submission of work",
		"As the recipient of an Active escrow, record the hash of your work by the deadline. Possible once; it starts the dispute window. "+
			"Deliver the work itself some other way."),
		func(ctx context.Context, in submitWorkArguments) (*arbitrum.Plan, error) {
			return chain.SubmitWork(ctx, in.From, in.PactID, common.Hash(in.WorkHash))
		})

	addStep := func(plan func(context.Context, *arbitrum.Address, arbitrum.ID) (*arbitrum.Plan, error), name, title, description string) {
		addTool(s, planner(name, title, description), func(ctx context.Context, in escrowArguments) (*arbitrum.Plan, error) {
			return plan(ctx, in.From, in.PactID)
		})
	}
	addStep(chain.ApproveWork, "pact_build_approve_escrow", "Plan to accept work",
		"As the creator of an escrow in status WorkSubmitted, accept the work and pay the recipient in full. Final.")
	addStep(chain.Dispute, "pact_build_dispute_escrow", "Plan a dispute",
		"As the creator of an escrow in status WorkSubmitted, hand the decision to its arbitrator, within the dispute window. "+
			"Impossible if the escrow has no arbitrator.")
	addStep(chain.Release, "pact_build_release_escrow", "Plan a release",
		"Pay the recipient of an escrow in status WorkSubmitted whose dispute window has ended (isReleaseable in pact_get_escrow). Anyone may.")
	addStep(chain.Reclaim, "pact_build_reclaim_escrow", "Plan a refund",
		"As the creator of an escrow that is still Active after its deadline, take the whole amount back.")
	addTool(s, planner("pact_build_rule_escrow", "Plan a ruling",
		"As the arbitrator of a Disputed escrow, decide it within the arbitration window. You get the fee and the winner gets the rest. Final."),
		func(ctx context.Context, in ruleArguments) (*arbitrum.Plan, error) {
			return chain.Rule(ctx, in.From, in.PactID, in.FavorRecipient)
		})
	addStep(chain.Finalize, "pact_build_finalize_escrow", "Plan the end of a timed-out dispute",
		"Pay the recipient in full when a Disputed escrow's arbitration window has ended with no ruling (isArbitrationTimedOut in pact_get_escrow). Anyone may.")
}
