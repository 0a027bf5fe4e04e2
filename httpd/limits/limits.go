// Package limits holds the rate limits.
package limits

// Limits is the rate limits of one server.
type Limits struct{}
