package engine_test

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func TestNextSaysWhoCanDoWhatUntilWhen(t *testing.T) {
	p := create(t, withSlots(job(), 1, 10, 0))
	move := func(verb engine.Verb, keys ...wire.Key) engine.Move {
		return engine.Move{Action: verb, By: engine.Movers{Anyone: len(keys) == 0, Parties: idsOf(keys...)}, Before: p.now + window}
	}
	expect := func(moves ...engine.Move) {
		t.Helper()
		encoded, err := json.Marshal(p.Next())
		require.NoError(t, err)
		var decoded []engine.Move
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		require.Equal(t, moves, decoded)
	}
	p.must(p.fund(buyer))
	expect(move("fund", seller), move("fund"), move("withdraw", buyer), move("upload", buyer))
	p.must(cmp.Or(p.wait(1), p.fund(seller), p.fund(third)))
	expect(move("propose", seller), move("upload", buyer, seller, third), move("cancel", buyer, seller, third))
	p.must(cmp.Or(p.wait(1), p.propose(seller, share(seller, 10_000)), p.object(buyer)))
	expect(move("cosign", third), move("object", third), move("upload", buyer, seller, third))
	p.must(cmp.Or(p.wait(1), p.cosign(third)))
	expect(move("verdict", judge))
}

func (p *table) outcomes(key wire.Key) (lines []string) {
	outlook, err := p.Outlook(key.Party())
	p.must(err)
	for _, o := range outlook.Outcomes {
		lines = append(lines, fmt.Sprintf("%s %d..%d", cmp.Or(string(o.Objection), string(o.Reason)), o.Worst.Amount, o.Best.Amount))
	}
	return lines
}

func TestOutcomesNarrowAsThePactGoesOn(t *testing.T) {
	p := create(t, job())
	require.Equal(t, []string{
		"unfunded 1101..1101", "undelivered 1101..1101", "mutual 1101..1101", "cosigned 101..1101", "silence 101..1101",
		"rejected 0..1000", "upheld 101..1101", "split 51..1051", "no_verdict 1101..1101",
	}, p.outcomes(buyer))
	p.must(cmp.Or(p.fund(buyer), p.fund(seller), p.propose(seller, share(seller, 10_000)), p.object(buyer)))
	require.Equal(t, []string{"rejected 1201..1201", "upheld 0..1000", "split 101..1101", "no_verdict 201..201"}, p.outcomes(seller))
	p.must(p.rule(engine.Split, engine.Award{Refund: true}))
	require.Equal(t, []string{"split 1051..1051"}, p.outcomes(buyer))
	_, err := p.Outlook(stranger.Party())
	p.refused(refusal.Invalid, err)
}

func TestAPartyOnItsOwnFacesNoDispute(t *testing.T) {
	p := active(t, specOf(buyer.Party(), named(buyer, 10, 5)))
	require.Equal(t, []string{"undelivered 15..15", "mutual 15..15", "cosigned 15..15"}, p.outcomes(buyer))
}

func TestTheProposersUploadsAreItsOwnUntilItProposes(t *testing.T) {
	work, brief := wire.Sum([]byte("work")), wire.Sum([]byte("brief"))
	p := active(t, job())
	p.must(cmp.Or(p.upload(seller, "work"), p.upload(buyer, "brief")))
	p.must(cmp.Or(p.AdmitLink(seller.Party(), work), p.AdmitLink(seller.Party(), brief)))
	p.refused(refusal.Forbidden, p.AdmitLink(buyer.Party(), work))
	p.refused(refusal.Forbidden, p.AdmitLink(stranger.Party(), brief))
	p.refused(refusal.NotFound, p.AdmitLink(buyer.Party(), wire.Sum(nil)))

	undelivered, err := engine.Step(p.Pact, engine.Poke{}, p.PerformBy)
	p.must(err)
	p.refused(refusal.Forbidden, undelivered.Pact.AdmitLink(buyer.Party(), work))

	p.must(p.propose(seller, share(seller, 10_000)))
	p.must(cmp.Or(p.AdmitLink(buyer.Party(), work), p.AdmitLink(judge.Party(), work)))
}

func TestUploadsNeedAConfirmedPartyWithRoom(t *testing.T) {
	p := create(t, job())
	p.refused(refusal.Forbidden, p.upload(buyer, "early"))
	p.must(cmp.Or(p.fund(buyer), p.fund(seller)))
	for i := range engine.MaxBlobsPerParty {
		p.must(p.upload(buyer, strconv.Itoa(i)))
	}
	p.must(p.AdmitUpload(buyer.Party(), p.now, p.now)) // it may be a repeat
	p.now++
	p.refused(refusal.OverLimit, p.AdmitUpload(buyer.Party(), p.now, p.now))
	p.refused(refusal.OverLimit, p.upload(buyer, "one more"))
	p.refused(refusal.StaleCall, p.AdmitUpload(seller.Party(), start-wire.MaxClockSkew, p.now))
	p.must(p.upload(seller, "0"))
	require.Len(t, p.Blobs, engine.MaxBlobsPerParty+1)
}
