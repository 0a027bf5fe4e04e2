package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type planVectors struct {
	Tools []struct {
		Name        string
		InputSchema *jsonschema.Schema
	}
	Cases []struct {
		Name, Kind, Tool string
		Arguments        jsontext.Value
		Plan             map[string]any
		OnChain          struct{ From string }
	}
	Reads []struct {
		Name, Tool string
		Arguments  jsontext.Value
		Output     map[string]any
	}
}

// planBytes leaves what a wallet sends.
func planBytes(plan map[string]any) map[string]any {
	for _, prose := range []string{"description", "checked", "warnings"} {
		delete(plan, prose)
	}
	steps, _ := plan["steps"].([]any)
	for _, step := range steps {
		planBytes(step.(map[string]any))
	}
	return plan
}

func TestArbitrumToolsKeepTheirArguments(t *testing.T) {
	a := startArbitrumTools(t)
	tools := arbitrumVectors[planVectors](t, "mcp-plans.json").Tools
	require.Len(t, tools, 13)
	for _, want := range tools {
		require.Contains(t, a.tools, want.Name)
		got := recoded[*jsonschema.Schema](t, a.tools[want.Name].InputSchema)
		assert.ElementsMatch(t, want.InputSchema.Required, got.Required, want.Name)
		for name, argument := range want.InputSchema.Properties {
			require.Contains(t, got.Properties, name, want.Name)
			assert.Equal(t, argument.Type, got.Properties[name].Type, name)
			assert.Equal(t, argument.Enum, got.Properties[name].Enum, name)
		}
	}
	for name, tool := range a.tools {
		assert.True(t, tool.Annotations.ReadOnlyHint, name)
		arguments := recoded[*jsonschema.Schema](t, tool.InputSchema).Properties
		assert.Equal(t, strings.HasPrefix(name, "pact_build_"), arguments["from"] != nil, name)
		for argument, schema := range arguments {
			assert.NotEmpty(t, schema.Description, "%s %s", name, argument)
		}
	}
}

func TestArbitrumGoldenPlansNeedNoNode(t *testing.T) {
	a, count := startArbitrumTools(t), 0
	for _, c := range arbitrumVectors[planVectors](t, "mcp-plans.json").Cases {
		if c.Kind == "golden" {
			count++
			assert.Equal(t, c.Plan, planBytes(a.result(t, c.Tool, string(c.Arguments))), c.Name)
		}
	}
	assert.Equal(t, 23, count)
	assert.Empty(t, a.requests())
}

