package badgerstore

import (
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
	type commit struct {
		number  uint64
		entries []jsontext.Value
	}
	var commits []commit
	err := s.view(func(r reader) error {
		snapshot, err := r.snapshot(serial)
		if err != nil {
			return err
		}
		return r.eachHistoryRow(snapshot, func(_, change uint64, entries []byte) (bool, error) {
			commits = append(commits, commit{number: change})
			return true, json.Unmarshal(fmt.Appendf(nil, "[%s]", entries), &commits[len(commits)-1].entries)
		})
	})
	var pact *engine.Pact
	for _, c := range commits {
		if err != nil {
			break
		}
		var step engine.Transition
		if step, err = engine.Retrace(pact, c.entries); err == nil {
			changes := sortByParty(pact, step.Pact, step.Postings, step.Notices)
			pact, err = step.Pact, s.write(func(b *batch) error {
				b.recordParties(changes, c.number)
				return nil
			})
		}
	}
	if err != nil {
		return fmt.Errorf("pact number %d: %w", serial, err)
	}
	return nil
}
