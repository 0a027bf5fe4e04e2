//go:build rails

package onchain

import (
	"math/big"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/rails/evm/evmtest"
)

var firstChannel = object{"channelId": 0}

func (w *world) open(depositA string) {
	w.t.Helper()
	require.Equal(w.t, []string{"ChannelOpened"}, w.send(w.alice, "pact_build_open_channel", object{"agentB": w.bob.Address.Hex(), "depositA": depositA}))
}

func (w *world) fund(depositB string) {
	w.t.Helper()
	require.Equal(w.t, []string{"ChannelFunded"}, w.send(w.bob, "pact_build_fund_channel", with(firstChannel, object{"depositB": depositB})))
}

// signed is an update of the first channel, signed by both as a wallet would: from the typed data alone.
func (w *world) signed(nonce int, balanceA, balanceB string) object {
	w.t.Helper()
	update := with(firstChannel, object{"nonce": nonce, "balanceA": balanceA, "balanceB": balanceB})
	draft := call[struct {
		TypedData jsontext.Value `json:"typedData"`
		Digest    hexutil.Bytes  `json:"digest"`
	}](w.tools, "pact_build_channel_update", update)
	var typed apitypes.TypedData
	require.NoError(w.t, json.Unmarshal(draft.TypedData, &typed))
	digest, _, err := apitypes.TypedDataAndHash(typed)
	require.NoError(w.t, err)
	require.EqualValues(w.t, digest, draft.Digest)
	for argument, signer := range map[string]evmtest.Account{"sigA": w.alice, "sigB": w.bob} {
		signature, err := crypto.Sign(digest, signer.Key)
		require.NoError(w.t, err)
		signature[crypto.RecoveryIDOffset] += 27
		update[argument] = hexutil.Encode(signature)
	}
	return update
}

func TestAThousandPaymentsCloseInBothWays(t *testing.T) {
	const payments = 1000
	w := newWorld(t)
	w.open("1000")
	w.fund("200")
	w.requireGains(gains{alice: "-1000", bob: "-200", channel: "1200"})
	w.requireAllowance("channel", "0")
	w.shows("pact_get_channel", firstChannel, object{
		"agentA": w.alice.Address.Hex(), "agentB": w.bob.Address.Hex(), "depositA": "1000 PACT", "depositB": "200 PACT",
		"state": "Open", "closeTime": "not closing",
	})

	random, paid, blocks := rand.New(rand.NewPCG(7, 7)), new(big.Int), w.chain.Head()
	updates := make([]object, payments+1)
	for nonce := 1; nonce <= payments; nonce++ {
		paid.Add(paid, big.NewInt(random.Int64N(1e18)-2e17)) // one in five goes back
		updates[nonce] = w.signed(nonce, inPACT(new(big.Int).Sub(evmtest.PACT(1000), paid)), inPACT(new(big.Int).Add(evmtest.PACT(200), paid)))
		w.shows("pact_verify_channel_update", with(updates[nonce], object{"lastNonce": nonce - 1}), object{"valid": true})
	}
	require.Equal(t, blocks, w.chain.Head(), "payments need no transaction")
	last, final := updates[payments], gains{alice: "-" + inPACT(paid), bob: inPACT(paid)}
	requireClosed := func() {
		w.requireGains(final)
		w.shows("pact_get_channel", firstChannel, object{
			"state": "Closed", "nonce": strconv.Itoa(payments), "isSettleable": false,
			"balanceA": last["balanceA"].(string) + " PACT", "balanceB": last["balanceB"].(string) + " PACT",
		})
	}

	reopen := w.chain.Snapshot()
	require.Equal(t, []string{"ChannelCoopClosed"}, w.send(w.bob, "pact_build_coop_close_channel", last))
	requireClosed()
	reopen()

	require.Equal(t, []string{"ChannelCloseInitiated"}, w.send(w.alice, "pact_build_initiate_close_channel", updates[3]))
	w.shows("pact_get_channel", firstChannel, object{"state": "Closing", "nonce": "3", "closeTime": iso(w.now().Add(time.Hour))})
	w.wait(59 * time.Minute)
	require.Equal(t, []string{"ChannelChallenged"}, w.send(w.bob, "pact_build_challenge_channel", last))
	w.shows("pact_get_channel", firstChannel, object{"closeTime": iso(w.now().Add(time.Hour)), "isSettleable": false})
	w.requireGains(gains{alice: "-1000", bob: "-200", channel: "1200"})
	w.wait(time.Hour)
	w.shows("pact_get_channel", firstChannel, object{"isSettleable": true})
	require.Equal(t, []string{"ChannelSettled"}, w.send(w.other, "pact_build_settle_channel", firstChannel))
	requireClosed()
}

