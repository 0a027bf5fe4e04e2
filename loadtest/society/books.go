package society

import (
	"sync"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// books are an agent's own accounts. It never reads its statement to keep them.
type books struct {
	mu       sync.Mutex
	budget   money.Amount
	cash     money.Amount
	staked   money.Amount // in pacts that have not paid out
	work     money.Amount // the worth of work received, less the cost of work done
	accounts map[wire.PactID]account
}

// account is an agent's money in one pact.
type account struct {
	paid, received money.Amount
	closed         bool
}

func newBooks(budget money.Amount) *books {
	return &books{budget: budget, cash: budget, accounts: map[wire.PactID]account{}}
}

// open reports whether the account is new.
func (b *books) open(id wire.PactID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	known, found := b.accounts[id]
	b.accounts[id] = known
	return !found
}

func (b *books) has(id wire.PactID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, found := b.accounts[id]
	return found
}

// stake moves cash into a pact, or back if amount is negative. It reports whether there was enough.
func (b *books) stake(id wire.PactID, amount money.Amount) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if amount > b.cash {
		return false
	}
	b.cash -= amount
	b.staked += amount
	b.accounts[id] = account{paid: b.accounts[id].paid + amount}
	return true
}

func (b *books) close(id wire.PactID, received money.Amount) {
	b.mu.Lock()
	defer b.mu.Unlock()
	paid := b.accounts[id].paid
	b.cash += received
	b.staked -= paid
	b.accounts[id] = account{paid, received, true}
}

func (b *books) addWork(worth money.Amount) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.work += worth
}

// gain is how much the agent's wealth has grown, in money and in work.
func (b *books) gain() (inMoney, inWork money.Amount) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cash + b.staked - b.budget, b.work
}

func payoutTo(p *engine.Pact, party wire.PartyID) (sum money.Amount) {
	for _, payout := range p.Payouts {
		if payout.Party == party && payout.Status == engine.Paid {
			sum += payout.Amount
		}
	}
	return sum
}
