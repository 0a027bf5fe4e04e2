package badgerstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"pact/engine"
	"pact/engine/wire"
	"pact/persistence"
)

// tableKind says what a check knows of a table.
type tableKind struct {
	name string
	// A derived table holds just the rows that the check expects. The rows of any other are checked one by one.
	derived bool
}

// tableKinds has every table. A row of any other is damage.
var tableKinds = map[byte]tableKind{
	'#':                {"head", false},
	tableAddress:       {"address", false},
	tableAddressChange: {"change of address", false},
	tableCreator:       {"creator index", true},
	tableJournal:       {"statement", true},
	tableGroup:         {"group index", true},
	tableHistory:       {"history", true},
	tableSerial:        {"id index", true},
	tableMet:           {"counterparties", true},
	tableMember:        {"party index", true},
	tablePact:          {"snapshot", true},
	tableQueue:         {"queue", true},
	tableStanding:      {"track record", true},
	tableStates:        {"state index", true},
	tableCharter:       {"charter", true},
	tableObjection:     {"objection", true},
	tableBlobUse:       {"blob use", true},
	tableRelease:       {"blob release", true},
	tableLoose:         {"loose blob", false},
	tableHeartbeat:     {"heartbeat", false},
	tableRailHold:      {"rail hold", false},
	tableCase:          {"case", false},
	tableClaim:         {"claim", false},
	tableCredential:    {"credential", true},
	tableAccount:       {"escrow account", false},
	tableTransfer:      {"transfer", false},
	tableOpenTransfer:  {"open transfer", false},
	tableOffer:         {"offer", false},
	tableOpenOffer:     {"open offer", true},
	tableStock:         {"stock", true},
	tableUnfunded:      {"unfunded acceptances", true},
	tableEvent:         {"event", false},
	tableEventLabels:   {"event labels", true},
	tableEventIndex:    {"event index", true},
	tableAccess:        {"member", false},
	tableAccessQueue:   {"member queue", true},
	tableEmailRule:     {"email rule", false},
	tableAccessCall:    {"access call", false},
}

func describe(k key) string {
	if k[0] == '#' {
		return fmt.Sprintf("the row %q", []byte(k))
	}
	if kind, known := tableKinds[k[0]]; known {
		return fmt.Sprintf("the %s row %x", kind.name, []byte(k))
	}
	return fmt.Sprintf("the row %x of an unknown table", []byte(k))
}

// survive turns a panic into an error, since the decoders of packed rows trust their input.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a row cannot be decoded: %v", cause)
	}
}

// Pacts counts the store's pacts.
func (s *Stopped) Pacts() uint64 { return uint64(s.LastSerial) }

