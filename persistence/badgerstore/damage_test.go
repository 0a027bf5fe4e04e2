package badgerstore

import (
	"bytes"
	"context"
	"sync"

	"pact/engine/wire"
)

// Row is a key and its value.
type Row struct{ Key, Value []byte }

// Rows returns the whole store.
func (s *Store) Rows() (rows []Row, err error) {
	err = s.view(func(r reader) error {
		return r.eachRow(nil, func(k key, value []byte) error {
			rows = append(rows, Row{bytes.Clone(k), bytes.Clone(value)})
			return nil
		})
	})
	return rows, err
}

// CheckWith checks the store as it would be with a row set, or deleted.
func (s *Store) CheckWith(now wire.Millis, row Row, deleted bool) (faults []string) {
	stamp := s.head.Load().stamp
	damaged := &Stopped{reader: reader{txn: s.db.NewTransactionAt(stamp, true)}}
	defer damaged.txn.Discard()
	err := damaged.txn.Set(row.Key, row.Value)
	if deleted {
		err = damaged.txn.Delete(row.Key)
	}
	if err != nil {
		panic(err)
	}
	var lock sync.Mutex
	if err = damaged.readHead(); err == nil {
		err = damaged.Check(context.Background(), now, func(fault string) {
			lock.Lock()
			defer lock.Unlock()
			faults = append(faults, fault)
		}, func() {})
	}
	if err != nil {
		faults = append(faults, err.Error())
	}
	return faults
}

// TableNames returns what a check calls each table.
func TableNames() map[byte]string {
	names := map[byte]string{}
	for table, kind := range tableKinds {
		names[table] = kind.name
	}
	return names
}
