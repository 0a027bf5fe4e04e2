package main

import (
	"io"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"pact/client/cli"
)

// Each script asks the binary at every Tab, so none goes stale. Where it has no word, the shell offers files.
const (
	bashCompletion = "complete -o default -C 'pact complete --' pact\n"

	zshCompletion = `(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
_pact() {
  local -a offered=(${(f)"$(COMP_LINE="${words[1,CURRENT-1]} $PREFIX" pact complete)"})
  compadd -a offered || _files
}
compdef _pact pact
`

	fishCompletion = `function __pact_complete
  COMP_LINE=(commandline --current-process --cut-at-cursor | string join ' ') pact complete
end
complete --command pact --no-files --arguments '(__pact_complete)'
complete --command pact --force-files --condition 'not __pact_complete | string length --quiet'
`
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (cmd *completionCmd) Run(s *cli.Session) error {
	scripts := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}
	_, err := io.WriteString(s.Stdout, scripts[cmd.Shell])
	return err
}

type completeCmd struct {
	Words []string `arg:"" optional:"" help:"Ignored; bash adds them."`
}

func (completeCmd) Run(parsed *kong.Context) error { //nolint:unparam // kong needs this signature
	offerDefaultFlags(parsed.Model.Node)
	kongplete.Complete(parsed.Kong)
	return nil
}

// offerDefaultFlags lets `pact payouts` complete as `pact payouts list` does, which it stands for.
func offerDefaultFlags(command *kong.Node) {
	if command.DefaultCmd != nil {
		command.Flags = append(command.Flags, command.DefaultCmd.Flags...)
	}
	for _, child := range command.Children {
		offerDefaultFlags(child)
	}
}
