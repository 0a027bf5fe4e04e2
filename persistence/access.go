package persistence

import (
	"pact/engine/access"
	"pact/engine/wire"
)

// Access is the part of a Store that keeps invitations. It expects one writer at a time.
type Access interface {
	// CommitAccess writes a change whole or not at all.
	CommitAccess(change AccessChange) error
	// Member returns access.Stranger for an unknown party.
	Member(party wire.PartyID) (access.Member, error)
	// PendingMembers visits the pending parties, longest waiting first, until visit returns false.
	PendingMembers(visit func(access.Member) (more bool)) error
	// DueNotice returns the member whose mail has been due the longest at now.
	DueNotice(now wire.Millis) (_ access.Member, found bool, _ error)
	EmailRule(pattern access.Pattern) (_ access.Rule, found bool, _ error)
	// AccessOutcome returns "" for a call that has not taken effect.
	AccessOutcome(call wire.Digest) (AccessOutcome, error)
	// DropExpiredCodes deletes up to limit codes, and each member that had nothing else. It may run beside the writer.
	DropExpiredCodes(now wire.Millis, limit int) error
}

// AccessOutcome is how an access call took effect.
type AccessOutcome string

// The outcomes.
const (
	AccessDone       AccessOutcome = "done"
	AccessWrongGuess AccessOutcome = "wrong"
)

// AccessChange is the effect of one call, or of the server's own work if Outcome is "".
type AccessChange struct {
	Call    wire.Digest
	Outcome AccessOutcome
	Members []access.Member
	Rule    *access.Rule
}
