package scenarios

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/dossier"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

func upheldFor(winner wire.PartyID, explanation string) finding {
	return finding{Objection: engine.Upheld, Distribution: []engine.Share{{Party: winner, BP: money.Whole}}, Explanation: explanation}
}

func TestGameDossierExposesAForgedLog(t *testing.T) {
	g := playGame(newStage(t, judgedBy(t, func(file dossier.Dossier) finding {
		for _, log := range file.Blobs {
			if hands := signedHands(t, file.PactID, log.Content.Text); hands["rock"] != "" && hands["paper"] != "" {
				return upheldFor(hands["paper"], "Paper beats rock in the only log whose moves are all signed.")
			}
		}
		return finding{Objection: engine.Rejected, Explanation: "No log contradicts the proposal."}
	})), engine.WindowsSpec{})
	forged := strings.Replace(g.log, " paper ", " scissors ", 1)
	g.propose(g.loser, allTo(g.loser), g.upload(g.loser, forged))
	g.object(g.winner, "The signed log says otherwise.", g.upload(g.winner, g.log))

	logs := map[wire.PartyID]string{}
	for _, blob := range g.dossier(g.winner).Blobs {
		logs[blob.By] = blob.Content.Text
	}
	require.Equal(t, map[wire.PartyID]string{g.loser.Party(): forged, g.winner.Party(): g.log}, logs)
	g.ends(engine.Settled, engine.ReasonVerdict, paid{g.winner.Party(): 2*wager + gameBond, g.treasury: gameBond})
}

func TestLotteryDossierExposesAFalseDraw(t *testing.T) {
	const source, operatorsCopy = "http://chain.example/block/1000", "http://operator.example/block/1000"
	redraw := func(file dossier.Dossier) finding {
		hash, err := strconv.ParseInt(file.Pages[0].Content.Text, 0, 0)
		assert.NoError(t, err)
		entrants := file.Parties[1:]
		return upheldFor(entrants[int(hash)%len(entrants)].Party, "The agreed source draws this entrant.")
	}
	s := newStage(t, judgedBy(t, redraw), withWeb(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%#x", map[string]int{"chain.example": blockHash, "operator.example": blockHash + 1}[r.Host])
	}))
	operator, entrants := s.agent(), s.agents(3)
	spec := specOf(drawRule, operator.Party(), place(operator, 0, operatorBond))
	spec.Terms = wire.MustCanonical(engine.Terms{Spec: drawRule, URLs: []string{source}})
	spec.OpenSlots = &engine.SlotsSpec{Count: len(entrants), Deposit: engine.StakeOf(ticket), Bond: engine.StakeOf(0)}
	d := s.create(operator, spec)
	d.fund(operator)
	d.fund(entrants...)
	winner, accomplice, bystander := entrants[blockHash%3], entrants[(blockHash+1)%3], entrants[(blockHash+2)%3]
	d.propose(operator, allTo(accomplice), engine.Evidence{URL: operatorsCopy})
	d.cosign(accomplice, bystander)
	d.object(winner, "The draw gives another winner.")

	file := d.dossier(bystander)
	require.Contains(t, string(file.Terms), drawRule)
	require.Equal(t, allTo(accomplice), file.Proposal.Distribution)
	for i, entrant := range entrants {
		require.Equal(t, entrant.Party(), file.Parties[1+i].Party)
	}
	hashes := map[wire.PartyID]string{}
	for _, page := range file.Pages {
		hashes[page.By] = page.Content.Text
	}
	const byTheTerms = ""
	require.Equal(t, map[wire.PartyID]string{byTheTerms: "0x9f3a61", operator.Party(): "0x9f3a62"}, hashes)
	d.ends(engine.Settled, engine.ReasonVerdict, paid{winner.Party(): 3 * ticket, d.treasury: operatorBond})
}
