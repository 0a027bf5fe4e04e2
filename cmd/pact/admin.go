package main

import (
	"context"

	"pact/client/cli"
	"pact/httpd/admin"
)

// printList prints the running server's answer as {name: [...]}.
func printList[Q, T any](ctx context.Context, s *cli.Session, folder dataFlag, name string, call admin.Call[Q, T], question Q) error {
	items, err := call.Ask(ctx, folder.Data, question)
	if err != nil {
		return err
	}
	return s.Print(map[string][]T{name: items})
}
