package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestArbitrumChecksAnEscrowsStatusRoleAndTime(t *testing.T) {
	const day = 24 * 3600
	a := startArbitrumTools(t)
	for _, c := range []struct {
		tool, arguments, role string // no role means anyone
		status, good, bad     int    // the seconds after frozenNow on each side of the boundary
		untimely              string
	}{
		{"submit_work", `{"pactId":0,"workHash":"` + someWork + `"}`, "$B", 0, 3*day - 1, 3 * day, "time to submit work ends"},
		{"reclaim_escrow", `{"pactId":0}`, "$A", 0, 3*day + 1, 3 * day, "time to submit work runs until"},
		{"approve_escrow", `{"pactId":0}`, "$A", 1, 0, 1000 * day, ""},
		{"dispute_escrow", `{"pactId":0}`, "$A", 1, day - 1, day, "dispute window ends"},
		{"release_escrow", `{"pactId":0}`, "", 1, day + 1, day, "dispute window runs until"},
		{"rule_escrow", `{"pactId":0,"favorRecipient":true}`, "$C", 2, 3*day - 1, 3 * day, "arbitration window ends"},
		{"finalize_escrow", `{"pactId":0}`, "", 2, 3*day + 1, 3 * day, "arbitration window runs until"},
	} {
		t.Run(c.tool, func(t *testing.T) {
			for _, from := range []string{"$A", "$B", "$C"} {
				tool, arguments := "pact_build_"+c.tool, withMember(c.arguments, `"from":`+from)
				for status := range 5 {
					a.show(chainState{escrow: escrowIn(status), now: frozenNow + c.good})
					switch {
					case status != c.status:
						a.expect(t, tool, arguments, "and this needs it to be")
					case c.role != "" && from != c.role:
						a.expect(t, tool, arguments, "only the")
					default:
						assert.Contains(t, a.result(t, tool, arguments)["checked"], "Checked on chain")
						a.show(chainState{escrow: escrowIn(status), now: frozenNow + c.bad})
						a.expect(t, tool, arguments, c.untimely)
					}
				}
			}
		})
	}
}

func TestArbitrumWarnsWhenTimeIsShortOrInDoubt(t *testing.T) {
	a := startArbitrumTools(t)
	submit := `{"pactId":0,"from":$B,"workHash":"` + someWork + `"}`
	warnings := func(deadline, now int) string {
		a.show(chainState{escrow: changed(escrowIn(0), map[int]any{escrowDeadline: frozenNow + deadline}), now: frozenNow + now})
		return fmt.Sprint(a.result(t, "pact_build_submit_work", submit)["warnings"])
	}
	assert.Equal(t, "[]", warnings(301, 0))
	assert.Contains(t, warnings(300, 0), "Send this at once")
	assert.Equal(t, "[]", warnings(3600, -300))
	assert.Contains(t, warnings(3600, -301), "If the node lags")
	assert.Contains(t, warnings(3600, 301), "If the clock is wrong")
	a.show(chainState{escrow: escrowIn(0), now: frozenNow + 72*3600 + 1})
	a.expect(t, "pact_build_submit_work", submit, "ended at 2027-01-18T08:00:00.000Z")
}

func TestArbitrumSeesAWindowThatOverflows(t *testing.T) {
	a, endless := startArbitrumTools(t), map[int]any{escrowWindow: "0x" + strings.Repeat("f", 64)}
	a.show(chainState{escrow: changed(escrowIn(0), endless)})
	assert.Contains(t, fmt.Sprint(a.result(t, "pact_build_submit_work", `{"pactId":0,"from":$B,"workHash":"`+someWork+`"}`)["warnings"]), "longer than ten years")
	a.show(chainState{escrow: changed(escrowIn(1), endless)})
	assert.Equal(t, false, a.result(t, "pact_get_escrow", `{"pactId":0}`)["isReleaseable"])
	a.expect(t, "pact_build_release_escrow", `{"pactId":0,"from":$B}`, "runs until after the year 9999")
	a.expect(t, "pact_build_dispute_escrow", `{"pactId":0,"from":$A}`, "overflows")
}

