package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine/ledger"
	"pact/engine/money"
)

func post(kind ledger.Kind, amount money.Amount) ledger.Posting {
	return ledger.Posting{Kind: kind, Amount: amount}
}

func TestMoneyMovesFromEscrowToOwedToPaidOut(t *testing.T) {
	book, err := ledger.Book{}.PostAll([]ledger.Posting{
		post(ledger.Deposit, 100), post(ledger.Bond, 30),
		post(ledger.Pooled, 100), post(ledger.Share, 100),
		post(ledger.Forfeit, 10), post(ledger.Fee, 10), post(ledger.Refund, 15),
		post(ledger.Payout, 100),
	})
	require.NoError(t, err)
	require.Equal(t, ledger.Book{
		PaidIn: money.TotalOf(130), Escrowed: money.TotalOf(5), Owed: money.TotalOf(25), PaidOut: money.TotalOf(100),
	}, book)
	require.Equal(t, money.TotalOf(30), book.Liabilities())
}

func TestPostingsThatMakeOrLoseMoneyFail(t *testing.T) {
	funded, err := ledger.Book{}.Post(post(ledger.Deposit, 100))
	require.NoError(t, err)
	for _, c := range []struct {
		want     string
		postings []ledger.Posting
	}{
		{"overdraws", []ledger.Posting{post(ledger.Refund, 101)}},
		{"overdraws", []ledger.Posting{post(ledger.Refund, 100), post(ledger.Payout, 100), post(ledger.Payout, 100)}},
		{"do not balance", []ledger.Posting{post(ledger.Pooled, 100), post(ledger.Share, 99)}},
		{"do not balance", []ledger.Posting{post(ledger.Fee, 1)}},
		{"of -1 units", []ledger.Posting{post(ledger.Deposit, -1)}},
		{"unknown kind", []ledger.Posting{post("gift", 1)}},
	} {
		_, err := funded.PostAll(c.postings)
		require.ErrorContains(t, err, c.want)
	}
}
