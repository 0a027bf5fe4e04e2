// Package access holds the access actor.
package access

// Access is the actor.
type Access struct{}
