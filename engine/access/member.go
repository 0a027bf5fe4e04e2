package access

import (
	"crypto/subtle"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// The life of a code.
const (
	CodeLife   wire.Millis = 10 * 60 * 1000
	MaxGuesses             = 5
)

// The mail that tells of an approval is tried again after a minute, and then after twice as long each time.
const (
	firstNoticePause wire.Millis = 60 * 1000
	maxNoticeTries               = 10
)

var (
	// ErrNotInvited has the exact message that clients look for.
	ErrNotInvited = refusal.New(refusal.AccessRequired, "access_required")
	// ErrWrongCode answers a guess that was counted.
	ErrWrongCode = refusal.New(refusal.WrongCode, "the code is wrong; only the newest one works, and only for %d guesses", MaxGuesses)
	// ErrNoCode answers a guess at nothing.
	ErrNoCode = refusal.New(refusal.WrongCode, "this party has no live code: one lasts 10 minutes and %d guesses, and works once; request a new one", MaxGuesses)
)

// Member is all that a server keeps about a party's access.
type Member struct {
	Applicant
	Status      Status      `json:"status"`
	Code        Code        `json:"code,omitzero"`
	NoticeAt    wire.Millis `json:"noticeAt,omitzero"` // when to mail the approval
	NoticeTries int         `json:"noticeTries,omitzero"`
}

// Code is a mailed code that has not been handed in.
type Code struct {
	Hash      wire.Digest `json:"hash"`
	Email     Email       `json:"email"`
	UseCase   string      `json:"useCase,omitzero"`
	ExpiresAt wire.Millis `json:"expiresAt"`
	Guesses   int         `json:"guesses,omitzero"`
}

// Rule is the admin's word on an address or a domain.
type Rule struct {
	Pattern  Pattern `json:"pattern"`
	Approved bool    `json:"approved"`
	Note     string  `json:"note,omitzero"`
}

// Stranger is a party of which nothing is kept.
func Stranger(party wire.PartyID) Member {
	return Member{Applicant: Applicant{Party: party}, Status: None}
}

// Guess spends a guess, or fails with ErrNoCode. The right code proves the address, and puts the party in the queue.
func (m *Member) Guess(hash wire.Digest, now wire.Millis) (right bool, err error) {
	if now >= m.Code.ExpiresAt {
		return false, ErrNoCode
	}
	if subtle.ConstantTimeCompare(hash[:], m.Code.Hash[:]) != 1 {
		if m.Code.Guesses++; m.Code.Guesses >= MaxGuesses {
			m.Code = Code{}
		}
		return false, nil
	}
	m.Email, m.UseCase, m.VerifiedAt, m.Code = m.Code.Email, m.Code.UseCase, now, Code{}
	if m.Status != Allowed {
		m.Status = Pending
	}
	return true, nil
}

// AwaitsRule reports whether an approved address is all that the party lacks.
func (m *Member) AwaitsRule() bool { return m.Status == Pending && !m.WasRevoked }

// Allow lets the party in, and queues a mail to it if it has proved an address.
func (m *Member) Allow(now wire.Millis) {
	if m.Status != Allowed && m.Email != "" {
		m.NoticeAt, m.NoticeTries = now, 0
	}
	m.Status, m.WasRevoked = Allowed, false
}

// Revoke shuts the party out until the admin allows it again.
func (m *Member) Revoke() { m.Status, m.WasRevoked, m.NoticeAt = Revoked, true, 0 }

// NoticeTried records a try to mail the approval.
func (m *Member) NoticeTried(sent bool, now wire.Millis) {
	m.NoticeAt = now + firstNoticePause<<m.NoticeTries
	if m.NoticeTries++; sent || m.NoticeTries >= maxNoticeTries {
		m.NoticeAt = 0
	}
}
