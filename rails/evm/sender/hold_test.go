//go:build rails

package sender

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/wire"
	"pact/persistence"
	"pact/rails/evm"
	"pact/rails/evm/evmtest"
)

type noPayments struct{}

func (noPayments) PaymentOf(*evm.Receipt, evm.Log) wire.PaymentID { return "" }

func TestALaggingNodeHidesNoRecentTransfer(t *testing.T) {
	onBoth(t, func(r *rig) {
		old, recent := r.owe(dollar), r.owe(2*dollar)
		r.requirePaidOnce(old)
		r.chain.Mine(recentBlocks)
		r.requirePaidOnce(recent)
		head := r.chain.Head()
		read := func() (tags []wire.SettlementID, _ error) {
			movements, err := r.sender.Movements(r.t.Context(), 0, head, head, noPayments{})
			for _, m := range movements {
				tags = append(tags, m.Settlement)
			}
			return tags, err
		}
		tags, err := read()
		r.NoError(err)
		r.Equal([]wire.SettlementID{old.SettlementID, recent.SettlementID}, tags)

		r.proxy.Before("eth_getLogs", func(call *evmtest.Call) error {
			if strings.Contains(string(call.Params[0]), "blockHash") {
				return errBroken
			}
			call.Result = jsontext.Value("[]")
			return nil
		})
		_, err = read()
		r.Error(err)
	})
}

func TestAnotherServersPayoutHoldsTheRail(t *testing.T) {
	for name, signedToo := range map[string]bool{"under a new nonce": false, "under the nonce of one in flight": true} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(r *rig) {
				own := r.owe(dollar)
				if signedToo {
					r.proxy.Before(send, swallow)
					r.offer(own)
					r.proxy.Before(send, nil)
				}
				twin := *r
				twin.emptyStore()
				twin.requirePaidOnce(twin.owe(dollar))

				sends := r.proxy.Count(send)
				r.offer(own)
				r.ErrorIs(r.sender.Ready(), persistence.ErrHeld)
				r.restart()
				r.offer(own)
				r.Equal(sends, r.proxy.Count(send))
			})
		})
	}
}