func TestArbitrumQuirks(t *testing.T) {
	const (
		address = "must be 0x and 40 hex digits"
		decimal = "must be a plain decimal"
		tooFine = "more than 18 decimals"
		tooMuch = "more than the 1000000000 PACT that exist"
		maxUint = `approve-amount-"115792089237316195423570985008687907853269984665640564039457.58400791312963993`
	)
	// These are refused from the arguments alone.
	refused := map[string]string{
		"create-arbitrator-garbage":              `"arbitrator": ` + address,
		"create-arbitrator-bad-checksum":         "wrong EIP-55 checksum",
		"create-arbitrator-garbage-with-fee":     `"arbitrator": ` + address,
		"create-fee-without-arbitrator":          "arbitratorFee needs an arbitrator",
		"create-fee-over-half":                   "at most half",
		"create-arbitrator-is-recipient":         "arbitrator cannot be the recipient",
		"create-recipient-zero":                  "recipient is the zero address",
		"create-recipient-is-escrow-contract":    "recipient is one of the PACT contracts",
		"create-recipient-garbage":               `"recipient": ` + address,
		"create-amount-zero":                     "amount must be above zero",
		"create-amount-empty":                    decimal,
		"create-amount-dust":                     tooFine,
		"create-amount-over-balance":             tooMuch,
		"create-deadline-1e-12h":                 "at least one second",
		"create-deadline-0":                      "at least one second",
		"create-deadline-1e12h":                  "at most 87600 hours",
		"create-dispute-0.25h":                   "disputeWindowHours must be at least 1",
		"create-dispute-negative":                `"disputeWindowHours": must not be negative`,
		"create-arbitration-2h":                  "arbitrationWindowHours must be at least 24",
		"create-unknown-argument":                `unknown argument "arbiter"`,
		`approve-amount-"1.0000000000000000005"`: tooFine,
		`approve-amount-"1.0000000000000000004"`: tooFine,
		`approve-amount-"0.9999999999999999999"`: tooFine,
		maxUint + `5"`:                           tooMuch,
		maxUint + `6"`:                           tooMuch,
		"approve-amount-number":                  `"amount" must be a JSON string`,
		"approve-bad-spender":                    "escrow channel",
		"open-zero":                              "agentB is the zero address",
		"open-deposit-0":                         "depositA must be above zero",
		"open-garbage":                           `"agentB": ` + address,
		"submit-zero-hash":                       "workHash is all zeros",
		"submit-no-0x":                           "must be 0x and 64 hex digits",
		"id-2^53+2":                              "from 0 to 9007199254740991",
		"id-string":                              `"pactId" must be a JSON integer`,
		"id-negative":                            "from 0 to 9007199254740991",
	}
	for _, amount := range []string{"", ".", ".5", "5.", "007", "-0", "-1", "1e3", "1,000", " 1", "+1", "0x10"} {
		refused[fmt.Sprintf("approve-amount-%q", amount)] = decimal
	}
	refusedWithFrom := map[string]string{
		"create-arbitrator-is-creator": "arbitrator cannot be the creator",
		"create-recipient-is-creator":  "creator cannot be the recipient",
		"open-self":                    "agentB cannot be the sender",
		"fund-missing":                 "there is no channel 99",
	}
	for _, step := range []string{"submit", "approve", "dispute", "release", "reclaim"} {
		refusedWithFrom[step+"-missing"] = "there is no escrow 99"
	}
	create := func(arbitrator any, deadline, window int) string {
		return "0x80815222" + abiWords(walletB, arbitrator, baseUnits(500), 0, frozenNow+deadline, window, 72*3600)
	}
	planned := map[string]string{
		"create-arbitrator-uppercase":   create(walletC, 72*3600, 24*3600),
		"create-arbitrator-without-fee": create(walletC, 72*3600, 24*3600),
		"create-deadline-0.5h":          create(nil, 1800, 24*3600),
		"create-deadline-0.333h":        create(nil, 1198, 24*3600),
		"create-deadline-1.0001h":       create(nil, 3600, 24*3600),
		"create-deadline-1.1h":          create(nil, 3960, 24*3600),
		"create-dispute-1.1h":           create(nil, 72*3600, 3960),
	}
	require.Equal(t, 63, len(refused)+len(refusedWithFrom)+len(planned))

	a := startArbitrumTools(t)
	for _, c := range arbitrumVectors[planVectors](t, "mcp-plans.json").Cases {
		if c.Kind != "quirk" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			arguments := string(c.Arguments)
			if reason, ok := refused[c.Name]; ok {
				a.expect(t, c.Tool, arguments, reason)
			} else if reason, ok := refusedWithFrom[c.Name]; ok {
				assert.Contains(t, a.result(t, c.Tool, arguments)["checked"], "Only the arguments")
				a.expect(t, c.Tool, withMember(arguments, fmt.Sprintf(`"from":%q`, c.OnChain.From)), reason)
			} else {
				assert.Equal(t, planned[c.Name], a.result(t, c.Tool, arguments)["data"])
			}
		})
	}
}

func TestArbitrumReadsKeepTheirKeys(t *testing.T) {
	counts := func(n string) map[string]any {
		return map[string]any{"grants": "none: the programme has ended", "stats": map[string]any{"totalEscrowsCreated": n, "totalChannelsOpened": n}}
	}
	cases := map[string]struct {
		chain   chainState
		differs map[string]any
		refusal string
	}{
		"info-empty-chain": {differs: counts("0")},
		"info-one-each":    {chain: chainState{escrow: escrowIn(0), channel: channelIn(0)}, differs: counts("1")},
		"escrow-missing":   {refusal: "there is no escrow 99"},
		"channel-missing":  {refusal: "there is no channel 99"},
		"escrow-deadline-1e12h": {
			chain:   chainState{escrow: changed(escrowIn(0), map[int]any{escrowDeadline: frozenNow + 3600*1_000_000_000_000})},
			differs: map[string]any{"error": nil, "deadline": "after the year 9999", "deadlineUnix": "3600001800000000"},
		},
		"escrow-no-arbitrator-zero-hash": {
			chain:   chainState{escrow: changed(escrowIn(1), map[int]any{escrowArbitrator: 0, escrowFee: 0, escrowWork: 0})},
			differs: map[string]any{"workHash": "0x" + abiWords(0)},
		},
		"escrow-active":       {chain: chainState{escrow: escrowIn(0)}},
		"escrow-releaseable":  {chain: chainState{escrow: escrowIn(1), now: frozenNow + 24*3600 + 1}},
		"escrow-disputed":     {chain: chainState{escrow: escrowIn(2)}},
		"channel-open":        {chain: chainState{channel: channelIn(0)}},
		"channel-closing":     {chain: chainState{channel: channelIn(1)}},
		"channel-closed":      {chain: chainState{channel: channelIn(2), now: frozenNow + 7199}},
		"balance":             {},
		"balance-bad-address": {refusal: "must be 0x and 40 hex digits"},
	}
	a := startArbitrumTools(t)
	for _, read := range arbitrumVectors[planVectors](t, "mcp-plans.json").Reads {
		t.Run(read.Name, func(t *testing.T) {
			c, known := cases[read.Name]
			require.True(t, known)
			a.show(c.chain)
			if c.refusal != "" {
				a.expect(t, read.Tool, string(read.Arguments), c.refusal)
				return
			}
			got := a.result(t, read.Tool, string(read.Arguments))
			for key, want := range c.differs {
				read.Output[key] = want
			}
			for key, want := range read.Output {
				assert.Equal(t, want, got[key], key)
			}
		})
	}
}

