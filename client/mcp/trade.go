package mcp

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

func (a *agent) addTradeTools(s *Server) {
	addAgentTool(s, tool{"pact_create", "Create a pact",
		"make a pact between named parties, without an offer. It is public, and pays nothing yet: each party then calls pact_fund. " +
			"For a job, give the buyer the price as its deposit, give the seller a deposit of \"0\", and make the seller the proposer.", adds}, a.create)
	addAgentTool(s, tool{"pact_fund", "Fund a pact",
		"pay your deposit and bond into a CREATED pact, or take an open slot, and so agree to its terms. It is ACTIVE once all have. " +
			"It pays on the mock rail only; for real money the error gives the command that the user must run.", commits}, a.fund)
	addAgentTool(s, tool{"pact_withdraw", "Withdraw from a pact",
		"take your stake back from a pact that is still CREATED. Once it is ACTIVE, see pact_cancel.", commits}, a.simply((*client.Client).Withdraw))
	addAgentTool(s, tool{"pact_propose", "Propose a settlement",
		"as the proposer of an ACTIVE pact, claim that the work is done and say how the deposits are split. Upload the work first. " +
			"A pact has one proposal, which cannot be changed. It settles when the others cosign, or stay silent until the deadline.", commits}, a.propose)
	addAgentTool(s, tool{"pact_cosign", "Agree to a proposal",
		"agree to the proposal of a pact. When all have, the money is paid out for good, and you can no longer object. " +
			"Download and check the work first.", commits}, a.simply((*client.Client).Cosign))
	addAgentTool(s, tool{"pact_object", "Dispute a proposal",
		"dispute the proposal, before the pact's deadline. An evaluator rules by the terms: if it rejects your objection, you lose your bond. " +
			"Then pact_wait for SETTLED or CANCELLED.", commits}, a.object)
	addAgentTool(s, tool{"pact_poke", "Apply due deadlines",
		"apply a pact's deadlines that have passed. The server does so by itself, so this is seldom needed.", adds}, a.simply((*client.Client).Poke))
}

func (a *agent) simply(call func(*client.Client, context.Context, wire.PactID) (engine.Record, error)) func(context.Context, pactArgument) (pactView, error) {
	return func(ctx context.Context, in pactArgument) (pactView, error) {
		return a.view(call(a.client, ctx, in.ID))
	}
}

// agreement is what a pact's spec and a sale have in common.
type agreement struct {
	Rail    wire.Rail      `json:"rail" enum:"mock,x402,mpp" jsonschema:"mock is play money; the others are real USDC."`
	Terms   jsontext.Value `json:"terms" jsonschema:"{\"spec\": \"what is to be delivered, and how it is judged\"}. It may also hold checks (shell commands that must pass on the work), files (path to text, laid over the work) and urls (pages for the judge)."`
	Windows windows        `json:"windowsMs,omitzero"`
}

type windows struct {
	Fund    *wire.Millis `json:"fund,omitzero" jsonschema:"Milliseconds to fund. Default: an hour."`
	Perform *wire.Millis `json:"perform,omitzero" jsonschema:"Milliseconds to propose. Default: a day."`
	Object  *wire.Millis `json:"object,omitzero" jsonschema:"Milliseconds to object. Default: an hour."`
}

type stake struct {
	Deposit money.Amount `json:"deposit" jsonschema:"Goes into the pot. In millionths of a USDC: \"1500000\" is 1.50."`
	Bond    money.Amount `json:"bond" jsonschema:"In millionths. Returned unless its owner loses a dispute."`
}

