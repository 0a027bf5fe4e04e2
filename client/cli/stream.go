package cli

type streamCommands struct{}