func TestTheHazardsThatPlansWarnOfAreReal(t *testing.T) {
	w := newWorld(t)
	opening := call[plan](w.tools, "pact_build_open_channel", object{"agentB": w.bob.Address.Hex(), "depositA": "100"})
	w.open("100")
	old, newer := w.signed(1, "99", "1"), w.signed(2, "10", "90")

	requireWarning(t, opening, "Any old update")
	reopen := w.chain.Snapshot()
	w.send(w.other, "pact_build_coop_close_channel", old)
	w.requireGains(gains{alice: "-1", bob: "1"})
	reopen()

	requireWarning(t, opening, "late fund")
	voided := call[plan](w.tools, "pact_build_coop_close_channel", newer)
	w.fund("0.000000000000000001")
	require.Equal(t, "Channel: balance mismatch", w.chain.Reverts(w.bob.Address, voided.To, voided.Data))
	w.shows("pact_verify_channel_update", newer, object{"valid": false})

	terms := object{"recipient": w.bob.Address.Hex(), "amount": "5", "deadlineHours": 1}
	requireWarning(t, call[plan](w.tools, "pact_build_create_escrow", terms), "No arbitrator")
	w.send(w.alice, "pact_build_create_escrow", terms)
	w.send(w.bob, "pact_build_submit_work", with(firstPact, object{"workHash": workHash}))
	dispute := call[plan](w.tools, "pact_build_dispute_escrow", firstPact)
	require.Equal(t, "EscrowV2: no arbitrator set", w.chain.Reverts(w.alice.Address, dispute.To, dispute.Data))
}

// The vectors were signed with viem, and their verdicts are those of the contract's published source.
func TestPublishedChannelVectorsGetTheSameVerdicts(t *testing.T) {
	file, err := os.ReadFile("../../../rails/arbitrum/testdata/channel.json")
	require.NoError(t, err)
	var vectors struct {
		Updates []struct {
			SigB     string
			Calldata map[string]hexutil.Bytes
		}
		SettleCalldata       hexutil.Bytes
		SigAVariantsOfNonce1 map[string]struct{ SigA, CoopClose string }
	}
	require.NoError(t, json.Unmarshal(file, &vectors, json.MatchCaseInsensitiveNames(true)))
	w := newWorld(t)
	w.open("1000")

	require.Len(t, vectors.SigAVariantsOfNonce1, 5)
	for name, variant := range vectors.SigAVariantsOfNonce1 {
		update := with(firstChannel, object{"nonce": 1, "balanceA": "900", "balanceB": "100", "sigA": variant.SigA, "sigB": vectors.Updates[1].SigB})
		verdict := "ok"
		if reason := w.attempt(w.alice, closing("pact_build_coop_close_channel", "coopClose", update)); reason != "" {
			verdict = "revert: " + reason
		}
		require.Equal(t, variant.CoopClose, verdict, name)
		_, refused := w.try("pact_build_coop_close_channel", with(update, object{"from": w.alice.Address.Hex()}))
		require.Equal(t, verdict != "ok", refused, name)
	}

	for _, update := range vectors.Updates[:2] {
		require.Empty(t, w.chain.Reverts(w.other.Address, evmtest.ArbitrumChannel, update.Calldata["coopClose"]))
	}
	w.chain.Transact(w.alice, evmtest.ArbitrumChannel, vectors.Updates[1].Calldata["initiateClose"])
	w.chain.Transact(w.bob, evmtest.ArbitrumChannel, vectors.Updates[2].Calldata["challenge"])
	w.wait(time.Hour)
	w.chain.Transact(w.other, evmtest.ArbitrumChannel, vectors.SettleCalldata)
	w.requireGains(gains{alice: "-250.5", bob: "250.5"})
}
