package persistence

// Stream is the stream's part of a Store.
type Stream interface{}
