package evaluator_test

import (
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/go-json-experiment/json"

	"pact/actors/evaluator"
	"pact/actors/evaluator/dossier"
	"pact/actors/evaluator/judge"
	"pact/actors/supervise"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/persistence"
)

func TestAVerdictCarriesTheChecksAndTheDossierThatTheJudgeSaw(t *testing.T) {
	run(t, func(c *court) {
		var seen *dossier.Dossier
		c.model.rule = func(file *dossier.Dossier) (engine.Verdict, error) {
			seen = file
			return engine.Verdict{Objection: engine.Rejected, Reasoning: "good enough"}, nil
		}
		began := time.Now()
		verdict := c.verdict(c.dispute(wire.Mock, "true", "false"))
		c.Zero(time.Since(began), "the job waits for no sweep")
		c.Equal([]engine.CheckResult{{Cmd: "true", Output: "ran"}, {Cmd: "false", ExitCode: 1, Output: "ran"}}, verdict.Checks)

		body, _, err := c.Blobs.Open(verdict.Dossier)
		c.NoError(err)
		defer body.Close()
		stored, err := io.ReadAll(body)
		c.NoError(err)
		c.Equal(verdict.Dossier, wire.Sum(stored))
		var file dossier.Dossier
		c.NoError(json.Unmarshal(stored, &file))
		c.Equal(seen, &file)
		c.Equal(verdict.Checks, file.Checks)
		c.Len(file.Pages, 1)
		c.Empty(c.listed())
	})
}

func TestMockDisputesCannotHoldUpLiveOnes(t *testing.T) {
	run(t, func(c *court) {
		var mock []wire.PactID
		for range evaluator.MockPlaces + evaluator.LivePlaces {
			mock = append(mock, c.dispute(wire.Mock, "hang"))
		}
		c.EqualValues(evaluator.MockPlaces, c.runner.waiting.Load())
		c.waiting(mock[0], evaluator.Running, "")
		c.Equal(1, c.waiting(mock[evaluator.MockPlaces], evaluator.Queued, "").ChecksToRun)
		c.verdict(c.dispute(live, "true"))
	})
}

func TestCheapDisputesCannotHoldUpALargeOneNorLargeOnesTheOldest(t *testing.T) {
	run(t, func(c *court) {
		var cheap []wire.PactID
		for range 3 * evaluator.LivePlaces {
			cheap = append(cheap, c.dispute(live, "hang"))
		}
		large := c.disputeOver(3*engine.MinLiveStake, live, "hang")
		next := c.disputeOver(2*engine.MinLiveStake, live, "hang")
		for _, id := range cheap[:2] {
			c.operatorRules(id)
			synctest.Wait()
		}
		c.waiting(large, evaluator.Running, "")
		c.waiting(cheap[evaluator.LivePlaces], evaluator.Running, "")
		c.waiting(next, evaluator.Queued, "")
	})
}

func TestMockDossiersAreBounded(t *testing.T) {
	run(t, func(c *court) {
		c.MockBlobBudget = 1 - evaluator.DossierReserve
		body, size, err := c.Blobs.Open(c.verdict(c.dispute(wire.Mock, "true")).Dossier)
		c.NoError(err)
		c.NoError(body.Close())
		c.waiting(c.dispute(wire.Mock, "true"), evaluator.Referred, "PACT_MOCK_BLOB_BUDGET")
		c.verdict(c.dispute(live, "true"))
		c.restart(c.model, c.runner)
		c.Equal(size, c.Store.Tally().MockBlobBytes)
	})
}

func TestARestartInMidJob(t *testing.T) {
	run(t, func(c *court) {
		c.runner.hangs.Store(true)
		id := c.dispute(wire.Mock, "true")
		c.stop()
		c.runner.hangs.Store(false)

		c.model.hangs.Store(true)
		c.restart(c.model, c.runner)
		frozen := c.waiting(id, evaluator.Running, "").Dossier
		c.stop()
		c.model.hangs.Store(false)

		pass(time.Second)
		c.restart(c.model, c.runner)
		c.Equal(frozen, c.verdict(id).Dossier)
		c.Len(c.verdict(id).Checks, 1)
		c.EqualValues(2, c.runner.calls.Load(), "once cut off, once to its end, and not again")
		c.EqualValues(1, c.lookups.Load())
	})
}

