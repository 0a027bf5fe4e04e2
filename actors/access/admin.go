package access

import (
	"cmp"
	"slices"

	"pact/engine/access"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/persistence"
)

// maxListed bounds the parties that one call lists or approves.
const maxListed = 500

// Administer does what the admin says. A repeat changes nothing, and answers with the present status.
func (a *Access) Administer(envelope *wire.SignedCall) (access.AdminAnswer, error) {
	if envelope.Signer != a.Admin {
		return access.AdminAnswer{}, refusal.New(refusal.Forbidden, "only the party that the server's PACT_ADMIN_PARTY names may do this")
	}
	call, err := access.ParseAdmin(envelope)
	if err != nil {
		return access.AdminAnswer{}, err
	}
	answer := access.AdminAnswer{OK: true, Target: call.Target}
	switch call.Action {
	case access.ListPending:
		err = a.listPending(envelope, &answer)
	case access.Allow, access.Revoke:
		err = a.setStatus(envelope, call, &answer)
	default:
		err = a.setRule(envelope, call, &answer)
	}
	return answer, err
}

func (a *Access) listPending(envelope *wire.SignedCall, answer *access.AdminAnswer) error {
	if err := wire.CheckFresh(envelope.IssuedAt, a.Clock()); err != nil {
		return err
	}
	answer.Pending = []access.Applicant{}
	return a.Store.PendingMembers(func(member access.Member) bool {
		if answer.More = len(answer.Pending) == maxListed; !answer.More {
			answer.Pending = append(answer.Pending, member.Applicant)
		}
		return !answer.More
	})
}

func (a *Access) setStatus(envelope *wire.SignedCall, call access.AdminCall, answer *access.AdminAnswer) error {
	party := wire.PartyID(call.Target)
	if party == a.Admin && call.Action == access.Revoke {
		return refusal.Field("target", "is the admin, who is always allowed")
	}
	_, err := a.once(envelope, func(change *persistence.AccessChange) error {
		member, err := a.Store.Member(party)
		if member.Note = cmp.Or(call.Note, member.Note); call.Action == access.Allow {
			member.Allow(a.Clock())
		} else {
			member.Revoke()
		}
		change.Members = []access.Member{member}
		return err
	})
	if err != nil {
		return err
	}
	member, err := a.Store.Member(party)
	answer.Status = member.Status
	return err
}

// setRule also lets in those who already wait with an address that the rule approves.
func (a *Access) setRule(envelope *wire.SignedCall, call access.AdminCall, answer *access.AdminAnswer) error {
	rule := access.Rule{Pattern: access.Pattern(call.Target), Approved: call.Action == access.AllowEmail, Note: call.Note}
	_, err := a.once(envelope, func(change *persistence.AccessChange) (err error) {
		if change.Rule = &rule; !rule.Approved {
			return nil
		}
		change.Members, answer.More, err = a.waitingFor(rule.Pattern)
		for i := range change.Members {
			change.Members[i].Allow(a.Clock())
			answer.Approved = append(answer.Approved, change.Members[i].Party)
		}
		return err
	})
	return err
}

// waitingFor returns the members that an approval of pattern lets in.
func (a *Access) waitingFor(pattern access.Pattern) (members []access.Member, more bool, err error) {
	err = a.Store.PendingMembers(func(member access.Member) bool {
		if !member.AwaitsRule() || !slices.Contains(member.Email.Patterns(), pattern) {
			return true
		}
		if more = len(members) == maxListed; !more {
			members = append(members, member)
		}
		return !more
	})
	// An address's own rule wins over its domain's.
	members = slices.DeleteFunc(members, func(member access.Member) bool {
		own, found, readErr := a.Store.EmailRule(access.Pattern(member.Email))
		err = cmp.Or(err, readErr)
		return found && !own.Approved && own.Pattern != pattern
	})
	return members, more, err
}
