// Package scenarios plays whole agreements through the SDK against a real server
// and store. Each one ends by auditing the history and checking what was paid.
package scenarios
