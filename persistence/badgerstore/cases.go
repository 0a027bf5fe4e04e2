package badgerstore

import (
	"cmp"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

const tableCase = 'd' // pact id → persistence.Case

func caseKey(id wire.PactID) key { return append(table(tableCase), id[:]...) }

// SaveCase implements persistence.Store.
func (s *Store) SaveCase(pact *engine.Pact, c persistence.Case) error {
	job := queueKey(engine.QueueVerdicts, persistence.Ticket{At: pact.Agenda()[engine.QueueVerdicts], Pact: pact.ID})
	return s.write(func(b *batch) error {
		if open, err := b.exists(job); err != nil || !open {
			return cmp.Or(err, persistence.ErrCaseClosed)
		}
		var old persistence.Case
		if _, err := b.decode(caseKey(pact.ID), &old); err != nil {
			return err
		}
		if !pact.Rail.Live() {
			b.Tally.MockBlobBytes += c.Size - old.Size
		}
		b.replaceCase(pact, old, c)
		b.useDossier(pact.ID, old, c)
		return nil
	})
}

// Case implements persistence.Store.
func (s *Store) Case(id wire.PactID) (c persistence.Case, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(caseKey(id), &c)
		return err
	})
	return c, err
}

// Referrals implements persistence.Store.
func (s *Store) Referrals() int64 { return s.head.Load().Referrals }

// LiveReferrals implements persistence.Store.
func (s *Store) LiveReferrals() int64 { return s.head.Load().LiveReferrals }

// closeCase keeps only the dossier's hash and size once a dispute is over, so that the parties can still download it.
func (b *batch) closeCase(before, after *engine.Pact) {
	if before == nil || !before.Judging() || after.Judging() {
		return
	}
	var old persistence.Case
	found, err := b.decode(caseKey(after.ID), &old)
	if b.fail(err); found {
		b.replaceCase(after, old, persistence.Case{Dossier: old.Dossier, Size: old.Size})
	}
}

func (b *batch) replaceCase(pact *engine.Pact, old, next persistence.Case) {
	if old.Referred() {
		b.countReferrals(pact.Rail, -1)
	}
	if next.Referred() {
		b.countReferrals(pact.Rail, +1)
	}
	if next.Frozen() || next.Referred() {
		b.encode(caseKey(pact.ID), next)
	} else {
		b.delete(caseKey(pact.ID))
	}
}

func (h *head) countReferrals(rail wire.Rail, more int64) {
	if h.Referrals += more; rail.Live() {
		h.LiveReferrals += more
	}
}

func hearingsKey(day int64) key { return key("#hearings").number(uint64(day)) }

// MockHearings implements persistence.Store.
func (s *Store) MockHearings(day int64) (held int, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(hearingsKey(day), &held)
		return err
	})
	return held, err
}

// CountMockHearing implements persistence.Store.
func (s *Store) CountMockHearing(day int64, limit int) (counted bool, err error) {
	err = s.write(func(b *batch) error {
		var held int
		_, err := b.decode(hearingsKey(day), &held)
		if counted = err == nil && held < limit; counted {
			b.encode(hearingsKey(day), held+1)
		}
		return err
	})
	return counted, err
}
