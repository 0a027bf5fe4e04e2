package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client/mcp"
)

// TestArbitrumHasNoneOfTheFaults names the faults of pact-mcp-server 1.0.1.
func TestArbitrumHasNoneOfTheFaults(t *testing.T) {
	const (
		create, approve = "pact_build_create_escrow", "pact_build_approve_token"
		terms           = `{"recipient":$B,"amount":"500","deadlineHours":72}`
	)
	a := startArbitrumTools(t)
	fault := func(name string, test func(t *testing.T)) {
		a.show(chainState{})
		t.Run(name, test)
	}
	allow := func(amount string) string { return fmt.Sprintf(`{"spender":"escrow","amount":%q}`, amount) }
	due := func(hours string) string { return strings.Replace(terms, "72", hours, 1) }

	fault("an invalid arbitrator becomes none", func(t *testing.T) {
		a.expect(t, create, withMember(terms, `"arbitrator":""`), `"arbitrator": must be 0x`)
		assert.Contains(t, a.result(t, create, withMember(terms, `"arbitrator":$C`))["description"], "arbitrator "+walletC)
		assert.Contains(t, a.result(t, create, terms)["description"], "no arbitrator")
	})
	fault("unknown arguments are dropped", func(t *testing.T) {
		for name := range a.tools {
			a.expect(t, name, `{"Arbitrator":$C}`, `unknown argument "Arbitrator"`)
		}
	})
	fault("short windows are raised", func(t *testing.T) {
		a.expect(t, create, withMember(terms, `"disputeWindowHours":0`), "at least 1")
		a.expect(t, create, withMember(terms, `"disputeWindowHours":0.9975`), "at least 1")
		a.expect(t, create, withMember(terms, `"arbitrator":$C,"arbitrationWindowHours":23.9975`), "at least 24")
		assert.True(t, strings.HasSuffix(a.result(t, create, withMember(terms, `"arbitrationWindowHours":2`))["data"].(string), abiWords(7200)))
	})
	fault("decimals are rounded", func(t *testing.T) {
		a.expect(t, approve, allow("1.0000000000000000005"), "more than 18 decimals")
		assert.Contains(t, a.result(t, approve, allow("1.000000000000000001"))["description"], "1.000000000000000001 PACT")
	})
	fault("an empty amount revokes", func(t *testing.T) {
		a.expect(t, approve, allow(""), "plain decimal")
		assert.Equal(t, "0x095ea7b3"+abiWords(escrowAt, 0), a.result(t, approve, allow("0"))["data"])
	})
	fault("advertised rules are not enforced", func(t *testing.T) {
		assert.Contains(t, fmt.Sprint(a.tools[create].InputSchema), "submitted. Above 0.")
		assert.Contains(t, fmt.Sprint(a.result(t, create, due("0.5"))["warnings"]), "only 1800 seconds away")
		a.result(t, create, withMember(terms, `"arbitrator":$C,"arbitratorFee":"0"`))
	})
	fault("an approval can be unlimited", func(t *testing.T) {
		a.expect(t, approve, allow("1000000000.000000000000000001"), "PACT that exist")
	})
	fault("hours have no bound", func(t *testing.T) {
		a.result(t, create, due("87600"))
		a.expect(t, create, due("87600.0025"), "at most 87600")
		a.expect(t, create, withMember(terms, `"disputeWindowHours":1e300`), "at most 87600")
		a.expect(t, create, withMember(terms, `"arbitrationWindowHours":87601`), "at most 87600")
		a.expect(t, create, due("1e-99999999"), "too many digits")
	})
	fault("contracts are parties, zeros are work, and ids lose digits", func(t *testing.T) {
		for _, contract := range []string{tokenAt, escrowAt, channelAt} {
			quoted := `"` + contract + `"`
			a.expect(t, create, strings.Replace(terms, "$B", quoted, 1), "recipient is one of the PACT contracts")
			a.expect(t, create, withMember(terms, `"arbitrator":`+quoted), "arbitrator is one of the PACT contracts")
			a.expect(t, create, withMember(terms, `"from":`+quoted), "from is one of the PACT contracts")
			a.expect(t, "pact_build_open_channel", `{"depositA":"1","agentB":`+quoted+`}`, "agentB is one of the PACT contracts")
		}
		a.expect(t, "pact_build_submit_work", `{"pactId":0,"workHash":"0x`+abiWords(0)+`"}`, "all zeros")
		a.expect(t, "pact_get_escrow", `{"pactId":9007199254740993}`, "whole number")
		a.expect(t, "pact_get_escrow", `{"pactId":1.0000000000000000001}`, "whole number")
	})
	fault("the approval silently replaces an allowance", func(t *testing.T) {
		assert.Contains(t, a.result(t, create, terms)["description"], "finish this plan before you send a step of another")
		assert.Empty(t, a.result(t, approve, withMember(allow("1"), `"from":$A`))["warnings"])
		a.show(chainState{allowance: baseUnits(2000)})
		assert.Contains(t, fmt.Sprint(a.result(t, create, withMember(terms, `"from":$A`))["warnings"]), "standing allowance of 2000 PACT")
	})
	fault("a create reverts", func(t *testing.T) {
		checked := withMember(terms, `"from":$A`)
		a.show(chainState{balance: "499999999999999999999"})
		a.expect(t, create, checked, "holds 499.999999999999999999 PACT, and this needs 500 PACT")
		a.show(chainState{now: frozenNow + 72*3600 - 1})
		a.expect(t, create, checked, "has passed on the chain")
		a.show(chainState{balance: baseUnits(500), now: frozenNow + 72*3600 - 2})
		assert.Contains(t, a.result(t, create, checked)["description"], "due by 2027-01-18T08:00:00.000Z, and this reverts if it is sent after")
		a.expect(t, create, `{"recipient":$B,"amount":"0.000000000000000003","deadlineHours":1,"arbitrator":$C,"arbitratorFee":"0.000000000000000002"}`, "at most half")
	})
	fault("an open or a fund reverts", func(t *testing.T) {
		const fund, deposit = "pact_build_fund_channel", `{"channelId":0,"depositB":"5","from":$B}`
		a.expect(t, "pact_build_open_channel", `{"agentB":$B,"depositA":"10001","from":$A}`, "insufficient balance")
		a.expect(t, fund, `{"channelId":0,"depositB":"0"}`, "above zero")
		a.show(chainState{channel: channelIn(0)})
		a.result(t, fund, deposit)
		a.expect(t, fund, `{"channelId":0,"depositB":"5","from":$A}`, "only the channel's agentB")
		a.expect(t, fund, `{"channelId":0,"depositB":"10001","from":$B}`, "insufficient balance")
		a.show(chainState{channel: changed(channelIn(0), map[int]any{3: 1})})
		a.expect(t, fund, deposit, "already funded")
		a.show(chainState{channel: channelIn(1)})
		a.expect(t, fund, deposit, "is Closing, and this needs it to be Open")
	})
	fault("a dispute without an arbitrator reverts", func(t *testing.T) {
		a.show(chainState{escrow: changed(escrowIn(1), map[int]any{escrowArbitrator: 0})})
		a.expect(t, "pact_build_dispute_escrow", `{"pactId":0,"from":$A}`, "has no arbitrator")
	})
	fault("the top level is mistaken for the plan", func(t *testing.T) {
		for tool, arguments := range map[string]string{
			create: terms, "pact_build_open_channel": `{"agentB":$B,"depositA":"5"}`, "pact_build_fund_channel": `{"channelId":0,"depositB":"5"}`,
		} {
			assert.Contains(t, a.result(t, tool, arguments)["description"], "Send the two entries of steps in order, each once, and nothing else")
		}
	})
	fault("hours go through floats", func(t *testing.T) {
		for _, tenths := range []int{11, 22, 41, 44, 82, 999} {
			plan := a.result(t, create, withMember(terms, fmt.Sprintf(`"disputeWindowHours":%d.%d`, tenths/10, tenths%10)))
			assert.True(t, strings.HasSuffix(plan["data"].(string), abiWords(tenths*360, 72*3600)), tenths)
		}
		assert.Contains(t, a.result(t, create, due("0.333"))["data"], abiWords(frozenNow+1198))
	})
	fault("get_info needs arguments", func(t *testing.T) { a.result(t, "pact_get_info", "") })
	fault("the counts are one short", func(t *testing.T) {
		a.show(chainState{escrow: escrowIn(0)})
		assert.Equal(t, map[string]any{"totalEscrowsCreated": "1", "totalChannelsOpened": "0"}, a.result(t, "pact_get_info", "{}")["stats"])
	})
	fault("unknown ids look live", func(t *testing.T) {
		a.expect(t, "pact_get_escrow", `{"pactId":0}`, "there is no escrow 0")
		a.expect(t, "pact_get_channel", `{"channelId":0}`, "there is no channel 0")
	})
	fault("errors lack isError", func(t *testing.T) { a.expect(t, "pact_get_balance", `{"address":"bob"}`, "must be 0x") })
	fault("failures show the RPC URL", func(t *testing.T) {
		down := startArbitrumTools(t)
		down.rpc.Close()
		a.show(chainState{failure: "over quota"})
		_, err := mcp.New(mcp.Config{ArbitrumRPCURL: "wss://127.0.0.1/" + rpcKey})
		require.ErrorContains(t, err, "must start with http")
		for _, text := range []string{err.Error(), down.refusal(t, "pact_get_info", "{}"), a.refusal(t, create, withMember(terms, `"from":$A`))} {
			assert.NotContains(t, text, rpcKey)
			assert.NotContains(t, text, "127.0.0.1")
		}
	})
	fault("reads trust any chain and straddle blocks", func(t *testing.T) {
		before := len(a.requests())
		a.result(t, "pact_get_info", "{}")
		assert.Equal(t, []string{"eth_chainId", "eth_getBlockByNumber", "eth_call", "eth_call"}, a.requests()[before:])
		a.show(chainState{chainID: 1})
		a.expect(t, "pact_get_info", "{}", "serves chain 1, not 42161")
		a.expect(t, create, withMember(terms, `"from":$A`), "serves chain 1, not 42161")
	})
	fault("get_info links to ended grants", func(t *testing.T) {
		assert.NotContains(t, fmt.Sprint(a.result(t, "pact_get_info", "{}")), "/grants")
	})
	fault("money cannot come out", func(t *testing.T) {
		assert.Equal(t, "0x1e93260d"+abiWords(7, 1), a.result(t, "pact_build_rule_escrow", `{"pactId":7,"favorRecipient":true}`)["data"])
		assert.Equal(t, "0x1e93260d"+abiWords(7, 0), a.result(t, "pact_build_rule_escrow", `{"pactId":7,"favorRecipient":false}`)["data"])
		a.expect(t, "pact_build_rule_escrow", `{"pactId":7}`, `"favorRecipient" is required`)
		assert.Equal(t, "0xe50374e4"+abiWords(7), a.result(t, "pact_build_finalize_escrow", `{"pactId":7}`)["data"])
		a.show(chainState{escrow: escrowIn(2), now: frozenNow + 72*3600 + 1, allowance: "1500000000000000000"})
		assert.Equal(t, true, a.result(t, "pact_get_escrow", `{"pactId":0}`)["isArbitrationTimedOut"])
		assert.Equal(t,
			map[string]any{"owner": walletA, "spender": channelAt, "allowance": "1.5 PACT", "allowanceWei": "1500000000000000000", "tokenContract": tokenAt},
			a.result(t, "pact_get_allowance", `{"owner":$A,"spender":"channel"}`))
	})
}