func TestArbitrumChecksAChannelsPlans(t *testing.T) {
	a, v := startArbitrumTools(t), arbitrumVectors[channelVectors](t, "channel.json")
	var (
		open, closing, closed = chainState{channel: channelIn(0)}, chainState{channel: channelIn(1)}, chainState{channel: channelIn(2)}
		justInTime            = chainState{channel: channelIn(1), now: frozenNow + 3598}
		lastSecond            = chainState{channel: channelIn(1), now: frozenNow + 3599}
		over                  = chainState{channel: channelIn(1), now: frozenNow + 3600}
		fundedLate            = chainState{channel: changed(channelIn(0), map[int]any{3: 1})}
		otherAgentB           = chainState{channel: changed(channelIn(0), map[int]any{1: walletC})}
		altered               = strings.Replace(v.signed(2), `"nonce":2`, `"nonce":3`, 1)
	)
	for _, c := range []struct {
		tool                     string
		chain                    chainState
		arguments, from, refusal string
	}{
		{"open_channel", chainState{code: "6080"}, `{"agentB":$B,"depositA":"5"}`, "$A", "is a contract"},
		{"open_channel", chainState{code: "ef0100" + walletC[2:]}, `{"agentB":$B,"depositA":"5"}`, "$A", ""},
		{"fund_channel", chainState{code: "6080", channel: channelIn(0)}, `{"channelId":0,"depositB":"5"}`, "$B", "is a contract"},
		{"channel_update", open, v.update(1), "$B", ""},
		{"channel_update", open, v.update(1), "$C", "the participants of channel 0"},
		{"channel_update", fundedLate, v.update(1), "$A", "holds 1000.000000000000000001 PACT"},
		{"channel_update", closed, v.update(2), "$A", "is Closed"},
		{"channel_update", open, `{"channelId":0,"nonce":1,"balanceA":"0","balanceB":"0"}`, "$A", "no channel can hold"},
		{"coop_close_channel", open, v.signed(0), "$C", ""},
		{"coop_close_channel", closing, v.signed(2), "$A", "needs it to be Open"},
		{"coop_close_channel", fundedLate, v.signed(2), "$A", "add up to 1000 PACT"},
		{"coop_close_channel", open, altered, "$A", "sigA is not the signature of " + walletA},
		{"coop_close_channel", otherAgentB, v.signed(2), "$A", "sigB is not the signature of " + walletC},
		{"initiate_close_channel", open, v.signed(0), "$B", ""},
		{"initiate_close_channel", open, v.signed(1), "$C", "the participants of channel 0"},
		{"initiate_close_channel", open, altered, "$A", "sigA is not"},
		{"initiate_close_channel", closed, v.signed(1), "$A", "needs it to be Open"},
		{"challenge_channel", justInTime, v.signed(2), "$C", ""},
		{"challenge_channel", lastSecond, v.signed(2), "$C", "would be mined too late"},
		{"challenge_channel", over, v.signed(2), "$B", "challenge period ended"},
		{"challenge_channel", closing, v.signed(1), "$B", "nonce 1 is not higher than 1"},
		{"challenge_channel", closing, v.signed(0), "$B", "nonce 0 can never win"},
		{"challenge_channel", closing, altered, "$B", "sigA is not"},
		{"challenge_channel", open, v.signed(2), "$B", "needs it to be Closing"},
		{"settle_channel", over, `{"channelId":0}`, "$C", ""},
		{"settle_channel", lastSecond, `{"channelId":0}`, "$C", "runs until 2027-01-15T09:00:00.000Z"},
		{"settle_channel", open, `{"channelId":0}`, "$C", "needs it to be Closing"},
		{"settle_channel", closed, `{"channelId":0}`, "$C", "needs it to be Closing"},
	} {
		t.Run(c.tool+" "+c.refusal, func(t *testing.T) {
			a.show(c.chain)
			a.expect(t, "pact_build_"+c.tool, withMember(c.arguments, `"from":`+c.from), c.refusal)
		})
	}
}

