//go:build rails

package onchain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPlanWarnsWhenItsTimeIsNearlyUp(t *testing.T) {
	w := newWorld(t)
	w.send(w.alice, "pact_build_create_escrow", with(w.terms(), object{"deadlineHours": 1}))
	submission := with(firstPact, object{"workHash": workHash, "from": w.bob.Address.Hex()})
	require.Empty(t, call[plan](w.tools, "pact_build_submit_work", submission).Warnings)
	w.wait(58 * time.Minute)
	requireWarning(t, call[plan](w.tools, "pact_build_submit_work", submission), "Send this at once")
}

func TestALaggingNodeOrAWrongClockIsNoticed(t *testing.T) {
	w := newWorld(t)
	w.open("10")
	update, approval := w.signed(1, "9", "1"), object{"spender": "escrow", "amount": "1", "from": w.alice.Address.Hex()}
	require.Empty(t, call[plan](w.tools, "pact_build_approve_token", approval).Warnings)
	for _, skew := range []time.Duration{time.Hour, -time.Hour} {
		w.clock.Store(w.chain.Now().Add(skew).Unix())
		requireWarning(t, call[plan](w.tools, "pact_build_approve_token", approval), "If the node lags")
		requireWarning(t, call[plan](w.tools, "pact_verify_channel_update", update), "If the node lags")
	}

	w.clock.Store(w.chain.Now().Add(time.Second - time.Hour).Unix())
	terms := with(w.terms(), object{"deadlineHours": 1, "from": w.alice.Address.Hex()})
	require.Contains(t, w.refusal("pact_build_create_escrow", terms), "check this machine's clock")
}
