//go:build rails

package onchain

import (
	"errors"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/rails/evm/evmtest"
)

var tempoFeeManager = common.HexToAddress("0xfeec000000000000000000000000000000000000")

// checkBooks waits until the server has nothing left to do, and holds its ledger against the chain.
func (w *world) checkBooks() {
	w.chain.Automine(true)
	w.until("no payout or attempt is pending", func() bool {
		w.chain.Mine(1)
		pending := w.health().Pending
		return pending.Payouts == 0 && pending.FundingAttempts == 0
	})
	w.chain.Mine(1) // a stray transaction would land now

	var paidIn, escrowed, paidOut money.Total
	for _, a := range w.agents {
		book := a.checkStatement()
		paidIn, escrowed, paidOut = paidIn.Plus(book.PaidIn), escrowed.Plus(book.Escrowed), paidOut.Plus(book.PaidOut)
		assert.Zero(w, book.Owed)
	}
	assert.Equal(w, paidIn.String(), escrowed.Plus(paidOut).String(), "all that came in and did not go out is in escrow")
	held := money.TotalOf(money.Amount(w.chain.Balance(w.escrow.Address) + w.feesPaidBy(w.escrow.Address) - reserve))
	assert.Equal(w, escrowed.String(), held.String(), "the escrow's tokens, apart from the reserve and its fees")
	w.until("/health shows the same", func() bool {
		w.chain.Mine(1)
		rail := w.health().PaymentRails[w.rail]
		return rail.Ready && rail.Solvency.Liabilities == escrowed && rail.Solvency.Balance == money.TotalOf(money.Amount(w.chain.Balance(w.escrow.Address)))
	})

	reader := w.treasury.sdk()
	page, err := reader.List(w.ctx, client.Filter{})
	require.NoError(w, err)
	for _, p := range page.Pacts {
		_, err := reader.Audit(w.ctx, p.ID)
		if _, decided := errors.AsType[engine.OperatorDecided](err); !decided || !w.restored {
			assert.NoError(w, err)
		}
	}
}

// checkStatement holds an agent's totals against its transfers, each of which its statement must name.
func (a *agent) checkStatement() ledger.Book {
	w := a.w
	statement, err := a.sdk().Statement(w.ctx, a.key.Party(), "")
	require.NoError(w, err)
	book := statement.Totals[w.rail]
	in, out := w.chain.Transfers(a.wallet.Address, w.escrow.Address), w.chain.Transfers(w.escrow.Address, a.wallet.Address)
	assert.Equal(w, money.TotalOf(money.Amount(sum(in))).String(), book.PaidIn.String(), "paid in by %s", a.key)
	assert.Equal(w, money.TotalOf(money.Amount(sum(out))).String(), book.PaidOut.String(), "paid out to %s", a.key)
	assert.Equal(w, wealth-sum(in)+sum(out)-w.feesPaidBy(a.wallet.Address), w.chain.Balance(a.wallet.Address), "the balance of %s", a.key)

	var references strings.Builder
	for _, line := range statement.Entries {
		references.WriteString(line.Reference + " ")
	}
	for _, transfer := range slices.Concat(in, out) {
		assert.Contains(w, references.String(), transfer.Tx.Hex(), "the statement of %s", a.key)
	}
	return book
}

// feesPaidBy is in tokens, so it is 0 on Base.
func (w *world) feesPaidBy(address common.Address) uint64 {
	return sum(w.chain.Transfers(address, tempoFeeManager))
}

func sum(transfers []evmtest.Transfer) (units uint64) {
	for _, transfer := range transfers {
		units += transfer.Units
	}
	return units
}
