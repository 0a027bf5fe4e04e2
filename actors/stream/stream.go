// Package stream holds the stream actor.
package stream

// Stream is the actor.
type Stream struct{}
