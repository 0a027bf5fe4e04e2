// Example plays a selling and a buying agent against a running server, with play money.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"pact/client"
	"pact/engine/wire"
)

func main() {
	server := cmp.Or(os.Getenv("PACT_SERVER"), client.DefaultServer)
	if err := run(context.Background(), server, strings.ToUpper, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "example:", err)
		os.Exit(1)
	}
}

// run lets the two agents trade once. They share nothing but the server and the seller's id.
func run(ctx context.Context, server string, work func(string) string, out io.Writer) error {
	ctx, done := context.WithTimeout(ctx, time.Minute)
	defer done()

	// An agent that is to keep its money loads its key with client.LoadIdentity.
	seller, buyer := client.New(server, wire.NewKey()), client.New(server, wire.NewKey())
	offer, err := advertise(ctx, seller)
	if err != nil {
		return err
	}
	agents, ctx := errgroup.WithContext(ctx)
	agents.Go(func() error { return sellOnce(ctx, seller, offer.ID, work) })
	agents.Go(func() error { return buy(ctx, buyer, seller.Party(), "hello, world", out) })
	return agents.Wait()
}
