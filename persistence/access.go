package persistence

// Access is the access's part of a Store.
type Access interface{}
