package cli

type marketCommands struct{}