// Check replays every history and holds all other rows against the result. It tells damaged of each
// fault and replayed of each pact, from several goroutines. An error means that it could not finish.
//
// It only counts the rows that it expects. If a table has more, a second replay finds out which.
func (s *Stopped) Check(ctx context.Context, now wire.Millis, damaged func(fault string), replayed func()) (err error) {
	defer survive(&err)
	if s.Rebuilding {
		return errors.New("a rebuild of this data folder was cut off; run `pact rebuild` again")
	}
	var stored [256]int64
	err = s.eachRow(nil, func(k key, _ []byte) error {
		if _, known := tableKinds[k[0]]; !known {
			damaged(describe(k) + " is stray")
		}
		stored[k[0]]++
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	first := &check{reader: s.reader, now: now, damaged: damaged}
	if err := first.run(ctx, replayed); err != nil {
		return err
	}
	second := &check{reader: s.reader, now: now, damaged: func(string) {}, seed: maphash.MakeSeed()}
	for name, kind := range tableKinds {
		second.crowded[name] = kind.derived && stored[name] > first.found[name].Load()
	}
	if !slices.Contains(second.crowded[:], true) {
		return nil
	}
	if err := second.run(ctx, func() {}); err != nil {
		return err
	}
	slices.Sort(second.fingerprints)
	return s.scan(nil, nil, func(k []byte, _ *badger.Item) (bool, error) {
		if _, expected := slices.BinarySearch(second.fingerprints, maphash.Bytes(second.seed, k)); second.crowded[k[0]] && !expected {
			damaged(describe(k) + " is stray: nothing accounts for it")
		}
		return true, ctx.Err()
	})
}

// check is one pass over a store.
type check struct {
	reader
	now     wire.Millis
	damaged func(string)
	found   [256]atomic.Int64 // of the expected rows, by table
	broken  atomic.Bool       // a history cannot be replayed

	crowded [256]bool // the tables whose expected rows leave a fingerprint
	seed    maphash.Seed

	sync.Mutex   // guards all below
	fingerprints []uint64
	sums
}

func (c *check) run(ctx context.Context, replayed func()) error {
	c.sums = newSums(c.LastSerial)
	var next atomic.Uint64
	var workers errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			for serial := persistence.Serial(next.Add(1)); serial <= c.LastSerial && ctx.Err() == nil; serial = persistence.Serial(next.Add(1)) {
				if err := c.checkPact(serial); err != nil {
					c.fault("pact number %d: %v", serial, err)
					c.broken.Store(true)
				}
				replayed()
			}
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	if c.broken.Load() {
		return errors.New("totals and stray rows cannot be checked while a history is damaged")
	}
	c.checkParties()
	c.checkStates()
	return errors.Join(c.checkHead(), c.checkClaims(), c.checkTransfers(),
		c.checkOffers(), c.checkEvents(), c.checkAccess(), c.checkAddresses())
}

func (c *check) fault(format string, args ...any) { c.damaged(fmt.Sprintf(format, args...)) }

// account notes that a stored row has a reason to be there.
func (c *check) account(k key) {
	c.found[k[0]].Add(1)
	if c.crowded[k[0]] {
		c.Lock()
		defer c.Unlock()
		c.fingerprints = append(c.fingerprints, maphash.Bytes(c.seed, k))
	}
}

// inspect demands a row, which owner needs, and that judge finds no fault with it.
func (c *check) inspect(owner any, k key, judge func(value []byte) error) {
	found, err := c.get(k, func(value []byte) (err error) {
		defer survive(&err)
		return judge(value)
	})
	if found {
		c.account(k)
	} else if err == nil {
		err = errors.New("is missing")
	}
	if err != nil {
		c.fault("%v: %s %v", owner, describe(k), err)
	}
}

// expect demands a row with just this value.
func (c *check) expect(owner any, k key, want []byte) {
	c.inspect(owner, k, func(value []byte) error { return differ(value, want) })
}

func (c *check) expectJSON(owner any, k key, want any) {
	encoded, err := json.Marshal(want)
	c.inspect(owner, k, func(value []byte) error { return errors.Join(err, differ(value, encoded)) })
}

func differ(value, want []byte) error {
	if bytes.Equal(value, want) {
		return nil
	}
	at := 0
	for at < min(len(value), len(want)) && value[at] == want[at] {
		at++
	}
	from := max(0, at-24)
	return fmt.Errorf("differs at byte %d: it has %.64q, and should have %.64q", at, value[from:], want[from:])
}

// each judges the rows under prefix, one by one.
func (c *check) each(prefix key, judge func(k key, value []byte) error) error {
	return c.eachRow(prefix, func(k key, value []byte) error {
		if err := func() (err error) { defer survive(&err); return judge(k, value) }(); err != nil {
			c.fault("%s: %v", describe(k), err)
		}
		return nil
	})
}

// eachJSON is each for rows of JSON. judge returns the key under which the value belongs.
func eachJSON[T any](c *check, prefix key, judge func(k key, value *T) (key, error)) error {
	return c.each(prefix, func(k key, row []byte) error {
		var value T
		if err := json.Unmarshal(row, &value); err != nil {
			return err
		}
		proper, err := judge(k, &value)
		if err == nil && !bytes.Equal(k, proper) {
			return errors.New("its value belongs under another key")
		}
		return err
	})
}

func (r reader) has(k key) bool {
	found, err := r.exists(k)
	return found && err == nil
}

// owningPact loads the pact that a row names.
func (r reader) owningPact(id wire.PactID) (snapshot *persistence.Snapshot, _ error) {
	found, err := r.get(serialKey(id), func(serial []byte) (err error) {
		snapshot, err = r.snapshot(persistence.Serial(numberIn(serial)))
		return err
	})
	if err == nil && !found {
		err = fmt.Errorf("it names the pact %s: %w", id, engine.ErrNoPact)
	}
	return snapshot, err
}
