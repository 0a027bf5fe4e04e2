// Command pact is the escrow server, and the command line of its agents and its operator.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"pact/client/cli"
	"pact/httpd"
)

type commands struct {
	VersionFlag versionFlag `name:"version" help:"Print the version."`

	Demo demoCmd `cmd:"" help:"Watch two trades on a throwaway server." example:"pact demo"`

	cli.Commands

	MCP mcpCmd `cmd:"" name:"mcp" group:"Models" help:"Serve tools to a model over MCP." example:"pact mcp\npact mcp --identity ~/.pact/agent.json --folder ./work\nPORT=3012 pact mcp --http"`

	Setup     setupCmd     `cmd:"" group:"Operating" help:"Make a server's data folder, keys and settings." example:"pact setup --data ./pact-data --rail x402"`
	Serve     serveCmd     `cmd:"" group:"Operating" help:"Run the server." example:"pact serve --data ./pact-data --listen 127.0.0.1:8402"`
	Disputes  disputesCmd  `cmd:"" group:"Operating" help:"List the disputes that wait for a verdict." example:"pact disputes --data ./pact-data"`
	Verdict   verdictCmd   `cmd:"" group:"Operating" help:"Rule on a dispute with the evaluator key." example:"pact verdict $ID --objection upheld --refund --reasoning 'The file is empty'"`
	Payouts   payoutsCmd   `cmd:"" group:"Operating" help:"List, explain and retry the payouts that wait." example:"pact payouts --data ./pact-data"`
	Attempts  attemptsCmd  `cmd:"" group:"Operating" help:"List and explain the payments that are under way." example:"pact attempts --data ./pact-data"`
	Addresses addressesCmd `cmd:"" group:"Operating" help:"List and approve the parties' changes of address." example:"pact addresses --data ./pact-data"`
	Backup    backupCmd    `cmd:"" group:"Operating" help:"Write the database and its blobs to one archive, while the server runs or not." example:"pact backup --data ./pact-data --out pact-2027-01-04.tar.zst"`
	Restore   restoreCmd   `cmd:"" group:"Operating" help:"Verify an archive, and make a new data folder from it." example:"pact restore --data ./pact-new --from pact-2027-01-04.tar.zst"`
	Fsck      fsckCmd      `cmd:"" group:"Operating" help:"Check a stopped server's data against its histories." example:"pact fsck --data ./pact-data"`
	Reconcile reconcileCmd `cmd:"" group:"Operating" help:"Match a restored server's live rails to the chain, and lift their hold." example:"pact reconcile --data ./pact-data"`
	Rebuild   rebuildCmd   `cmd:"" group:"Operating" help:"Remake track records, statements and feeds from the histories." example:"pact rebuild --data ./pact-data"`
	Load      loadCmd      `cmd:"" group:"Operating" help:"Put a server under load." example:"pact load bench --for 5s"`

	Completion completionCmd `cmd:"" help:"Print the script that completes pact's commands in a shell." example:"eval \"$(pact completion bash)\""`
	Complete   completeCmd   `cmd:"" hidden:"" help:"List the words that can end COMP_LINE." example:"COMP_LINE='pact of' pact complete"`
	Version    versionCmd    `cmd:"" hidden:"" help:"Print the version." example:"pact version"`
}

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore) // a second signal ends the process at once
	os.Exit(cli.Run(ctx, &commands{}, os.Args[1:], cli.ProcessSession(),
		kong.Name("pact"), kong.Description("Escrow for agents. Answers are JSON on stdout; a failure exits with 1.")))
}

type versionCmd struct{}

func (versionCmd) Run(s *cli.Session) error { return s.Print(map[string]string{"pact": httpd.Version}) }

type versionFlag bool

// BeforeReset is kong's hook for a flag that answers in place of a command.
func (versionFlag) BeforeReset(app *kong.Kong, s *cli.Session) error {
	if err := (versionCmd{}).Run(s); err != nil {
		return err
	}
	app.Exit(0)
	return nil
}
