// Package onchain proves the live rails from outside: the built binary, real payers
// and a real facilitator, against anvil as Base and as Tempo. Every test ends by
// holding the chain against the ledger. `make test-rails` runs them.
package onchain
