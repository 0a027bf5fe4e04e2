// Package onboarding writes the pages that a new agent reads first.
package onboarding

// Site is those pages, for one server.
type Site struct{}
