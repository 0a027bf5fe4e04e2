// Package badgerstore is the persistence.Store on Badger, with its own group commit.
package badgerstore

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/VictoriaMetrics/metrics"
	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/go-json-experiment/json"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/disk"
)

// formatVersion grows with each change to keys or values that an older program would misread.
const formatVersion = 1

// Store implements persistence.Store.
//
// It runs Badger in managed mode: the one committer numbers the commits, and a
// reader sees the last one that was synced. So no read ever waits for an fsync.
type Store struct {
	db     *badger.DB
	folder *folder
	log    *slog.Logger
	salt   wire.Digest

	jobs    chan *job
	head    atomic.Pointer[head]
	failure *atomic.Pointer[error]
	volume  atomic.Pointer[disk.Volume] // nil until Guard
	recent  recentRows
	states  stateCache
	heavy   heavyPacts
	queues  [engine.QueueCount]queueFront
	views   atomic.Uint64

	// Each read or write holds its lock shared. Holding one alone proves that none is under way.
	readers, writers sync.RWMutex
	closed           bool
	stopping         chan struct{}
	background       sync.WaitGroup

	batchSize, batchSeconds *metrics.PrometheusHistogram
}

var _ persistence.Store = (*Store)(nil)

// head is the state after a commit.
type head struct {
	stamp         uint64
	LastSerial    persistence.Serial `json:"lastSerial"`
	LastChange    uint64             `json:"lastChange"`
	Rebuilding    bool               `json:"rebuilding,omitzero"`
	Referrals     int64              `json:"referrals,omitzero"`
	LiveReferrals int64              `json:"liveReferrals,omitzero"`
	Tally         *engine.Tally      `json:"tally"`
	// DeletedBytes counts the large values deleted since the last compact.
	DeletedBytes int64 `json:"deletedBytes,omitzero"`
}

type identity struct {
	Format int         `json:"format"`
	Salt   wire.Digest `json:"salt"`
}

