package evmtest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Conduct is what a facilitator does when it is asked to settle.
type Conduct string

const (
	Honest        Conduct = "honest"
	Fail          Conduct = "fail"            // sends nothing and reports a failure
	SettleAndFail Conduct = "settle-and-fail" // settles, and reports a failure with no hash
	SettleAndHang Conduct = "settle-and-hang" // settles, and never answers
	ClaimSuccess  Conduct = "claim-success"   // sends nothing and reports success, with a made-up hash
)

// Facilitator is the reference x402 facilitator, from @x402/evm.
type Facilitator struct {
	URL string

	t testing.TB
}

// StartFacilitator runs an honest facilitator on a Base chain until the test ends.
func StartFacilitator(t testing.TB, base *Chain) *Facilitator {
	t.Helper()
	return &Facilitator{URL: startScript(t, "facilitator.mjs", "RPC_URL="+base.URL, "KEY=0x"+base.NewAccount(0).HexKey()), t: t}
}

// Behave sets the conduct for the requests that follow.
func (f *Facilitator) Behave(conduct Conduct) {
	_, err := post[struct{}](f.URL+"/test/conduct", conduct)
	require.NoError(f.t, err)
}

// Settles counts the requests to settle.
func (f *Facilitator) Settles() int {
	count, err := post[int](f.URL+"/test/settles", nil)
	require.NoError(f.t, err)
	return count
}

// SettleLast settles the newest request now, whatever was answered to it.
func (f *Facilitator) SettleLast() {
	result, err := post[struct {
		Success bool   `json:"success"`
		Reason  string `json:"errorReason"`
	}](f.URL+"/test/settle-last", nil)
	require.NoError(f.t, err)
	require.True(f.t, result.Success, result.Reason)
}
