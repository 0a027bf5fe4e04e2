//go:build rails

package onchain

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/stretchr/testify/require"

	"pact/rails/evm/evmtest"
)

// action is a call of a tool, and the call of a contract that it stands for. The latter is encoded without the tool.
type action struct {
	tool      string
	arguments object
	contract  common.Address
	function  string
	values    []any
}

func (w *world) encode(a action) []byte {
	data, err := w.contracts[a.contract].Pack(a.function, a.values...)
	require.NoError(w.t, err)
	return data
}

// attempt is the contract's reason to revert now, or "".
func (w *world) attempt(from evmtest.Account, a action) string {
	return w.chain.Reverts(from.Address, a.contract, w.encode(a))
}

func units(amount any) *big.Int {
	whole, _ := new(big.Rat).SetString(amount.(string))
	return whole.Mul(whole, new(big.Rat).SetInt(evmtest.PACT(1))).Num()
}

func integer(n any) *big.Int { return big.NewInt(int64(n.(int))) }

func closing(tool, function string, u object) action {
	return action{tool, u, evmtest.ArbitrumChannel, function, []any{
		integer(u["channelId"]), units(u["balanceA"]), units(u["balanceB"]), integer(u["nonce"]),
		hexutil.MustDecode(u["sigA"].(string)), hexutil.MustDecode(u["sigB"].(string)),
	}}
}

// referee compares the tools with the contracts, and keeps each verdict that the contracts gave.
type referee struct {
	*world
	verdicts map[string]bool
	compared int
}

func newReferee(t *testing.T) *referee {
	return &referee{world: newWorld(t), verdicts: map[string]bool{}}
}

// compare requires that a tool gives a plan exactly if the contract takes the call both at the block
// that the tool reads and a second later, which is the soonest that the plan can be counted on to be mined.
func (r *referee) compare(scene string, actions []action) {
	r.t.Helper()
	roles := map[string]evmtest.Account{"alice": r.alice, "bob": r.bob, "judge": r.judge, "other": r.other}
	defer r.chain.Snapshot()()
	for _, role := range roles {
		for _, spender := range []common.Address{evmtest.ArbitrumEscrow, evmtest.ArbitrumChannel} {
			r.allowAll(role, spender)
		}
	}
	var verdicts []func()
	for _, a := range actions {
		for name, role := range roles {
			text, refused := r.try(a.tool, with(a.arguments, object{"from": role.Address.Hex()}))
			reason := r.attempt(role, a)
			verdicts = append(verdicts, func() {
				if reason == "" {
					reason = r.attempt(role, a)
				}
				require.Equal(r.t, reason != "", refused, "%s: %s calls %s %v\ncontract: %q\ntool: %s", scene, name, a.tool, a.arguments, reason, text)
				if !refused {
					require.Contains(r.t, text, `"`+hexutil.Encode(r.encode(a))+`"`)
					reason = a.function
				}
				r.verdicts[strings.TrimPrefix(strings.TrimPrefix(reason, "EscrowV2: "), "Channel: ")] = true
				r.compared++
			})
		}
	}
	r.chain.SetTime(r.now().Add(time.Second))
	for _, verdict := range verdicts {
		verdict()
	}
}

// allowAll stands for a plan's first step.
func (r *referee) allowAll(owner evmtest.Account, spender common.Address) {
	r.chain.Transact(owner, evmtest.ArbitrumToken, r.encode(action{contract: evmtest.ArbitrumToken, function: "approve", values: []any{spender, abi.MaxUint256}}))
}

// compareAround compares now, and at each second near a boundary. It leaves the chain as it was.
func (r *referee) compareAround(scene string, boundary time.Time, actions []action) {
	r.t.Helper()
	defer r.clock.Store(r.clock.Load())
	defer r.chain.Snapshot()()
	r.compare(scene, actions)
	for offset := -2 * time.Second; offset <= time.Second; offset += time.Second {
		r.setTime(boundary.Add(offset))
		r.compare(fmt.Sprintf("%s, %s from the boundary", scene, offset), actions)
	}
}

