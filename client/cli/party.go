package cli

type partyCommands struct{}
