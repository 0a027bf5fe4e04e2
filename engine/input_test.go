package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

var roles = strings.NewReplacer("BUYER", string(buyer.Party()), "SELLER", string(seller.Party()), "STRANGER", string(stranger.Party()))

func assertField(t *testing.T, field string, err error, input string) {
	t.Helper()
	var refused *refusal.Error
	if assert.ErrorAs(t, err, &refused, "%.200s", input) {
		assert.Equal(t, field, refused.Detail.Field, "%.200s: %v", input, err)
		assert.True(t, strings.HasPrefix(refused.Message, field+" "), refused.Message)
	}
}

func TestABadSpecIsRefusedByField(t *testing.T) {
	const spec = `{"rail":"mock","proposer":"SELLER","terms":{"spec":"a report"},"parties":[
		{"party":"BUYER","deposit":{"amount":"20000","asset":"USDC"},"bond":{"amount":"0","asset":"USDC"}},
		{"party":"SELLER","deposit":{"amount":"0","asset":"USDC"},"bond":{"amount":"7","asset":"USDC"}}]}`
	const none = `{"amount":"0","asset":"USDC"}`
	try := func(text string) error {
		envelope, err := wire.SignCall(buyer, wire.ActionCreate, jsontext.Value(roles.Replace(text)), "", 0, start)
		if err != nil {
			return err
		}
		input, err := engine.ParseCreate(envelope, policyOf(engine.FailToRefund))
		if err == nil {
			_, err = engine.Step(nil, input, start)
		}
		return err
	}
	require.NoError(t, try(spec))

	for _, c := range []struct{ field, from, to string }{
		{"rail", `"rail":"mock",`, ``},
		{"parties[1].bond.amount", `"7"`, `"1.5"`},
		{"parties[1].bond.amount", `"7"`, `"-7"`},
		{"parties[1].bond.amount", `"7"`, `7`},
		{"parties[1].bond.amount", `"amount":"7",`, ``},
		{"parties[1].bond.amount", `"7"`, `"1000000000000000"`},
		{"parties[1].bond.amount", `"mock"`, `"x402"`},
		{"parties[0].deposit.amount", `"20000"`, `"1000000000000001"`},
		{"parties[0].deposit.asset", `"USDC"`, `"EUR"`},
		{"parties[0].bond", `,"bond":` + none, ``},
		{"parties[0].bnod", `"bond"`, `"bnod"`},
		{"parties[0].party", `BUYER`, `ed25519:11111111111111111111111111111111`},
		{"parties[1].party", `BUYER`, `SELLER`},
		{"proposer", `SELLER`, `STRANGER`},
		{"proposer", `"party":"SELLER"`, `"required":false,"party":"SELLER"`},
		{"terms", `{"spec":"a report"}`, `"a report"`},
		{"terms", `a report`, strings.Repeat("a", engine.MaxTermsBytes)},
		{"terms.spec", `a report`, ` `},
		{"terms.spec", `"a report"`, `1`},
	} {
		assertField(t, c.field, try(strings.Replace(spec, c.from, c.to, 1)), c.to)
	}
	for _, c := range []struct{ field, member string }{
		{"minParties", `"minParties":3`},
		{"minParties", `"minParties":0`},
		{"windows.fund", `"windows":{"fund":99}`},
		{"windows.perform", `"windows":{"perform":100.5}`},
		{"windows.object", `"windows":{"object":31622400001}`},
		{"openSlots.count", `"openSlots":{"count":0,"deposit":` + none + `,"bond":` + none + `}`},
		{"openSlots.count", `"openSlots":{"count":299,"deposit":` + none + `,"bond":` + none + `}`},
		{"openSlots.bond", `"openSlots":{"count":1,"deposit":` + none + `}`},
		{"groupId", `"groupId":"` + strings.Repeat("g", engine.MaxGroupIDBytes+1) + `"`},
		{"evaluator", `"evaluator":{}`},
		{"arbitrationFeeRecipient", `"arbitrationFeeRecipient":"BUYER"`},
	} {
		assertField(t, c.field, try("{"+c.member+","+spec[1:]), c.member)
	}
	assertField(t, "rail", try(strings.NewReplacer(`"mock"`, `"mpp"`, `"7"`, `"0"`).Replace(spec)), "a rail that is off")
}

func TestABadCallIsRefusedByField(t *testing.T) {
	const all = `"distribution":[{"party":"SELLER","bp":10000}]`
	working, answering, judging := active(t, job()), proposed(t, job()), proposed(t, job())
	judging.must(judging.object(buyer))
	check := func(p *table, key wire.Key, action wire.Action, cases [][2]string) {
		for _, c := range cases {
			assertField(t, c[0], p.send(key, action, jsontext.Value(roles.Replace(c[1]))), c[1])
		}
	}
	check(working, seller, wire.ActionPropose, [][2]string{
		{"distribution", `{}`},
		{"distribution", `{"distribution":[{"party":"SELLER","bp":9999}]}`},
		{"distribution[0].bp", `{"distribution":[{"party":"SELLER","bp":-1},{"party":"BUYER","bp":10001}]}`},
		{"distribution[0].bp", `{"distribution":[{"party":"SELLER","bp":"10000"}]}`},
		{"distribution[1].party", `{"distribution":[{"party":"SELLER","bp":5000},{"party":"SELLER","bp":5000}]}`},
		{"distribution[0].party", `{"distribution":[{"party":"STRANGER","bp":10000}]}`},
		{"evidence[0]", `{"evidence":[{}],` + all + `}`},
		{"evidence[0]", `{"evidence":[{"url":"u","note":"n"}],` + all + `}`},
		{"evidence[0].blob", `{"evidence":[{"blob":"ab"}],` + all + `}`},
		{"evidence[0].blob", fmt.Sprintf(`{"evidence":[{"blob":"%s"}],%s}`, wire.Sum(nil), all)},
		{"evidence[0].note", `{"evidence":[{"note":"` + strings.Repeat("n", engine.MaxTextBytes+1) + `"}],` + all + `}`},
		{"evidence", `{"evidence":[` + strings.Repeat(`{"note":"n"},`, engine.MaxEvidenceItems) + `{"note":"n"}],` + all + `}`},
	})
	check(working, buyer, wire.ActionCancel, [][2]string{{"expiresAt", `{"sigs":[]}`}, {"sigs[0].sig", `{"expiresAt":1,"sigs":[{"sig":"00"}]}`}})
	check(working, buyer, wire.ActionFund, [][2]string{{"address", `{"address":"0x1"}`}})
	check(answering, buyer, wire.ActionCosign, [][2]string{{"note", `{"note":"n"}`}})
	check(answering, buyer, wire.ActionObject, [][2]string{{"reason", `{}`}})
	check(judging, judge, wire.ActionVerdict, [][2]string{
		{"objection", `{"objection":"maybe","reasoning":"r"}`},
		{"reasoning", `{"objection":"rejected"}`},
		{"distribution", `{"objection":"rejected","reasoning":"r",` + all + `}`},
		{"distribution", `{"objection":"upheld","reasoning":"r"}`},
		{"distribution", `{"objection":"upheld","reasoning":"r","distribution":"back"}`},
		{"distribution", `{"objection":"upheld","reasoning":"r","distribution":5}`},
		{"distribution[0].pb", `{"objection":"split","reasoning":"r","distribution":[{"party":"SELLER","pb":1}]}`},
		{"distribution[0].party", `{"objection":"split","reasoning":"r","distribution":[{"party":"STRANGER","bp":10000}]}`},
	})
}
