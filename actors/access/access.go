// Package access decides who is invited: it mails codes, checks them, and does what the admin says.
package access

import (
	"sync"

	"golang.org/x/sync/singleflight"

	"pact/actors/access/mail"
	"pact/actors/supervise"
	"pact/engine/access"
	"pact/engine/wire"
	"pact/persistence"
)

// Config is what Access works with.
type Config struct {
	Mode  access.Mode
	Admin wire.PartyID
	Store persistence.Access
	Clock wire.Clock
	Mail  *mail.Sender // nil without mail settings
	// PublicURL names the server in its mails.
	PublicURL string
	// CodeSecret keys the hashes of codes. Without it, a copy of the store would give six digits away.
	CodeSecret wire.Digest
}

// Access is the only writer of invitations. Calls run on their callers' goroutines.
type Access struct {
	Config
	supervisor *supervise.Supervisor
	notices    *supervise.Ticker

	writing  sync.Mutex // held from a change's first read to its commit, and never while mailing
	requests singleflight.Group
	mailing  chan struct{}
}

// Start returns a running Access.
func Start(system *supervise.System, config Config) *Access {
	a := &Access{Config: config, supervisor: system.Supervisor("access"), mailing: make(chan struct{}, maxCodesInFlight)}
	if a.Mail != nil {
		a.notices = a.supervisor.Every(noticeInterval, a.sendNotices)
	}
	return a
}

// Stop waits for the approval that is being mailed.
func (a *Access) Stop() {
	if a.notices != nil {
		a.notices.Stop()
	}
}

// Status reads nothing on an open server.
func (a *Access) Status(party wire.PartyID) (access.Status, error) {
	if a.Mode == access.Open || party == a.Admin {
		return access.Allowed, nil
	}
	member, err := a.Store.Member(party)
	return member.Status, err
}

// TookEffect reports whether an access call was applied before.
func (a *Access) TookEffect(call *wire.SignedCall) bool {
	outcome, err := a.Store.AccessOutcome(call.Digest())
	return err == nil && outcome != ""
}

// recall returns the outcome of a call that has taken effect, and refuses any other that is stale.
func (a *Access) recall(call *wire.SignedCall) (persistence.AccessOutcome, error) {
	outcome, err := a.Store.AccessOutcome(call.Digest())
	if err != nil || outcome != "" {
		return outcome, err
	}
	return "", wire.CheckFresh(call.IssuedAt, a.Clock())
}

// once commits the change that decide fills in, unless the call has taken effect before.
func (a *Access) once(call *wire.SignedCall, decide func(*persistence.AccessChange) error) (persistence.AccessOutcome, error) {
	a.writing.Lock()
	defer a.writing.Unlock()
	if outcome, err := a.recall(call); err != nil || outcome != "" {
		return outcome, err
	}
	change := persistence.AccessChange{Call: call.Digest(), Outcome: persistence.AccessDone}
	if err := decide(&change); err != nil {
		return "", err
	}
	return change.Outcome, a.Store.CommitAccess(change)
}

// approved reports whether the closest rule for an address lets it in.
func (a *Access) approved(email access.Email) (bool, error) {
	for _, pattern := range email.Patterns() {
		if rule, found, err := a.Store.EmailRule(pattern); err != nil || found {
			return rule.Approved, err
		}
	}
	return false, nil
}