type channelVectors struct {
	Domain, Types map[string]any
	PrimaryType   string
	Updates       []struct {
		Message            map[string]any
		Digest, SigA, SigB string
		Calldata           map[string]string
	}
	SettleCalldata       string
	SigAVariantsOfNonce1 map[string]struct{ SigA, CoopClose string }
}

// update gives the arguments for the vector of a nonce.
func (v channelVectors) update(nonce int) string {
	balances := [][2]string{{"1000", "0"}, {"900", "100"}, {"749.5", "250.5"}}[nonce]
	return fmt.Sprintf(`{"channelId":0,"nonce":%d,"balanceA":%q,"balanceB":%q}`, nonce, balances[0], balances[1])
}

func (v channelVectors) signed(nonce int) string {
	return withMember(v.update(nonce), fmt.Sprintf(`"sigA":%q,"sigB":%q`, v.Updates[nonce].SigA, v.Updates[nonce].SigB))
}

func TestArbitrumChannelVectorsNeedNoNode(t *testing.T) {
	a, v := startArbitrumTools(t), arbitrumVectors[channelVectors](t, "channel.json")
	tools := map[string]string{"coopClose": "pact_build_coop_close_channel", "initiateClose": "pact_build_initiate_close_channel", "challenge": "pact_build_challenge_channel"}
	require.Len(t, v.Updates, 3)
	for nonce, update := range v.Updates {
		draft := a.result(t, "pact_build_channel_update", v.update(nonce))
		assert.Equal(t, update.Digest, draft["digest"])
		typed := draft["typedData"].(map[string]any)
		assert.Equal(t, v.Domain, typed["domain"])
		assert.Equal(t, v.PrimaryType, typed["primaryType"])
		assert.Equal(t, v.Types[v.PrimaryType], typed["types"].(map[string]any)[v.PrimaryType])
		assert.Equal(t, update.Message, typed["message"])
		require.NotEmpty(t, update.Calldata)
		for function, data := range update.Calldata {
			want := map[string]any{"chainId": 42161.0, "to": channelAt, "data": data, "value": "0"}
			assert.Equal(t, want, planBytes(a.result(t, tools[function], v.signed(nonce))), function)
		}
	}
	assert.Equal(t, v.SettleCalldata, a.result(t, "pact_build_settle_channel", `{"channelId":0}`)["data"])
	assert.Empty(t, a.requests())
}

func TestArbitrumTakesTheSignaturesThatTheContractTakes(t *testing.T) {
	a, v := startArbitrumTools(t), arbitrumVectors[channelVectors](t, "channel.json")
	a.show(chainState{channel: channelIn(0)})
	refusals := map[string]string{"length64": "65 bytes", "v29": "sigA is an invalid signature", "signedByB": "from the same key"}
	require.Len(t, v.SigAVariantsOfNonce1, 5)
	for name, variant := range v.SigAVariantsOfNonce1 {
		t.Run(name, func(t *testing.T) {
			arguments := strings.Replace(v.signed(1), v.Updates[1].SigA, variant.SigA, 1)
			_, verdict := a.call(t, "pact_verify_channel_update", arguments)
			assert.Equal(t, variant.CoopClose == "ok", strings.Contains(verdict, `"valid":true`), verdict)
			if variant.CoopClose == "ok" {
				assert.Contains(t, a.result(t, "pact_build_coop_close_channel", withMember(arguments, `"from":$C`))["data"], variant.SigA[2:])
			} else {
				assert.Contains(t, a.refusal(t, "pact_build_coop_close_channel", arguments), refusals[name])
			}
		})
	}
	bare := strings.ReplaceAll(v.signed(1), `"0x`, `"`)
	assert.Equal(t, v.Updates[1].Calldata["coopClose"], a.result(t, "pact_build_coop_close_channel", bare)["data"])
}
