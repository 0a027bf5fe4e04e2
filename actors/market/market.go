// Package market holds the market actor.
package market

// Market is the actor.
type Market struct{}
