package badgerstore

import "pact/persistence"

const tableHeartbeat = 'H' // one row → persistence.Heartbeat

// Heartbeat implements persistence.Store.
func (s *Store) Heartbeat() (beat persistence.Heartbeat, err error) {
	err = s.view(func(r reader) error {
		_, err := r.decode(table(tableHeartbeat), &beat)
		return err
	})
	return beat, err
}

// SaveHeartbeat implements persistence.Store.
func (s *Store) SaveHeartbeat(beat persistence.Heartbeat) error {
	return s.write(func(b *batch) error {
		b.encode(table(tableHeartbeat), beat)
		return nil
	})
}