func TestAnOutageThenRecovery(t *testing.T) {
	run(t, func(c *court) {
		c.runner.down.Store(true)
		c.model.down.Store(true)
		id := c.dispute(wire.Mock, "true")
		pass(10 * time.Second)
		c.waiting(id, evaluator.Retrying, "run check 1: the service is down")
		c.EqualValues(7, c.runner.calls.Load(), "the waits double")
		c.Zero(c.model.calls.Load())

		c.runner.down.Store(false)
		pass(time.Minute)
		frozen := c.waiting(id, evaluator.Retrying, "ask the judge: the service is down").Dossier
		c.model.down.Store(false)
		pass(time.Minute)
		c.Equal(frozen, c.verdict(id).Dossier)
		c.EqualValues(8, c.runner.calls.Load())
		c.Positive(c.metrics.GetOrCreateCounter("pact_evaluator_failures_total").Get())
	})
}

func TestAnOutageUntilVerdictBy(t *testing.T) {
	run(t, func(c *court) {
		c.model.down.Store(true)
		id := c.dispute(wire.Mock, "true")
		pass(timeToRule + time.Second)
		c.Equal(engine.ReasonNoVerdict, c.read(id).Settlement.Reason)
		asked := c.model.calls.Load()
		pass(2 * time.Minute)
		c.Equal(asked, c.model.calls.Load())
		c.Empty(c.listed())
	})
}

func TestALiveDisputeIsJudgedAfterTheServerWasDownAtVerdictBy(t *testing.T) {
	run(t, func(c *court) {
		c.runner.down.Store(true)
		id := c.dispute(live, "true")
		c.stop()
		time.Sleep(2 * timeToRule)
		c.restart(c.model, c.runner)
		c.Equal(now()+wire.Millis(timeToRule.Milliseconds()), c.waiting(id, evaluator.Retrying, "down").VerdictBy)
		c.Len(c.listed(), 1)

		c.runner.down.Store(false)
		pass(time.Minute)
		c.Len(c.verdict(id).Checks, 1)
		c.Empty(c.listed())
	})
}

func TestChecksAreNotSkippedWhenTheSandboxIsGone(t *testing.T) {
	run(t, func(c *court) {
		c.restart(c.model, nil)
		id := c.dispute(wire.Mock, "true")
		c.waiting(id, evaluator.Retrying, "no sandbox")
		c.Zero(c.model.calls.Load())
		c.verdict(c.dispute(wire.Mock))
	})
}

func TestAJobStopsWhenItsPactEnds(t *testing.T) {
	run(t, func(c *court) {
		id := c.dispute(wire.Mock, "hang")
		c.operatorRules(id)
		pass(time.Second)
		c.Zero(c.runner.waiting.Load())
		c.EqualValues(1, c.runner.calls.Load())
		c.Zero(c.kept(id))
		c.Zero(c.metrics.GetOrCreateCounter("pact_evaluator_failures_total").Get())
	})
}

func TestTheOperatorsVerdictRacesTheJob(t *testing.T) {
	for name, late := range map[string]error{"a ruling": nil, "a referral": judge.Referral("unsure")} {
		t.Run(name, func(t *testing.T) {
			run(t, func(c *court) {
				answer := make(chan struct{})
				c.model.rule = func(*dossier.Dossier) (engine.Verdict, error) {
					<-answer
					return engine.Verdict{Objection: engine.Rejected, Reasoning: "too late"}, late
				}
				id := c.dispute(wire.Mock, "true")
				c.operatorRules(id)
				close(answer)
				pass(time.Second)
				c.Equal("by hand", c.verdict(id).Reasoning)
				c.EqualValues(1, c.model.calls.Load())
				c.Zero(c.Store.Referrals())
			})
		})
	}
}

func TestAReferralIsKeptAndNotAskedAgain(t *testing.T) {
	run(t, func(c *court) {
		c.model.rule = func(*dossier.Dossier) (engine.Verdict, error) {
			return engine.Verdict{}, judge.Referral("refused twice")
		}
		id := c.dispute(wire.Mock, "false")
		c.restart(c.model, c.runner)
		pass(time.Minute)
		referred := c.waiting(id, evaluator.Referred, "refused twice")
		c.Equal([]evaluator.Dispute{*referred}, c.listed())
		c.Equal(1, referred.Checks[0].ExitCode)
		c.EqualValues(1, c.model.calls.Load())
		c.EqualValues(1, c.Store.Referrals())

		size := c.kept(id).Size
		pass(timeToRule)
		c.Zero(c.Store.Referrals())
		c.Equal(persistence.Case{Dossier: referred.Dossier, Size: size}, c.kept(id))
	})
}

func TestARulingThatTheEngineRefusesIsReferred(t *testing.T) {
	run(t, func(c *court) {
		c.model.rule = func(*dossier.Dossier) (engine.Verdict, error) {
			stranger := engine.Award{Shares: []engine.Share{{Party: wire.NewKey().Party(), BP: money.Whole}}}
			return engine.Verdict{Objection: engine.Split, Distribution: stranger, Reasoning: "pay a stranger"}, nil
		}
		c.waiting(c.dispute(wire.Mock), evaluator.Referred, "not a valid verdict")
	})
}

