package engine_test

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/wire"
)

// taken reports whether there was no error, and demands that any is a refusal and no fault of the server.
func taken(t *testing.T, err error) bool {
	t.Helper()
	if err != nil {
		require.ErrorAs(t, err, new(*refusal.Error))
		require.NotEqual(t, refusal.Internal, refusal.CodeOf(err), err)
	}
	return err == nil
}

// endsAndReplays lets a new pact run out of time, and audits it.
func endsAndReplays(t *testing.T, input engine.Input) {
	if _, err := engine.Step(nil, input, start); !taken(t, err) {
		return
	}
	p := &table{t: t, now: start}
	p.must(p.step(input))
	p.must(p.wait(3 * engine.MaxWindow))
	require.True(t, p.State.Ended())
	audited, err := engine.Audit(p.history())
	require.NoError(t, err)
	require.Equal(t, dump(t, p.Pact), dump(t, audited))
}

func FuzzSpec(f *testing.F) {
	rich := withSlots(job(optional(named(third, 5, 0))), 2, 10, 1)
	rich.Terms = jsontext.Value(`{"spec":"x","files":{"a/b":"c"},"urls":["https://example.com"],"checks":["pytest",{"cmd":"ls"}]}`)
	f.Add([]byte(wire.MustCanonical(job())))
	f.Add([]byte(wire.MustCanonical(rich)))
	policy := policyOf(engine.FailToRefund)
	policy.Images = func() map[engine.Image]engine.ImageID {
		return map[engine.Image]engine.ImageID{engine.NodeImage: "n", engine.PythonImage: "p"}
	}
	f.Fuzz(func(t *testing.T, spec []byte) {
		envelope, err := wire.SignCall(buyer, wire.ActionCreate, jsontext.Value(spec), "", 0, start)
		if err != nil {
			return
		}
		if input, err := engine.ParseCreate(envelope, policy); taken(t, err) {
			endsAndReplays(t, input)
		}
	})
}

// The table holds each call that is taken against the invariants of Step, and against an audit.
func FuzzCall(f *testing.F) {
	calls := []struct {
		action wire.Action
		by     wire.Key
		seed   string
		stage  func(*testing.T) *table
	}{
		{wire.ActionFund, buyer, `{}`, func(t *testing.T) *table { return create(t, job()) }},
		{wire.ActionPropose, seller, `{"evidence":[{"note":"n"},{"url":"u"}],"distribution":[{"party":"SELLER","bp":9000},{"party":"BUYER","bp":1000}]}`,
			func(t *testing.T) *table { return active(t, job()) }},
		{wire.ActionCancel, buyer, `{"expiresAt":1784000060000,"sigs":[{"signer":"SELLER"}]}`, func(t *testing.T) *table { return active(t, job()) }},
		{wire.ActionObject, buyer, `{"reason":"r","evidence":[{"note":"n"}]}`, func(t *testing.T) *table { return proposed(t, job()) }},
		{wire.ActionVerdict, judge, `{"objection":"split","reasoning":"r","distribution":[{"party":"BUYER","bp":10000}]}`, func(t *testing.T) *table {
			p := proposed(t, job())
			p.must(p.object(buyer))
			return p
		}},
	}
	for i, call := range calls {
		f.Add(uint8(i), []byte(roles.Replace(call.seed)))
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		if raw := jsontext.Value(content); raw.Kind() == '{' && raw.IsValid() {
			call := calls[int(which)%len(calls)]
			taken(t, call.stage(t).send(call.by, call.action, raw))
		}
	})
}

// An offer that may be published can be accepted, whatever its template.
func FuzzOffer(f *testing.F) {
	for _, template := range []string{
		`{"rail":"mock","price":"10","buyerBond":{"amount":"1","asset":"USDC"},"sellerBond":"0","terms":{"spec":"x"}}`, `{"parties":[]}`, `null`,
	} {
		body, err := offers.Sign(seller, offers.Offer{Tags: []string{"É"}, Text: "a report", ExpiresAt: start + window, Template: jsontext.Value(template)})
		require.NoError(f, err)
		f.Add([]byte(body))
	}
	anySignature := func(wire.PartyID, wire.Digest, wire.Signature) bool { return true }
	policy := policyOf(engine.FailToRefund)
	f.Fuzz(func(t *testing.T, body []byte) {
		offer, _, err := offers.Open(body, anySignature)
		if !taken(t, err) {
			return
		}
		again, _, err := offers.Open(offer.JSON, anySignature)
		require.NoError(t, err)
		require.Equal(t, offer, again)
		if !taken(t, policy.CheckOffer(&offer.Offer, start)) || !offer.ForSale() {
			return
		}
		body, err = offers.Sign(seller, offer.Offer)
		require.NoError(t, err)
		offer, _, err = offers.Open(body, wire.Verify)
		require.NoError(t, err)
		envelope, err := wire.SignCall(buyer, offers.ActionAccept, engine.AcceptCall{AcceptanceID: "a"}, offer.ID.String(), 0, start)
		require.NoError(t, err)
		input, err := engine.ParseAccept(envelope, offer, policy)
		require.NoError(t, err)
		endsAndReplays(t, input)
	})
}

// An offer is found by its own text and tags.
func FuzzOfferSearch(f *testing.F) {
	f.Add("Straße ｆｕｌｌ-width, 報告", " Code  Review ")
	f.Fuzz(func(t *testing.T, text, tag string) {
		offer := offers.Offer{By: seller.Party(), Text: text, Tags: []string{tag}, ExpiresAt: start + window}
		wanted, err := offers.ParseSearch(tag, text, string(offer.By))
		if taken(t, err) && taken(t, offer.Check(start)) {
			require.Subset(t, offer.Keywords(), wanted)
		}
	})
}

// The input is an edit to one entry of a history. Audit takes no other entry in its place; and if a dishonest
// server hashes the chain anew, whatever Audit then takes still pays the same amounts to the same parties.
func FuzzHistory(f *testing.F) {
	for seq := range 9 {
		f.Add(uint8(seq), uint16(0), uint8(0), []byte{})
		f.Add(uint8(seq), uint16(18), uint8(1), []byte("1"))
	}
	f.Fuzz(func(t *testing.T, seq uint8, at uint16, cut uint8, put []byte) {
		p := disputed(t)
		history := p.history()
		history.Entries = slices.Clone(history.Entries)
		entry := &history.Entries[int(seq)%len(history.Entries)]
		honest, from := *entry, int(at)%len(*entry)
		*entry = slices.Concat(honest[:from], put, honest[min(from+int(cut), len(honest)):])

		canonical, notJSON := wire.Canonical(*entry)
		if _, err := engine.Audit(history); err == nil {
			require.Equal(t, honest, canonical)
		} else {
			require.NotEqual(t, honest, *entry)
		}
		if notJSON != nil || canonical.Kind() != '{' {
			return
		}
		if forged, err := engine.Audit(rechain(t, p.ID, history.Entries)); err == nil {
			for _, party := range p.order() { // the treasury is the server's own to name
				require.Equal(t, sum(p.Payouts)[party], sum(forged.Payouts)[party])
			}
		}
	})
}
