package society

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/stream"
	"pact/engine/wire"
)

func TestAJobIsJudgedByItsLines(t *testing.T) {
	p := &engine.Pact{
		Charter:  &engine.Charter{Proposer: "seller", Creator: "buyer", Input: "order"},
		Proposal: &engine.Proposal{Distribution: allTo("seller")},
	}
	rule := func(file string) engine.Verdict { return terms{Kind: job, Lines: 2}.verdict(p, []string{file}) }

	assert.Equal(t, engine.Rejected, rule(lineOf("order", 0)+lineOf("order", 1)).Objection)
	half := rule(lineOf("order", 0) + "junk\n")
	assert.Equal(t, engine.Split, half.Objection)
	assert.Equal(t, []engine.Share{{Party: "seller", BP: 5000}, {Party: "buyer", BP: 5000}}, half.Distribution.Shares)
	copied := rule(lineOf("another order", 0) + lineOf("another order", 1))
	assert.Equal(t, engine.Upheld, copied.Objection)
	assert.True(t, copied.Distribution.Refund)
}

func TestAGameIsJudgedBySignedMoves(t *testing.T) {
	const secret = "secret"
	host, guest := wire.NewKey(), wire.NewKey()
	p := &engine.Pact{Parties: []engine.Party{{Party: host.Party()}, {Party: guest.Party()}}}
	move := func(signer wire.Key, ahead hand) string {
		event, err := stream.Event{
			Privacy: stream.Public, Channel: p.ID.String(), Kind: "move", CreatedAt: stream.TimeOf(1), ExpiresAt: stream.TimeOf(2),
			Body: wire.MustCanonical(message{Hand: (handOf(secret) + ahead) % hands}),
		}.Sign(signer)
		require.NoError(t, err)
		return string(wire.MustCanonical(event))
	}
	fair := func(exhibits ...string) []engine.Share {
		return terms{Kind: game, Commitment: wire.Sum([]byte(secret))}.fair(p, exhibits)
	}

	assert.Nil(t, fair(move(guest, 0), secret), "a draw")
	assert.Equal(t, allTo(guest.Party()), fair(move(guest, 1), secret))
	assert.Equal(t, allTo(host.Party()), fair(move(guest, 2), secret))
	assert.Equal(t, allTo(guest.Party()), fair(move(guest, 2), "another secret"), "the host has not revealed")
	assert.Equal(t, allTo(guest.Party()), fair(move(host, 2), secret, move(guest, 1)), "the host made the first move up")
}

func TestTheSeedFixesBudgetsAndChoicesButNotKeys(t *testing.T) {
	first := func(seed uint64) *agent { return newAgent(&world{Plan: Plan{Seed: seed}}, 0, nil) }
	one, again, other := first(1), first(1), first(2)
	assert.Equal(t, one.books.budget, again.books.budget)
	assert.Equal(t, one.dice.Uint64(), again.dice.Uint64())
	assert.NotEqual(t, one.books.budget, other.books.budget)
	assert.NotEqual(t, one.Party(), again.Party())
}
