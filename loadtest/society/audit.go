package society

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"pact/client"
	"pact/engine"
	"pact/engine/ledger"
	"pact/engine/money"
	"pact/engine/wire"
)

const auditWorkers = 16

// auditor compares three accounts of the same money: the histories, the agents' books and the server's statements.
type auditor struct {
	server  *client.Client
	world   *world
	members map[wire.PartyID]*books // nobody writes to them any more

	mu         sync.Mutex
	report     *Report
	treasuries map[wire.PartyID]bool
	fees       map[wire.PactID]money.Amount // of each pact that has paid out, by its history
}

func audit(ctx context.Context, w *world, agents []*agent, report *Report) {
	a := &auditor{
		server: w.connect(wire.Key{}), world: w, report: report,
		members: map[wire.PartyID]*books{}, treasuries: map[wire.PartyID]bool{}, fees: map[wire.PactID]money.Amount{},
	}
	report.Endings, report.Kinds = map[engine.Reason]int{}, map[string]int{}
	for _, reason := range reasons {
		report.Endings[reason] = 0
	}
	pacts := map[wire.PactID]bool{}
	for _, agent := range agents {
		a.members[agent.Party()] = agent.books
		report.Money.Budgets += agent.books.budget
		report.Money.Cash += agent.books.cash
		for id := range agent.books.accounts {
			pacts[id] = true
		}
	}
	report.Pacts = len(pacts)
	checkEach(ctx, a, pacts, a.checkHistory)
	checkEach(ctx, a, a.members, a.checkStatement)
	checkEach(ctx, a, a.treasuries, a.checkTreasury)
	if m := report.Money; m.Cash+m.Escrowed+m.Treasury != m.Budgets {
		a.fault(fmt.Errorf("the agents began with %s, but hold %s, with %s in escrow and %s in the treasury", m.Budgets, m.Cash, m.Escrowed, m.Treasury))
	}
	report.Conserved = report.Faults == 0
}

func checkEach[K comparable, V any](ctx context.Context, a *auditor, subjects map[K]V, check func(context.Context, K) error) {
	var workers errgroup.Group
	workers.SetLimit(auditWorkers)
	for subject := range subjects {
		workers.Go(func() error {
			if err := check(ctx, subject); err != nil {
				a.fault(fmt.Errorf("%v: %w", subject, err))
			}
			return nil
		})
	}
	_ = workers.Wait() // a fault stops no other check
}

func (a *auditor) fault(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.report.Faults++; a.report.Faults <= maxShown {
		a.report.FirstFaults = append(a.report.FirstFaults, err.Error())
	}
}

// checkHistory replays a pact, and holds each party's books against the result.
func (a *auditor) checkHistory(ctx context.Context, id wire.PactID) error {
	p, err := a.server.Audit(ctx, id)
	if err != nil {
		return fmt.Errorf("its history fails: %w", err)
	}
	closed, held := true, money.Amount(0)
	for _, party := range p.Parties {
		books, member := a.members[party.Party]
		if !member {
			return fmt.Errorf("%s, who is not of the society, took part", party.Party)
		}
		own, replayed := books.accounts[id], account{paid: party.PaidPot + party.PaidBond, received: payoutTo(p, party.Party)}
		if err := own.agrees("history", replayed); err != nil {
			return fmt.Errorf("for %s, %w", party.Party, err)
		}
		closed, held = closed && own.closed, held+own.paid-own.received
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	t, _ := a.world.read(p.Terms)
	a.report.Kinds[string(t.Kind)]++
	if !closed {
		a.report.Open++
		a.report.Money.Escrowed += held
		return nil
	}
	a.report.Endings[p.Settlement.Reason]++
	a.treasuries[p.ArbitrationFeeRecipient], a.fees[id] = true, payoutTo(p, p.ArbitrationFeeRecipient)
	return nil
}

// agrees leaves out what an open account has received, since its pact may have ended after the agent last looked.
func (own account) agrees(source string, other account) error {
	if own.paid != other.paid || own.closed && own.received != other.received {
		return fmt.Errorf("the books have %s paid and %s received, but the %s has %s and %s", own.paid, own.received, source, other.paid, other.received)
	}
	return nil
}

func (a *auditor) checkStatement(ctx context.Context, party wire.PartyID) error {
	stated, totals, err := a.statement(ctx, party)
	if err != nil {
		return err
	}
	books := a.members[party]
	for id := range stated {
		if _, known := books.accounts[id]; !known {
			return fmt.Errorf("its statement has money in %s, which is not in its books", id)
		}
	}
	var paid, received money.Amount
	closed := true
	for id, own := range books.accounts {
		if err := own.agrees("statement", stated[id]); err != nil {
			return fmt.Errorf("in %s, %w", id, err)
		}
		paid, received, closed = paid+own.paid, received+own.received, closed && own.closed
	}
	want := ledger.Book{PaidIn: money.TotalOf(paid), PaidOut: money.TotalOf(received)}
	if totals.PaidIn != want.PaidIn || closed && totals != want {
		return fmt.Errorf("its statement's totals are %+v, but its books give %+v", totals, want)
	}
	return nil
}

// checkTreasury looks only at the society's pacts, since a server may have others.
func (a *auditor) checkTreasury(ctx context.Context, treasury wire.PartyID) error {
	stated, _, err := a.statement(ctx, treasury)
	if err != nil {
		return err
	}
	var received money.Amount
	for id, fee := range a.fees {
		if received += stated[id].received; stated[id].received != fee {
			err = fmt.Errorf("the treasury's statement has %s from %s, but the history has %s", stated[id].received, id, fee)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.report.Money.Treasury += received
	return err
}

// statement sums a party's statement by pact, back to the society's start.
func (a *auditor) statement(ctx context.Context, party wire.PartyID) (map[wire.PactID]account, ledger.Book, error) {
	accounts := map[wire.PactID]account{}
	for cursor := ""; ; {
		page, err := a.server.Statement(ctx, party, cursor)
		if err != nil {
			return nil, ledger.Book{}, fmt.Errorf("reading its statement: %w", err)
		}
		for _, line := range page.Entries {
			sum := accounts[line.PactID]
			switch line.Kind {
			case ledger.Deposit, ledger.Bond:
				sum.paid += line.Amount
			case ledger.Payout:
				sum.received += line.Amount
			}
			accounts[line.PactID] = sum
		}
		older := slices.ContainsFunc(page.Entries, func(line engine.StatementLine) bool { return line.At < a.world.opened })
		if cursor = page.NextCursor; older || cursor == "" {
			return accounts, page.Totals[wire.Mock], nil
		}
	}
}