// requireSeen proves that the comparison met each of these reasons to revert, and each of these functions succeeding.
func (r *referee) requireSeen(verdicts ...string) {
	r.t.Helper()
	for _, verdict := range verdicts {
		require.Contains(r.t, r.verdicts, verdict)
	}
	r.t.Logf("compared %d calls", r.compared)
}

// someHours is a span of at least that many hours, in hundredths of an hour.
func someHours(random *rand.Rand, least int) (hours float64, span time.Duration) {
	hundredths := least*100 + random.IntN(10_000)
	return float64(hundredths) / 100, time.Duration(hundredths) * 36 * time.Second
}

func TestEscrowToolsRefuseExactlyWhatWouldRevert(t *testing.T) {
	r, random := newReferee(t), rand.New(rand.NewPCG(1, 1))
	for id, ending := range []string{"approve", "rule", "reclaim"} {
		pact := object{"pactId": id}
		on := func(tool, function string, arguments object, values ...any) action {
			return action{tool, with(pact, arguments), evmtest.ArbitrumEscrow, function, append([]any{integer(id)}, values...)}
		}
		actions := []action{
			on("pact_build_submit_work", "submitWork", object{"workHash": workHash}, common.HexToHash(workHash)),
			on("pact_build_approve_escrow", "approve", nil),
			on("pact_build_dispute_escrow", "dispute", nil),
			on("pact_build_release_escrow", "release", nil),
			on("pact_build_reclaim_escrow", "reclaim", nil),
			on("pact_build_rule_escrow", "rule", object{"favorRecipient": true}, true),
			on("pact_build_rule_escrow", "rule", object{"favorRecipient": false}, false),
			on("pact_build_finalize_escrow", "finalizeArbitration", nil),
		}
		r.compare("unknown", actions)

		deadlineHours, toDeadline := someHours(random, 1)
		disputeHours, disputeWindow := someHours(random, 1)
		arbitrationHours, arbitrationWindow := someHours(random, 24)
		terms := with(r.terms(), object{"deadlineHours": deadlineHours, "disputeWindowHours": disputeHours, "arbitrationWindowHours": arbitrationHours})
		if ending != "rule" {
			terms = with(terms, object{"arbitrator": nil, "arbitratorFee": nil})
		}
		deadline := r.now().Add(toDeadline)
		r.send(r.alice, "pact_build_create_escrow", terms)
		r.compareAround("Active", deadline, actions)

		if ending == "reclaim" {
			r.setTime(deadline.Add(time.Second))
			r.send(r.alice, "pact_build_reclaim_escrow", pact)
			r.compare("Refunded", actions)
			continue
		}
		r.send(r.bob, "pact_build_submit_work", with(pact, object{"workHash": workHash}))
		r.compareAround("WorkSubmitted", r.now().Add(disputeWindow), actions)
		if ending == "approve" {
			r.send(r.alice, "pact_build_approve_escrow", pact)
		} else {
			r.send(r.alice, "pact_build_dispute_escrow", pact)
			r.compareAround("Disputed", r.now().Add(arbitrationWindow), actions)
			r.send(r.judge, "pact_build_rule_escrow", with(pact, object{"favorRecipient": true}))
		}
		r.wait(disputeWindow + arbitrationWindow)
		r.compare("Complete", actions)
	}
	r.requireSeen("submitWork", "approve", "dispute", "release", "reclaim", "rule", "finalizeArbitration",
		"not active", "not recipient", "deadline passed", "not in WorkSubmitted", "not creator", "no arbitrator set",
		"dispute window has closed", "dispute window still open", "not disputed", "not arbitrator", "arbitration window closed",
		"arbitration window still open", "work already submitted", "deadline not passed")
}

func pick[T any](random *rand.Rand, usual T, others ...T) T {
	if random.IntN(3) > 0 {
		return usual
	}
	return others[random.IntN(len(others))]
}

