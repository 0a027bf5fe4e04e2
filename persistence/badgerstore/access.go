package badgerstore

import (
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"pact/engine/access"
	"pact/engine/wire"
	"pact/persistence"
)

const (
	tableAccess      = 'x' // party → access.Member
	tableAccessQueue = 'X' // queue, time, party → party
	tableEmailRule   = 'y' // pattern → access.Rule
	tableAccessCall  = 'Y' // digest → outcome
)

var (
	pendingQueue = key{tableAccessQueue, 'p'}
	noticeQueue  = key{tableAccessQueue, 'n'}
	codeQueue    = key{tableAccessQueue, 'c'}
)

func accessKey(party wire.PartyID) key { return table(tableAccess).name(string(party)) }

func emailRuleKey(pattern access.Pattern) key { return append(table(tableEmailRule), pattern...) }

func accessCallKey(call wire.Digest) key { return append(table(tableAccessCall), call[:]...) }

func accessQueueKeys(m access.Member) (keys []key) {
	if m.Status == access.Pending {
		keys = append(keys, pendingQueue.number(uint64(m.VerifiedAt)).name(string(m.Party)))
	}
	if m.NoticeAt != 0 {
		keys = append(keys, noticeQueue.number(uint64(m.NoticeAt)).name(string(m.Party)))
	}
	if m.Code.ExpiresAt != 0 {
		keys = append(keys, codeQueue.number(uint64(m.Code.ExpiresAt)).name(string(m.Party)))
	}
	return keys
}

// CommitAccess implements persistence.Access.
func (s *Store) CommitAccess(change persistence.AccessChange) error {
	return s.write(func(b *batch) error {
		var stale []key
		for _, member := range change.Members {
			before, err := b.accessMember(member.Party)
			if err != nil {
				return err
			}
			stale = append(stale, accessQueueKeys(before)...)
		}
		for _, row := range stale {
			b.delete(row)
		}
		for _, member := range change.Members {
			b.encode(accessKey(member.Party), member)
			for _, row := range accessQueueKeys(member) {
				b.set(row, []byte(member.Party))
			}
		}
		if change.Rule != nil {
			b.encode(emailRuleKey(change.Rule.Pattern), change.Rule)
		}
		if change.Outcome != "" {
			b.set(accessCallKey(change.Call), []byte(change.Outcome))
		}
		return nil
	})
}

// Member implements persistence.Access.
func (s *Store) Member(party wire.PartyID) (member access.Member, err error) {
	err = s.view(func(r reader) error {
		member, err = r.accessMember(party)
		return err
	})
	return member, err
}

func (r reader) accessMember(party wire.PartyID) (access.Member, error) {
	member := access.Stranger(party)
	_, err := r.decode(accessKey(party), &member)
	return member, err
}

// PendingMembers implements persistence.Access.
func (s *Store) PendingMembers(visit func(access.Member) bool) error {
	return s.queuedMembers(pendingQueue, visit)
}

// DueNotice implements persistence.Access.
func (s *Store) DueNotice(now wire.Millis) (first access.Member, found bool, err error) {
	err = s.queuedMembers(noticeQueue, func(member access.Member) bool {
		first, found = member, member.NoticeAt <= now
		return false
	})
	return first, found, err
}

func (s *Store) queuedMembers(queue key, visit func(access.Member) bool) error {
	return s.view(func(r reader) error {
		return r.scan(queue, queue, func(_ []byte, item *badger.Item) (bool, error) {
			party, err := copyValue(item)
			if err != nil {
				return false, fmt.Errorf("read a queue of members: %w", err)
			}
			member, err := r.accessMember(wire.PartyID(party))
			return err == nil && visit(member), err
		})
	})
}

// EmailRule implements persistence.Access.
func (s *Store) EmailRule(pattern access.Pattern) (rule access.Rule, found bool, err error) {
	err = s.view(func(r reader) error {
		found, err = r.decode(emailRuleKey(pattern), &rule)
		return err
	})
	return rule, found, err
}

// AccessOutcome implements persistence.Access.
func (s *Store) AccessOutcome(call wire.Digest) (outcome persistence.AccessOutcome, err error) {
	err = s.view(func(r reader) error {
		_, err := r.get(accessCallKey(call), func(value []byte) error {
			outcome = persistence.AccessOutcome(value)
			return nil
		})
		return err
	})
	return outcome, err
}
