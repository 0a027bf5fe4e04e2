package engine_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
)

// disputed has these entries: 0 create, 1-4 two payments, 5 upload, 6 propose, 7 object, 8 verdict.
func disputed(t *testing.T) *table {
	spec := job()
	spec.Terms = jsontext.Value(`{"spec":"a<b & \u2028 é 😀","😀":[-0,1e3,9007199254740991],"～":null}`)
	p := active(t, spec)
	p.must(cmp.Or(p.upload(seller, "work"), p.propose(seller, share(seller, 10_000)), p.object(buyer), p.rule(engine.Rejected, engine.Award{})))
	return p
}

// rechain hashes and signs altered entries afresh, as a dishonest server could.
func rechain(t *testing.T, id wire.PactID, entries []jsontext.Value) (history engine.History) {
	for seq, raw := range entries {
		var members map[string]jsontext.Value
		require.NoError(t, json.Unmarshal(raw, &members))
		delete(members, "hash")
		members["seq"], members["prev"] = wire.MustCanonical(seq), wire.MustCanonical(history.Head)
		history.Head = wire.Sum(wire.MustCanonical(members))
		members["hash"] = wire.MustCanonical(history.Head)
		history.Entries = append(history.Entries, wire.MustCanonical(members))
	}
	history.Sig = judge.Sign(wire.HeadDigest(id.String(), history.Head))
	return history
}

func TestAnEntrysHashIsTheDigestOfItsOtherMembers(t *testing.T) {
	p := disputed(t)
	require.Equal(t, p.history(), rechain(t, p.ID, p.entries))
}

func TestAuditReadsAReformattedHistory(t *testing.T) {
	p := disputed(t)
	saved, err := json.Marshal(p.history(), jsontext.Multiline(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
	require.NoError(t, err)
	var history engine.History
	require.NoError(t, json.Unmarshal(saved, &history))
	audited, err := engine.Audit(history)
	require.NoError(t, err)
	require.Equal(t, p.Payouts, audited.Payouts)
}

func TestAuditCatchesTamperingEvenWhenTheChainIsRebuilt(t *testing.T) {
	p := disputed(t)
	edit := func(seq int, from, to string) []jsontext.Value {
		entries := slices.Clone(p.entries)
		require.Contains(t, string(entries[seq]), from)
		entries[seq] = bytes.Replace(entries[seq], []byte(from), []byte(to), 1)
		return entries
	}
	without := func(seq int) []jsontext.Value { return slices.Delete(slices.Clone(p.entries), seq, seq+1) }
	at := func(time wire.Millis) string { return fmt.Sprintf(`"at":%d`, time) }
	earlyDeadline := jsontext.Value(`{` + at(start) + `,"input":{"deadline":"objectBy","fact":"deadline"}}`)

	for name, c := range map[string]struct {
		entries []jsontext.Value
		want    string
	}{
		"another price":      {edit(0, `"1000"`, `"1001"`), "entry 0: sig does not match"},
		"another blob":       {edit(5, wire.Sum([]byte("work")).String(), wire.Sum(nil).String()), "entry 5: sig does not match"},
		"another recipient":  {edit(6, `"party":"`+string(seller.Party()), `"party":"`+string(buyer.Party())), "entry 6: sig does not match"},
		"another evaluator":  {edit(0, string(judge.Party()), string(seller.Party())), "entry 8: the rules refuse it"},
		"a late objection":   {edit(7, at(start), at(start+window)), "entry 7: it is not the entry"},
		"time runs backward": {edit(7, at(start), at(start-1)), "entry 7: its time"},
		"no payment":         {without(2), "the rules refuse it"},
		"no objection":       {without(7), "entry 7: the rules refuse it"},
		"a payment twice":    {slices.Insert(slices.Clone(p.entries), 2, p.entries[2]), "entry 3: it is not the entry"},
		"an early deadline":  {append(slices.Clone(p.entries[:7]), earlyDeadline), "entry 7: the fact"},
		"no creation":        {without(0), "entry 0"},
		"nothing":            {nil, "no entries"},
	} {
		_, err := engine.Audit(rechain(t, p.ID, c.entries))
		require.ErrorContains(t, err, c.want, name)
	}

	altered, cut, forged := p.history(), p.history(), p.history()
	altered.Entries = edit(5, `"size":4`, `"size":5`)
	cut.Entries = without(8)
	forged.Sig = seller.Sign(wire.HeadDigest(p.ID.String(), p.Head))
	for want, history := range map[string]engine.History{"hash chain": altered, "entries are missing": cut, "not signed": forged} {
		_, err := engine.Audit(history)
		require.ErrorContains(t, err, want)
	}
}
