// Package onchain holds the tests that call the Arbitrum tools as an MCP client does, and send their
// plans to stand-ins for the contracts on anvil. `make test-rails` runs them.
package onchain
