// Package cli holds the agent's commands, on top of the SDK.
//
// A family of commands is a file with a struct of kong commands, embedded in
// Commands. Each command has an `example` tag, and a Run method that may take
// a context.Context and a *Session.
package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/alecthomas/kong"

	"pact/client"
	"pact/engine/refusal"
)

// Commands are all that an agent can do.
type Commands struct {
	Identity identityCommands `embed:"" group:"Identity"`
	Trading  tradeCommands    `embed:"" group:"Trading"`
	Wallet   walletCommands   `embed:"" group:"Real money"`
	Files    fileCommands     `embed:"" group:"Files"`
	Reading  readCommands     `embed:"" group:"Reading"`
	Market   marketCommands   `embed:"" group:"Finding work"`
	Party    partyCommands    `embed:"" group:"Parties"`
	Stream   streamCommands   `embed:"" group:"Events"`
	Access   accessCommands   `embed:"" group:"Access"`
}

// Run runs the command of tree that args name, and returns the exit code.
func Run(ctx context.Context, tree any, args []string, s *Session, options ...kong.Option) int {
	if len(args) == 0 {
		args = []string{"help"}
	}
	if args[0] == "help" {
		args = append(args[1:len(args):len(args)], "--help")
	}
	parser := kong.Must(tree, append(options,
		kong.Writers(s.Stdout, s.Stderr), kong.BindFor(ctx), kong.Bind(s),
		kong.Help(helpWithExamples), kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)...)
	command, err := parser.Parse(args)
	if err == nil {
		err = command.Run()
	}
	if err != nil {
		s.report(err)
		return 1
	}
	return 0
}

func helpWithExamples(options kong.HelpOptions, ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil || ctx.Selected() == nil {
		return err
	}
	example := ctx.Selected().Tag.Get("example")
	if example == "" {
		return nil
	}
	_, err := io.WriteString(ctx.Stdout, "\nExample:\n  "+strings.ReplaceAll(example, "\n", "\n  ")+"\n")
	return err
}

// report gives programs the server's refusal on stdout, and people the cause and the fix on stderr.
func (s *Session) report(err error) {
	refused, _ := errors.AsType[*client.Error](err)
	if refused != nil && refused.Body != nil {
		err = errors.Join(err, s.Print(refused.Body))
	}
	s.Notef("pact: %v", err)
	switch misuse, _ := errors.AsType[*kong.ParseError](err); {
	case misuse != nil:
		s.Notef("Run `%s --help` for usage.", commandPath(misuse.Context))
	case paymentAdvice(err) != "":
		s.Notef("%s", paymentAdvice(err))
	case errors.Is(err, client.ErrNoConnection):
		s.Notef("Start a server with `pact serve`, or set PACT_SERVER to the URL of one.")
	case errors.Is(err, client.ErrOutcomeUnknown):
		s.Notef("A write may still have taken effect: check with `pact get` or `pact list --mine` before you repeat it.")
	case refusal.CodeOf(err) == refusal.AccessRequired:
		s.Notef("This server is by invitation. See where you stand with `pact access`, and ask with `pact request-access --email ADDRESS`.")
	case refusal.CodeOf(err) == refusal.StaleCall:
		s.Notef("Check this machine's clock.")
	}
}

func commandPath(ctx *kong.Context) string {
	if ctx == nil || ctx.Selected() == nil {
		return "pact"
	}
	return ctx.Selected().FullPath()
}