func TestDepositToolsRefuseExactlyWhatWouldRevert(t *testing.T) {
	r, random := newReferee(t), rand.New(rand.NewPCG(2, 2))
	var nobody common.Address
	seconds := func(hours float64) *big.Int { return big.NewInt(int64(hours*3600 + 0.5)) }
	var actions []action
	for range 150 {
		recipient := pick(random, r.bob.Address, nobody, r.judge.Address, r.alice.Address)
		arbitrator := pick(random, r.judge.Address, nobody, r.alice.Address)
		amount := pick(random, "100.000000000000000001", "0", "10000", "10000.000000000000000001")
		fee := pick(random, "0", "50", "50.000000000000000001")
		deadline, dispute, arbitration := pick(random, 1, 0, 0.0025), pick(random, 1, 0.9975, 1.1), pick(random, 24, 23.9975, 0, 72)
		actions = append(actions, action{"pact_build_create_escrow", object{
			"recipient": recipient.Hex(), "arbitrator": arbitrator.Hex(), "amount": amount, "arbitratorFee": fee,
			"deadlineHours": deadline, "disputeWindowHours": dispute, "arbitrationWindowHours": arbitration,
		}, evmtest.ArbitrumEscrow, "create", []any{
			recipient, arbitrator, units(amount), units(fee),
			new(big.Int).Add(big.NewInt(r.now().Unix()), seconds(deadline)), seconds(dispute), seconds(arbitration),
		}})
	}
	for _, agentB := range []common.Address{r.bob.Address, nobody} {
		for _, deposit := range []string{"0", "0.000000000000000001", "10000", "10000.000000000000000001"} {
			actions = append(actions, action{"pact_build_open_channel", object{"agentB": agentB.Hex(), "depositA": deposit},
				evmtest.ArbitrumChannel, "open", []any{agentB, units(deposit)}})
		}
	}
	r.compare("new", actions)
	r.requireSeen("create", "open", "zero recipient", "creator cannot be recipient", "zero amount", "deadline in past", "dispute window too short",
		"fee without arbitrator", "arbitrator cannot be creator", "arbitrator cannot be recipient", "fee too high (max 50%)",
		"arbitration window too short", "PACT: insufficient balance", "invalid agentB", "zero deposit")
}

func TestChannelToolsRefuseExactlyWhatWouldRevert(t *testing.T) {
	r := newReferee(t)
	actions := []action{{"pact_build_settle_channel", firstChannel, evmtest.ArbitrumChannel, "settle", []any{integer(0)}}}
	for _, deposit := range []string{"0", "20", "10000.000000000000000001"} {
		actions = append(actions, action{"pact_build_fund_channel", with(firstChannel, object{"depositB": deposit}),
			evmtest.ArbitrumChannel, "fund", []any{integer(0), units(deposit)}})
	}
	stale, newest := r.signed(5, "70", "50"), r.signed(6, "0", "120")
	for _, update := range []object{
		r.signed(0, "100", "0"), r.signed(4, "80", "40"), stale, newest, r.signed(7, "60", "60.000000000000000001"),
		with(newest, object{"sigA": stale["sigA"]}), with(newest, object{"sigB": newest["sigA"]}), with(newest, object{"nonce": 8}),
	} {
		actions = append(actions, closing("pact_build_coop_close_channel", "coopClose", update),
			closing("pact_build_initiate_close_channel", "initiateClose", update), closing("pact_build_challenge_channel", "challenge", update))
	}

	r.compare("unknown", actions)
	r.open("100")
	r.compare("Open", actions)
	r.fund("20")
	r.compare("funded", actions)
	r.send(r.alice, "pact_build_initiate_close_channel", stale)
	r.compareAround("Closing", r.now().Add(time.Hour), actions)
	r.wait(time.Hour)
	r.send(r.alice, "pact_build_settle_channel", firstChannel)
	r.compare("Closed", actions)
	r.requireSeen("fund", "coopClose", "initiateClose", "challenge", "settle", "not open", "not agentB", "already funded", "zero deposit",
		"PACT: insufficient balance", "balance mismatch", "invalid sigA", "invalid sigB", "not participant", "not closing",
		"challenge period over", "nonce not higher", "challenge period active")
}
