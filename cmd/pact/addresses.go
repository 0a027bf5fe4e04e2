package main

import (
	"context"

	"pact/client/cli"
	"pact/engine/wire"
	"pact/httpd/admin"
)

type addressesCmd struct {
	List    listAddressesCmd  `cmd:"" default:"withargs" help:"List the requests that wait." example:"pact addresses --data ./pact-data"`
	Approve approveAddressCmd `cmd:"" help:"Pay a party at the address that it has asked for." example:"pact addresses approve $PARTY --rail x402 --address $ADDRESS"`
}

type listAddressesCmd struct {
	Party  wire.PartyID `placeholder:"PARTY" help:"Only this party's."`
	Folder dataFlag     `embed:""`
}

func (cmd *listAddressesCmd) Run(ctx context.Context, s *cli.Session) error {
	return printList(ctx, s, cmd.Folder, "requests", admin.AddressRequests, cmd.Party)
}

type approveAddressCmd struct {
	Party   wire.PartyID `arg:"" help:"The party."`
	Rail    wire.Rail    `required:"" placeholder:"RAIL" help:"The rail."`
	Address wire.Address `required:"" placeholder:"ADDRESS" help:"The new address, as the party's owner has confirmed it to you."`
	Folder  dataFlag     `embed:""`
}

func (cmd *approveAddressCmd) Run(ctx context.Context, s *cli.Session) error {
	approval := admin.Approval{Party: cmd.Party, Binding: wire.Binding{Rail: cmd.Rail, Address: cmd.Address}}
	approval, err := admin.ApproveAddress.AskOne(ctx, cmd.Folder.Data, approval)
	if err != nil {
		return err
	}
	return s.Print(approval)
}
