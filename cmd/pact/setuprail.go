package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"pact/engine/wire"
	"pact/httpd"
)

type railSetup struct {
	Rail       wire.Rail    `json:"rail"`
	KeyCreated bool         `json:"keyCreated"`
	Network    string       `json:"network"`
	ChainID    uint64       `json:"chainId"`
	Escrow     wire.Address `json:"escrowAccount"`
	Steps      []string     `json:"steps"`
}

// setUpRail leaves PACT_RAILS to the operator, so that a server which restarts meanwhile still starts.
func (cmd *setupCmd) setUpRail() (*railSetup, error) {
	created, err := httpd.WriteEscrowKey(cmd.Folder.Data, cmd.Rail, os.Environ())
	if err != nil {
		return nil, err
	}
	settings, err := cmd.Folder.loadSettings()
	if err != nil {
		return nil, err
	}
	escrow, err := settings.Escrow(cmd.Rail)
	if err != nil {
		return nil, err
	}
	setup := &railSetup{Rail: cmd.Rail, KeyCreated: created, Network: escrow.Name, ChainID: escrow.ChainID, Escrow: escrow.EscrowAccount()}
	step := func(format string, args ...any) { setup.Steps = append(setup.Steps, fmt.Sprintf(format, args...)) }
	file := cmd.Folder.settingsPath()
	if created {
		step("Back up %s: it holds the only copy of the escrow key.", file)
	}
	if !slices.Contains(settings.Rails, cmd.Rail) {
		settings.Rails = append(settings.Rails, cmd.Rail)
		var names []string
		for _, rail := range settings.Rails {
			names = append(names, string(rail))
		}
		step("In %s: set PACT_RAILS=%s", file, strings.Join(names, ","))
	}
	for _, fault := range settings.CheckRails() {
		step("In %s: %v.", file, fault)
	}
	fees := settings.Fees(cmd.Rail)
	reserve, coin := float64(fees.MinReserve+fees.DailyBudget)/1e6, escrow.Symbol
	if cmd.Rail == wire.X402 {
		reserve, coin = float64(fees.MinReserve+fees.DailyBudget)/float64(fees.EtherPrice), "ETH"
	}
	step("Send %s %s or more to %s on %s (chain %d). It pays the fees, and the rail takes no money without it.",
		strconv.FormatFloat(reserve, 'f', -1, 32), coin, setup.Escrow, escrow.Name, escrow.ChainID)
	step("Start the server, or restart it: pact serve --data %s", shellWord(cmd.Folder.Data))
	server := ""
	if settings.PublicURL != "" {
		server = "PACT_SERVER=" + shellWord(settings.PublicURL) + " "
	}
	step("Bind the wallet that forfeits go to: %sPACT_HOME=%s pact bind-address --rail %s --address YOUR_WALLET",
		server, shellWord(cmd.Folder.operatorHome()), cmd.Rail)
	step("See that /health has paymentRails.%s.ready and payoutReadiness.treasury.%[1]s true.", cmd.Rail)
	return setup, nil
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
