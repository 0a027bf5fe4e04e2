package badgerstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/go-json-experiment/json"

	"pact/engine/wire"
)

// An export is a series of chunks, each a run of keys and values that are counted texts.
const chunkBytes = 4 << 20

// Commit is the whole store as one commit left it.
type Commit struct{ r reader }

// Export lends the last commit to use. Writes go on meanwhile.
func (s *Store) Export(use func(Commit) error) error {
	return s.view(func(r reader) error {
		if err := verifyTables(s.db); err != nil {
			return err
		}
		return use(Commit{r})
	})
}

// Export lends the last commit to use.
func (s *Stopped) Export(use func(Commit) error) error { return use(Commit{s.reader}) }

// Pacts counts the commit's pacts.
func (c Commit) Pacts() uint64 { return uint64(c.r.LastSerial) }

// Bytes is about the size of all chunks.
func (c Commit) Bytes() (size int64, err error) {
	err = c.r.scan(nil, nil, func(k []byte, item *badger.Item) (bool, error) {
		size += int64(len(k)) + item.ValueSize() + 2
		return true, nil
	})
	return size, err
}

// Chunks gives every row to send, which must not keep the chunk.
func (c Commit) Chunks(send func(chunk []byte) error) error {
	var chunk []byte
	err := c.r.eachRow(nil, func(k key, value []byte) (err error) {
		if len(chunk) >= chunkBytes {
			err, chunk = send(chunk), chunk[:0]
		}
		chunk = append(binary.AppendUvarint(chunk, uint64(len(k))), k...)
		chunk = append(binary.AppendUvarint(chunk, uint64(len(value))), value...)
		return err
	})
	if err != nil {
		return err
	}
	return send(chunk)
}

// eachRow visits the rows under prefix, with their whole keys.
func (r reader) eachRow(prefix key, visit func(k key, value []byte) error) error {
	return r.scan(prefix, prefix, func(_ []byte, item *badger.Item) (bool, error) {
		return true, readValue(item, func(value []byte) error { return visit(item.Key(), value) })
	})
}

// Importer makes a new store from the chunks of an export.
type Importer struct {
	db         *badger.DB
	rows       *badger.WriteBatch
	identified bool
}

// Import starts a store in a folder that has none. The caller must Close the result.
func Import(dir string, log *slog.Logger) (*Importer, error) {
	// Badger sizes its batches by its memtables, and keeps many of both in memory.
	options := badgerOptions(dir, badgerLog{log, new(atomic.Pointer[error])}).WithMemTableSize(16 << 20).WithNumMemtables(2)
	db, err := badger.OpenManaged(options)
	if err != nil {
		return nil, err
	}
	rows := db.NewWriteBatchAt(1)
	rows.SetMaxPendingTxns(2)
	return &Importer{db: db, rows: rows}, nil
}

// Add takes a chunk, and keeps it.
func (i *Importer) Add(chunk []byte) error {
	for len(chunk) > 0 {
		var pair [2][]byte
		for n := range pair {
			size, width := binary.Uvarint(chunk)
			if width <= 0 || size > uint64(len(chunk)-width) {
				return errors.New("a row is cut off")
			}
			pair[n], chunk = chunk[width:][:size:size], chunk[width:][size:]
		}
		if bytes.Equal(pair[0], keyIdentity) {
			var id identity
			if err := json.Unmarshal(pair[1], &id); err != nil {
				return err
			}
			if i.identified = true; id.Format > formatVersion {
				return fmt.Errorf("its store %w", errNewer(id.Format))
			}
		}
		if err := i.rows.Set(pair[0], pair[1]); err != nil {
			return briefly(err)
		}
	}
	return nil
}

// Close puts the rows on disk. It fails if they are no store.
func (i *Importer) Close() error {
	err := errors.Join(i.rows.Flush(), i.db.Close())
	if err == nil && !i.identified {
		return errors.New("the rows lack the store's identity")
	}
	return err
}

// EachBlob visits each blob that a pact uses, once.
func (c Commit) EachBlob(visit func(wire.Stored) error) error {
	var last wire.Digest
	return c.r.eachRow(table(tableBlobUse), func(k key, size []byte) error {
		if len(k) <= len(last) || len(size) != 8 {
			return fmt.Errorf("%s cannot be decoded", describe(k))
		}
		if wire.Digest(k[1:]) == last {
			return nil
		}
		last = wire.Digest(k[1:])
		return visit(wire.Stored{Hash: last, Size: int64(numberIn(size))})
	})
}

// BlobBytes sums the blobs that pacts use.
func (c Commit) BlobBytes() (size int64, err error) {
	err = c.EachBlob(func(blob wire.Stored) error {
		size += blob.Size
		return nil
	})
	return size, err
}
