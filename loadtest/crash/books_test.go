package crash

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// entry is the part of a history entry that the checks read.
type entry struct {
	Hash  wire.Digest `json:"hash"`
	Input struct {
		Sig     string               `json:"sig"`
		Fact    string               `json:"fact"`
		Party   wire.PartyID         `json:"party"`
		Payouts engine.PayoutReports `json:"payouts"`
	} `json:"input"`
}

// checkBooks holds the histories against all that the server ever said, and its ledger against the histories.
func (t *trial) checkBooks(pacts []*engine.Pact) {
	listed := map[string]bool{}
	var paidIn, escrowed, paidOut money.Amount
	for _, p := range pacts {
		require.False(t, listed[p.ID.String()], "pact %s is listed twice", p.ID)
		listed[p.ID.String()] = true
		entries := t.audit(p)
		t.checkTestimony(p, entries)
		t.checkPaidOnce(p, entries)
		for _, blob := range p.Blobs {
			_, err := t.client(t.keys[blob.By]).Download(t.Context(), p.ID, blob.Hash, io.Discard)
			assert.NoError(t, err, "a blob of pact %s", p.ID)
		}

		for _, e := range entries {
			if e.Input.Fact == "paymentConfirmed" {
				paidIn += p.Party(e.Input.Party).Stake()
			}
		}
		for _, party := range p.Parties {
			if !p.State.Ended() {
				escrowed += party.PaidPot + party.PaidBond
			}
		}
		for _, payout := range p.Payouts {
			paidOut += payout.Amount
		}
	}
	for id := range t.witness.pacts {
		assert.True(t, listed[id], "pact %s is gone", id)
	}
	assert.Positive(t, paidOut)
	assert.Equal(t, paidIn, escrowed+paidOut, "money is not conserved")
	assert.Equal(t, map[string]money.Amount{"paid_in": paidIn, "escrowed": escrowed, "owed": 0, "paid_out": paidOut}, t.ledger(wire.Mock))
}

func (t *trial) audit(p *engine.Pact) []entry {
	history, err := t.client(wire.Key{}).History(t.Context(), p.ID)
	require.NoError(t, err)
	replayed, err := engine.Audit(history)
	require.NoError(t, err, "the history of pact %s", p.ID)
	require.Equal(t, string(wire.MustCanonical(replayed)), string(wire.MustCanonical(p)), "the stored pact is not what its history gives")

	entries := make([]entry, len(history.Entries))
	for i, raw := range history.Entries {
		require.NoError(t, json.Unmarshal(raw, &entries[i]))
	}
	return entries
}

func (t *trial) checkTestimony(p *engine.Pact, entries []entry) {
	said := t.witness.about(p.ID.String())
	signatures := map[string]bool{}
	for _, e := range entries {
		signatures[e.Input.Sig] = true
	}
	for _, signature := range said.signatures {
		assert.True(t, signatures[signature], "pact %s lost the answered call %s", p.ID, signature)
	}
	for head, version := range said.heads {
		assert.True(t, version <= p.Version && entries[version-1].Hash == head, "pact %s lost version %d, which was shown", p.ID, version)
	}
	for _, shown := range said.payouts {
		if shown.Status == engine.Pending {
			shown.Status, shown.Reference = engine.Paid, referenceOf(p, shown.SettlementID)
		}
		assert.Contains(t, p.Payouts, shown, "a payout of pact %s changed after it was shown", p.ID)
	}
}

func referenceOf(p *engine.Pact, id wire.SettlementID) string {
	for _, payout := range p.Payouts {
		if payout.SettlementID == id {
			return payout.Reference
		}
	}
	return ""
}

func (t *trial) checkPaidOnce(p *engine.Pact, entries []entry) {
	payments := map[wire.SettlementID]int{}
	for _, e := range entries {
		for _, report := range e.Input.Payouts {
			if report.Status == engine.Paid {
				payments[report.SettlementID]++
			}
		}
	}
	assert.Len(t, payments, len(p.Payouts), "the payouts of pact %s", p.ID)
	for _, payout := range p.Payouts {
		assert.Equal(t, engine.Paid, payout.Status, "payout %s", payout.SettlementID)
		assert.Equal(t, 1, payments[payout.SettlementID], "payments of %s", payout.SettlementID)
	}
}

// ledger reads a rail's accounts from /metrics.
func (t *trial) ledger(rail wire.Rail) map[string]money.Amount {
	status, metrics := t.get("/metrics")
	require.Equal(t, http.StatusOK, status)

	accounts := map[string]money.Amount{}
	for line := range strings.Lines(metrics) {
		if rest, ok := strings.CutPrefix(line, fmt.Sprintf(`pact_ledger_units{rail=%q,account="`, rail)); ok {
			account, value, _ := strings.Cut(rest, `"} `)
			units, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			require.NoError(t, err, line)
			accounts[account] = money.Amount(units)
		}
	}
	return accounts
}
