package access

import (
	"fmt"
	"time"

	"pact/engine/access"
	"pact/engine/wire"
	"pact/persistence"
)

const noticeInterval = 500 * time.Millisecond

// A mail holds nothing that its requester wrote, so it cannot carry a message to a stranger.
const (
	codeSubject = "Your Pact access code"
	codeBody    = `Your code is %s

It was requested on the Pact server at
%s
for the party
%s

Within 10 minutes, run "pact verify" as that party and enter the code.
If you did not ask for it, ignore this mail and pass the code to no one.
`
	noticeSubject = "Your Pact access is approved"
	noticeBody    = `The Pact server at
%s
has approved the party
%s

It may now create and fund pacts, and publish and accept offers.
`
)

func (a *Access) send(kind string, party wire.PartyID, to access.Email, subject, body string) (sent bool) {
	err := a.Mail.Send(string(to), subject, body)
	result := "sent"
	if err != nil {
		result = "failed"
		a.supervisor.Log.Error("cannot send a mail", "kind", kind, "party", party, "error", err)
	}
	a.supervisor.Metrics.GetOrCreateCounter(fmt.Sprintf("pact_mails_total{kind=%q,result=%q}", kind, result)).Inc()
	return err == nil
}

// sendNotices mails the approvals that are due. They are queued in the store, so a restart loses none.
func (a *Access) sendNotices(stopping func() bool) error {
	for !stopping() {
		due, found, err := a.Store.DueNotice(a.Clock())
		if err != nil || !found {
			return err
		}
		// Booked as failed first: a store that takes no writes must not cause a mail at every tick.
		if err := a.noticeTried(due.Party, false); err != nil {
			return err
		}
		if a.send("approval", due.Party, due.Email, noticeSubject, fmt.Sprintf(noticeBody, a.PublicURL, due.Party)) {
			if err := a.noticeTried(due.Party, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Access) noticeTried(party wire.PartyID, sent bool) error {
	a.writing.Lock()
	defer a.writing.Unlock()
	member, err := a.Store.Member(party)
	if err != nil || member.NoticeAt == 0 {
		return err
	}
	member.NoticeTried(sent, a.Clock())
	return a.Store.CommitAccess(persistence.AccessChange{Members: []access.Member{member}})
}