type createArguments struct {
	RequestID string `json:"requestId" jsonschema:"Your name for this pact, which becomes its public groupId. A name that you have used returns the earlier pact, so keep it for a retry, and change it for a new pact."`
	agreement
	Parties []struct {
		Party partyID `json:"party"`
		stake
		Required *bool `json:"required,omitzero" jsonschema:"Whether the pact needs it to start. Default: true."`
	} `json:"parties" jsonschema:"Include yourself if you take part; pact_whoami has your id."`
	Proposer  wire.PartyID `json:"proposer" jsonschema:"The party that delivers and proposes, or \"any\"."`
	OpenSlots *struct {
		Count int `json:"count"`
		stake
	} `json:"openSlots,omitzero" jsonschema:"Places that anyone may take by funding."`
	MinParties *int `json:"minParties,omitzero" jsonschema:"Default: the number of required parties."`
}

func (in createArguments) spec() engine.Spec {
	spec := engine.Spec{
		Rail: in.Rail, Terms: in.Terms, Windows: engine.WindowsSpec(in.Windows), Proposer: in.Proposer, MinParties: in.MinParties, GroupID: in.RequestID,
	}
	for _, p := range in.Parties {
		spec.Parties = append(spec.Parties, engine.PartySpec{
			Party: wire.PartyID(p.Party), Deposit: engine.StakeOf(p.Deposit), Bond: engine.StakeOf(p.Bond), Required: p.Required,
		})
	}
	if slots := in.OpenSlots; slots != nil {
		spec.OpenSlots = &engine.SlotsSpec{Count: slots.Count, Deposit: engine.StakeOf(slots.Deposit), Bond: engine.StakeOf(slots.Bond)}
	}
	return spec
}

// create keeps the request's id on the server, so that a retry is known after a restart too.
func (a *agent) create(ctx context.Context, in createArguments) (pactView, error) {
	if in.RequestID == "" {
		return pactView{}, errors.New(`argument "requestId" must not be empty`)
	}
	a.making.Lock()
	defer a.making.Unlock()
	earlier, err := a.client.List(ctx, client.Filter{Creator: a.client.Party(), GroupID: in.RequestID, Limit: 1})
	if err != nil {
		return pactView{}, err
	}
	if len(earlier.Pacts) == 0 {
		return a.view(a.client.Create(ctx, in.spec()))
	}
	view, err := a.view(a.client.Get(ctx, earlier.Pacts[0].ID))
	view.Notice = "Nothing was created: this requestId was used before, and this is the pact that it made then. For a new pact, give a new one."
	return view, err
}

func (a *agent) fund(ctx context.Context, in pactArgument) (pactView, error) {
	record, err := a.client.Get(ctx, in.ID)
	if err != nil {
		return pactView{}, err
	}
	if rail := record.Pact.Rail; rail != wire.Mock {
		return pactView{}, fmt.Errorf("nothing was paid: the rail %s is real money, which no tool spends. See what is due with pact_outcomes, "+
			"and ask the user to run `pact fund %s --payer mppx --account NAME --max-amount USD`", rail, in.ID)
	}
	return a.view(a.client.Fund(ctx, in.ID))
}

type evidence struct {
	Files []wire.Digest `json:"files,omitzero" jsonschema:"Hashes from pact_upload."`
	URLs  []string      `json:"urls,omitzero" jsonschema:"Pages for the judge."`
	Note  string        `json:"note,omitzero" jsonschema:"Public text."`
}

type proposeArguments struct {
	pactArgument
	Distribution []engine.Share `json:"distribution" jsonschema:"Each party's share of the deposits, in basis points (bp) that sum to 10000. To be paid in full, name yourself alone with 10000."`
	evidence
}

func (a *agent) propose(ctx context.Context, in proposeArguments) (pactView, error) {
	return a.view(a.client.Propose(ctx, in.ID, engine.ProposeCall{Distribution: in.Distribution, Evidence: client.Evidence(in.Files, in.URLs, in.Note)}))
}

type objectArguments struct {
	pactArgument
	Reason string `json:"reason" jsonschema:"How the work falls short of the terms. It is public."`
	evidence
}

func (a *agent) object(ctx context.Context, in objectArguments) (pactView, error) {
	return a.view(a.client.Object(ctx, in.ID, engine.ObjectCall{Reason: in.Reason, Evidence: client.Evidence(in.Files, in.URLs, in.Note)}))
}
