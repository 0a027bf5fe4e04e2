package badgerstore

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"pact/engine"
	"pact/persistence"
)

// rebuildWorkers is far above the number of cores, so that their writes share commits.
const rebuildWorkers = 64

// HalfRebuilt reports whether a RebuildParties began and did not finish.
func (s *Store) HalfRebuilt() bool { return s.head.Load().Rebuilding }

// RebuildParties makes every track record, statement and feed afresh from the
// histories. Cursors stay good. Nothing else may use the store meanwhile.
func (s *Store) RebuildParties() (pacts uint64, err error) {
	if err := s.markRebuilding(true); err != nil {
		return 0, err
	}
	if err := s.db.DropPrefix(table(tableJournal), table(tableStanding), table(tableMet)); err != nil {
		return 0, err
	}
	var workers errgroup.Group
	workers.SetLimit(rebuildWorkers)
	last := s.head.Load().LastSerial
	for serial := persistence.Serial(1); serial <= last; serial++ {
		workers.Go(func() error { return s.rebuildFrom(serial) })
	}
	if err := workers.Wait(); err != nil {
		return 0, err
	}
	return uint64(last), s.markRebuilding(false)
}

func (s *Store) markRebuilding(rebuilding bool) error {
	return s.write(func(b *batch) error {
		b.Rebuilding = rebuilding
		b.recent.forget()
		b.encode(keyHead, b.head)
		return nil
	})
}

func (s *Store) rebuildFrom(serial persistence.Serial) error {
	var commits []retraced
	err := s.view(func(r reader) error {
		snapshot, err := r.snapshot(serial)
		if err == nil {
			commits, err = r.retrace(snapshot)
		}
		return err
	})
	for _, c := range commits {
		if err != nil {
			break
		}
		err = s.write(func(b *batch) error {
			b.recordParties(c.parties, c.number)
			return nil
		})
	}
	if err != nil {
		return fmt.Errorf("pact number %d: %w", serial, err)
	}
	return nil
}

// retraced is one row of a history, and what the rules make of it.
type retraced struct {
	engine.Transition
	number  uint64 // of the change
	parties partyChanges
}

// retrace replays a stored history, with its signatures. It takes only the serial and the terms from the snapshot.
func (r reader) retrace(of *persistence.Snapshot) (commits []retraced, _ error) {
	var pact *engine.Pact
	var version uint64
	err := r.eachHistoryRow(of, func(firstSeq, change uint64, row []byte) (bool, error) {
		if firstSeq != version {
			return false, fmt.Errorf("entry %d is followed by the row of entry %d", int64(version)-1, firstSeq)
		}
		var entries []jsontext.Value
		if err := json.Unmarshal(fmt.Appendf(nil, "[%s]", row), &entries); err != nil || len(entries) == 0 {
			return false, fmt.Errorf("the row of entry %d is no list of entries", firstSeq)
		}
		step, err := engine.Retrace(pact, entries)
		if err != nil {
			return false, err
		}
		commits = append(commits, retraced{step, change, sortByParty(pact, step.Pact, step.Postings, step.Notices)})
		pact, version = step.Pact, step.Pact.Version
		return true, nil
	})
	if err == nil && pact == nil {
		err = errors.New("it has no entries")
	}
	return commits, err
}