func TestArbitrumVerifiesAnUpdate(t *testing.T) {
	a, v := startArbitrumTools(t), arbitrumVectors[channelVectors](t, "channel.json")
	onlyA := func(signature string) string { return withMember(v.update(1), fmt.Sprintf(`"sigA":%q`, signature)) }
	for name, c := range map[string]struct {
		channel            []any
		arguments, problem string
		ready              bool
	}{
		"both signed":        {channel: channelIn(0), arguments: withMember(v.signed(2), `"lastNonce":1`)},
		"wins a challenge":   {channel: channelIn(1), arguments: v.signed(2)},
		"one signed":         {channelIn(0), onlyA(v.Updates[1].SigA), "sigB is missing", true},
		"one wrongly signed": {channelIn(0), onlyA(v.Updates[2].SigA), "sigA is not the signature", false},
		"replayed":           {channelIn(0), withMember(v.signed(1), `"lastNonce":"1"`), "not higher than lastNonce 1", false},
		"loses a challenge":  {channelIn(1), v.signed(1), "not higher than 1", false},
		"voided by a fund":   {changed(channelIn(0), map[int]any{3: 1}), v.signed(1), "add up to 1000 PACT", false},
		"closed":             {channelIn(2), v.signed(2), "is Closed", false},
	} {
		t.Run(name, func(t *testing.T) {
			a.show(chainState{channel: c.channel})
			verdict := a.result(t, "pact_verify_channel_update", c.arguments)
			assert.Equal(t, c.problem == "", verdict["valid"])
			assert.Equal(t, c.ready, verdict["readyToCosign"])
			assert.Contains(t, fmt.Sprint(verdict["problems"]), c.problem)
			if c.problem == "" {
				assert.Equal(t, []any{walletA, walletB}, []any{verdict["signerA"], verdict["signerB"]})
			}
		})
	}
	a.expect(t, "pact_verify_channel_update", v.update(1), "give sigA, sigB or both")
}

func TestArbitrumTakesANonceOfAnySizeAsText(t *testing.T) {
	const largest = "115792089237316195423570985008687907853269984665640564039457584007913129639935"
	a := startArbitrumTools(t)
	update := func(nonce string) string {
		return `{"channelId":0,"balanceA":"1","balanceB":"0","nonce":` + nonce + `}`
	}
	assert.Contains(t, fmt.Sprint(a.result(t, "pact_build_channel_update", update(`"`+largest+`"`))["typedData"]), "nonce:"+largest)
	for _, nonce := range []string{`"` + largest + `0"`, "9007199254740993", "-1", "1.5", `""`, `"0x1"`, `"+1"`, "true"} {
		a.expect(t, "pact_build_channel_update", update(nonce), `"nonce": must be a whole number`)
	}
}

func TestArbitrumWarnsOfHazards(t *testing.T) {
	a, v := startArbitrumTools(t), arbitrumVectors[channelVectors](t, "channel.json")
	const noDispute, silence, oldUpdate = "No arbitrator means no dispute", "If the arbitrator does not rule", "Any old update with both signatures"
	channel := []string{oldUpdate, "There is no exit without the other side's signature", "A late fund voids all earlier updates"}
	for _, c := range []struct {
		tool, arguments string
		warnings        []string
	}{
		{"create_escrow", `{"recipient":$B,"amount":"5","deadlineHours":1}`, []string{noDispute}},
		{"create_escrow", `{"recipient":$B,"amount":"5","deadlineHours":1,"arbitrator":$C}`, []string{silence}},
		{"dispute_escrow", `{"pactId":0}`, []string{noDispute, silence}},
		{"release_escrow", `{"pactId":0}`, nil},
		{"open_channel", `{"agentB":$B,"depositA":"5"}`, channel},
		{"fund_channel", `{"channelId":0,"depositB":"5"}`, channel},
		{"channel_update", v.update(1), channel},
		{"coop_close_channel", v.signed(1), []string{oldUpdate, "does not compare nonces"}},
		{"initiate_close_channel", v.signed(1), []string{oldUpdate}},
	} {
		warnings := a.result(t, "pact_build_"+c.tool, c.arguments)["warnings"].([]any)
		if assert.Len(t, warnings, len(c.warnings), c.tool) {
			for i, want := range c.warnings {
				assert.Contains(t, warnings[i], want, c.tool)
			}
		}
	}
}
