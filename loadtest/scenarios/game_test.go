package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

const (
	wager    money.Amount = 2_000_000
	gameBond money.Amount = 200_000
)

// game is a funded pact between two players, and the log of their signed moves.
type game struct {
	*deal
	winner, loser *client.Client
	log           string
}

func playGame(s *stage, windows engine.WindowsSpec) game {
	winnerKey, loserKey := wire.NewKey(), wire.NewKey()
	winner, loser := client.New(s.url, winnerKey), client.New(s.url, loserKey)
	spec := specOf("One round of rock, paper, scissors. The winner takes the pot.", engine.AnyProposer,
		place(loser, wager, gameBond), place(winner, wager, gameBond))
	spec.Windows = windows
	d := s.create(loser, spec)
	d.fund(loser, winner)
	move := func(key wire.Key, hand string) string {
		return fmt.Sprintln(key.Party(), hand, key.Sign(wire.Sum([]byte(d.ID.String()+hand))))
	}
	return game{d, winner, loser, move(loserKey, "rock") + move(winnerKey, "paper")}
}

// signedHands reads a log as the evaluator would: a move counts only under its player's signature.
func signedHands(t *testing.T, game wire.PactID, log string) map[string]wire.PartyID {
	hands := map[string]wire.PartyID{}
	for line := range strings.Lines(log) {
		words := strings.Fields(line)
		var sig wire.Signature
		assert.NoError(t, sig.UnmarshalText([]byte(words[2])))
		if player := wire.PartyID(words[0]); wire.Verify(player, wire.Sum([]byte(game.String()+words[1])), sig) {
			hands[words[1]] = player
		}
	}
	return hands
}

func (g game) winnerPaid() paid {
	return paid{g.winner.Party(): 2*wager + gameBond, g.loser.Party(): gameBond}
}

func TestGameLoserConcedes(t *testing.T) {
	g := playGame(newStage(t), engine.WindowsSpec{})
	g.propose(g.winner, allTo(g.winner), g.upload(g.winner, g.log))
	g.cosign(g.loser)
	g.ends(engine.Settled, engine.ReasonCosigned, g.winnerPaid())
}

func TestGameLoserCannotForceARefundByDoingNothing(t *testing.T) {
	g := playGame(newStage(t), engine.WindowsSpec{Object: new(instant)})
	g.propose(g.winner, allTo(g.winner), g.upload(g.winner, g.log))
	g.ends(engine.Settled, engine.ReasonSilence, g.winnerPaid())
}

func TestGameFalseFirstProposalIsCorrected(t *testing.T) {
	g := playGame(newStage(t), engine.WindowsSpec{})
	g.propose(g.loser, allTo(g.loser), g.upload(g.loser, strings.Replace(g.log, " paper ", " scissors ", 1)))
	g.object(g.winner, "The signed log says otherwise.", g.upload(g.winner, g.log))

	require.NotContains(t, signedHands(t, g.ID, g.download(g.judge, g.Proposal.Evidence[0])), "scissors")
	hands := signedHands(t, g.ID, g.download(g.judge, g.Objections[0].Evidence[0]))
	g.rule(engine.Upheld, engine.Award{Shares: []engine.Share{{Party: hands["paper"], BP: money.Whole}}})
	g.ends(engine.Settled, engine.ReasonVerdict, paid{g.winner.Party(): 2*wager + gameBond, g.treasury: gameBond})
}
