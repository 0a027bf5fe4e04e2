package simulation_test

import (
	"context"

	"pact/actors/evaluator/dossier"
	"pact/actors/evaluator/judge"
	"pact/engine"
	"pact/engine/money"
)

const judgeName = "simulated"

// plannedJudge gives the ruling of a pact's plan, or leaves the dispute to an operator who never comes.
type plannedJudge struct{ server *server }

func (plannedJudge) Model() string         { return judgeName }
func (plannedJudge) PromptVersion() string { return judgeName }

func (j plannedJudge) Rule(ctx context.Context, file *dossier.Dossier) (engine.Verdict, error) {
	t := j.server.world.trialOf(file.PactID)
	return fetch(ctx, j.server, t.next(judgeRule), func() (engine.Verdict, error) {
		if !t.intent.ruled {
			return engine.Verdict{}, judge.Referral("the plan has no ruling")
		}
		verdict := engine.Verdict{Objection: engine.Ruling(t.ruling.objection), Reasoning: "as planned"}
		if verdict.Objection != engine.Rejected {
			verdict.Distribution = engine.Award{Refund: t.ruling.shares == nil, Shares: t.sharesOf(t.ruling.shares)}
		}
		return verdict, nil
	})
}

func (p *plan) sharesOf(points []int64) (shares []engine.Share) {
	for i, bp := range points {
		shares = append(shares, engine.Share{Party: p.parties[i], BP: money.BasisPoints(bp)})
	}
	return shares
}
