package badgerstore

// recentRows is the committer's own copy of the rows that it wrote last, and that
// the next change of the same pact or party will read. It spares Badger a search and two copies.
//
// It keeps two generations: when the young one is full, the old one is dropped.
type recentRows struct {
	young, old map[string][]byte
	youngBytes int
}

const generationBytes = 4 << 20

func isReread(key key) bool {
	return key[0] == tablePact || key[0] == tableStanding || key[0] == tableMet || key[0] == tableStates
}

func (r *recentRows) get(key key) ([]byte, bool) {
	value, ok := r.young[string(key)]
	if !ok {
		value, ok = r.old[string(key)]
	}
	return value, ok
}

func (r *recentRows) put(key key, value []byte) {
	if r.young == nil || r.youngBytes > generationBytes {
		*r = recentRows{young: make(map[string][]byte, len(r.young)), old: r.young}
	}
	r.young[string(key)] = value
	r.youngBytes += len(value) + rowOverhead
}

func (r *recentRows) forget() { *r = recentRows{} }