// Open opens the store in dir, and makes it if there is none.
func Open(dir string, log *slog.Logger, set *metrics.Set) (*Store, error) {
	folder, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	failure := new(atomic.Pointer[error])
	db, err := badger.OpenManaged(badgerOptions(dir, badgerLog{log, failure}))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), folder.Close())
	}
	s := &Store{
		db: db, folder: folder, log: log, failure: failure,
		jobs: make(chan *job, maxBatchJobs), stopping: make(chan struct{}),
		batchSize:    set.NewPrometheusHistogramExt("pact_commit_batch_size", metrics.ExponentialBuckets(1, 2, 11)),
		batchSeconds: set.NewPrometheusHistogramExt("pact_commit_seconds", metrics.ExponentialBuckets(0.000125, 2, 16)),
	}
	s.head.Store(&head{stamp: db.MaxVersion(), Tally: engine.NewTally()})
	s.background.Go(s.commitBatches)
	s.background.Go(s.dropOldVersions)
	s.background.Go(s.collectValuesOften)
	s.background.Go(s.shrinkWhenIdle)
	if err := s.recall(); err != nil {
		return nil, errors.Join(fmt.Errorf("the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func badgerOptions(dir string, log badgerLog) badger.Options {
	base := badger.DefaultOptions(dir)
	base.TableSizeMultiplier = 1 // a compaction holds twice a table's size for each table that it builds
	return base.
		WithSyncWrites(true).
		WithDetectConflicts(false). // there is one writer
		WithLogger(log).
		WithMetricsEnabled(false).
		WithMemTableSize(64 << 20).
		WithNumMemtables(3).
		WithNumCompactors(2).
		WithBaseTableSize(8 << 20).
		WithBaseLevelSize(64 << 20).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithValueThreshold(largeValue).
		WithValueLogFileSize(valueLogFileSize).
		WithVerifyValueChecksum(true)
}

// recall reads the store's identity and head, or writes the identity of a new store.
func (s *Store) recall() error {
	var id identity
	last := *s.head.Load()
	err := s.view(func(r reader) error {
		if _, err := r.decode(keyIdentity, &id); err != nil || id.Format > formatVersion {
			return err
		}
		_, err := r.decode(keyHead, &last)
		return err
	})
	switch {
	case err != nil:
		return err
	case id.Format > formatVersion:
		return fmt.Errorf("has format %d, and this program reads up to %d; use a newer pact", id.Format, formatVersion)
	case id.Format != 0:
		s.salt = id.Salt
		s.head.Store(&last)
		return nil
	}
	rand.Read(s.salt[:])
	return s.write(func(b *batch) error {
		b.encode(keyIdentity, identity{formatVersion, s.salt})
		return nil
	})
}

// Tally implements persistence.Store.
func (s *Store) Tally() *engine.Tally { return s.head.Load().Tally }

// Salt implements persistence.Store.
func (s *Store) Salt() wire.Digest { return s.salt }

// Health implements persistence.Store.
func (s *Store) Health() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	if volume := s.volume.Load(); volume != nil && volume.IsFull() {
		return persistence.ErrDiskFull
	}
	return nil
}

// Close waits for the reads and writes under way, and refuses later ones.
func (s *Store) Close() error {
	s.writers.Lock()
	s.readers.Lock()
	wasClosed := s.closed
	s.closed = true
	s.readers.Unlock()
	s.writers.Unlock()
	if wasClosed {
		return nil
	}
	close(s.jobs)
	close(s.stopping)
	s.background.Wait()
	if err := s.folder.makeRoomToFlush(); err != nil {
		return errors.Join(err, s.folder.Close()) // Badger's logs hold every commit, as after a kill
	}
	return errors.Join(s.db.Close(), s.folder.Close())
}

// reader reads one commit. Badger owns the bytes that it hands out.
type reader struct {
	txn *badger.Txn
	*head
	recent *recentRows // the committer's alone
	heavy  *heavyPacts // the readers' alone
}

func (s *Store) view(read func(reader) error) error {
	s.readers.RLock()
	defer s.readers.RUnlock()
	if s.closed {
		return persistence.ErrUnavailable
	}
	s.views.Add(1)
	head := s.head.Load()
	txn := s.db.NewTransactionAt(head.stamp, false)
	defer txn.Discard()
	return read(reader{txn: txn, head: head, heavy: &s.heavy})
}

// get calls use with the value of key, if there is one.
func (r reader) get(key key, use func(value []byte) error) (found bool, err error) {
	if r.recent != nil && isReread(key) {
		if value, ok := r.recent.get(key); ok {
			return true, use(value)
		}
	}
	item, err := r.txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, readValue(item, use)
}

// readValue is the way to every value. Badger only logs one whose checksum fails, and hands it out empty.
func readValue(item *badger.Item, use func(value []byte) error) error {
	return item.Value(func(value []byte) error {
		if len(value) == 0 && item.ValueSize() > 0 {
			return fmt.Errorf("the value log is damaged: %s cannot be read", describe(item.Key()))
		}
		return use(value)
	})
}

func copyValue(item *badger.Item) (copied []byte, err error) {
	err = readValue(item, func(value []byte) error {
		copied = bytes.Clone(value)
		return nil
	})
	return copied, err
}

func (r reader) exists(key key) (bool, error) {
	return r.get(key, func([]byte) error { return nil })
}

// need is get for a key that another row promises.
func (r reader) need(key key, use func(value []byte) error) error {
	found, err := r.get(key, use)
	if err == nil && !found {
		return fmt.Errorf("the store is damaged: it lacks the row %q", []byte(key))
	}
	return err
}

func (r reader) decode(key key, target any) (found bool, err error) {
	return r.get(key, func(value []byte) error { return json.Unmarshal(value, target) })
}

// scan visits the rows under prefix in order, from the key from, until visit says stop.
func (r reader) scan(prefix, from key, visit func(suffix []byte, item *badger.Item) (more bool, err error)) error {
	rows := r.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer rows.Close()
	for rows.Seek(from); rows.Valid(); rows.Next() {
		if more, err := visit(rows.Item().Key()[len(prefix):], rows.Item()); err != nil || !more {
			return err
		}
	}
	return nil
}

type badgerLog struct {
	log     *slog.Logger
	failure *atomic.Pointer[error]
}

func (l badgerLog) Errorf(format string, args ...any) {
	// This line is all that Badger does about a failed sync of its value log: the commit then reports success.
	if strings.HasPrefix(format, "Error while curlf sync") {
		l.failure.Store(new(fmt.Errorf("cannot sync the value log: %v", args)))
	}
	l.log.Error("badger", "detail", fmt.Sprintf(format, args...))
}

func (l badgerLog) Warningf(format string, args ...any) {
	l.log.Warn("badger", "detail", fmt.Sprintf(format, args...))
}
func (badgerLog) Infof(string, ...any)  {}
func (badgerLog) Debugf(string, ...any) {}
