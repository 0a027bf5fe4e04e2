package cli

type accessCommands struct{}