func TestNoSubstituteJudges(t *testing.T) {
	for _, substitute := range []*fakeJudge{{model: "other", prompt: "prompt"}, {model: "model", prompt: "other"}} {
		t.Run(substitute.model, func(t *testing.T) {
			run(t, func(c *court) {
				c.runner.down.Store(true)
				id := c.dispute(wire.Mock, "true")
				c.runner.down.Store(false)
				c.restart(substitute, c.runner)
				c.Len(c.waiting(id, evaluator.Referred, "pinned the model model with the prompt prompt").Checks, 1)
				c.Zero(substitute.calls.Load())
			})
		})
	}
}

func TestTheStub(t *testing.T) {
	run(t, func(c *court) {
		c.restart(judge.Stub{}, c.runner)
		c.Equal(engine.Rejected, c.verdict(c.dispute(wire.Mock, "true")).Objection)
		c.True(c.verdict(c.dispute(wire.Mock, "true", "false")).Distribution.Refund)
		c.Len(c.waiting(c.dispute(live, "true"), evaluator.Referred, "live money").Checks, 1)

		for range evaluator.MockPlaces {
			c.dispute(wire.Mock, "hang")
		}
		c.lookups.Store(0)
		id := c.dispute(wire.Mock)
		c.Zero(c.waiting(id, evaluator.Referred, "no checks").Dossier)
		c.Zero(c.lookups.Load())
		c.operatorRules(id)
		c.Zero(c.kept(id))
		c.EqualValues(1, c.Store.Referrals())
	})
}

func TestNoOutputSpoilsTheVerdict(t *testing.T) {
	run(t, func(c *court) {
		c.model.rule = func(*dossier.Dossier) (engine.Verdict, error) {
			return engine.Verdict{Objection: engine.Rejected, Reasoning: "a\xff" + strings.Repeat("\x01", 1<<20)}, nil
		}
		commands := slices.Repeat([]string{strings.Repeat("x", engine.MaxTermsBytes/engine.MaxChecks-20)}, engine.MaxChecks)
		for _, flood := range []string{"\x00", "\xffa", "\"", "\u2028", "😀"} {
			c.runner.output = strings.Repeat(flood, 1<<16) + "the end"
			verdict := c.verdict(c.dispute(wire.Mock, commands...))
			c.Regexp(`(?s)^\[cut\].+the end$`, verdict.Checks[engine.MaxChecks-1].Output)
			const roomForShares = engine.MaxParties * 80
			c.Less(len(wire.MustCanonical(verdict))+roomForShares, wire.MaxBodyBytes)
		}
	})
}

func TestImagesFollowTheSandbox(t *testing.T) {
	run(t, func(c *court) {
		system, err := supervise.NewSystem(slog.New(slog.DiscardHandler), metrics.NewSet())
		c.NoError(err)
		var images, hanging evaluator.Images
		stop := images.Watch(system, c.runner)
		c.Len(images.Now(), 1)
		c.runner.down.Store(true)
		pass(6 * time.Second)
		c.Empty(images.Now())
		c.runner.down.Store(false)
		pass(6 * time.Second)
		c.Len(images.Now(), 1)
		stop()

		c.runner.hangs.Store(true)
		began := time.Now()
		hanging.Watch(system, c.runner)()
		synctest.Wait()
		c.Equal(time.Second, time.Since(began))
		c.Empty(hanging.Now())
	})
}

func TestADisputeOnAHeldRailWaitsAndIsNoFailure(t *testing.T) {
	run(t, func(c *court) {
		c.runner.hangs.Store(true)
		id := c.dispute(live, "true")
		c.NoError(c.Store.StartHold(live, 1))
		c.stop()
		c.runner.hangs.Store(false)
		c.restart(c.model, c.runner)
		pass(10 * time.Second)
		c.Zero(c.metrics.GetOrCreateCounter("pact_evaluator_failures_total").Get())
		c.waiting(id, evaluator.Queued, "this rail is held")

		c.NoError(c.Store.SetHold(live, nil))
		pass(time.Minute)
		c.verdict(id)
	})
}

func TestReferralsOverLiveMoneyAreCountedApart(t *testing.T) {
	run(t, func(c *court) {
		c.restart(judge.Stub{}, c.runner)
		c.dispute(wire.Mock)
		c.Zero(c.Store.LiveReferrals())
		id := c.dispute(live)
		c.restart(judge.Stub{}, c.runner)
		c.EqualValues(1, c.Store.LiveReferrals())
		c.operatorRules(id)
		c.Zero(c.Store.LiveReferrals())
	})
}
