// Package admin is both ends of DIR/admin.sock, through which the operator's commands ask a running server.
package admin

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"pact/actors/evaluator"
	"pact/actors/funding"
	"pact/actors/payer"
	"pact/actors/reconciler"
	"pact/engine/wire"
	"pact/persistence/archive"
	"pact/rails/evm/sender"
)

// Office is the server's end.
type Office struct {
	*funding.Desk
	Evaluator   *evaluator.Evaluator
	Payers      map[wire.Rail]*payer.Payer
	Senders     map[wire.Rail]*sender.Sender // of the live rails
	Export      func(archive.Put) error
	Reconcilers map[wire.Rail]*reconciler.Reconciler // likewise
}

// Serve answers on the socket until stop. The caller must hold the store's lock, since an older socket is replaced.
func (o *Office) Serve(dataDir string) (stop func() error, err error) {
	path := filepath.Join(dataDir, socketName)
	listener, err := listen(path)
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	routes := http.NewServeMux()
	Disputes.serve(routes, o.disputes)
	Verdict.serve(routes, o.verdict)
	Payouts.serve(routes, o.payouts)
	ExplainPayouts.serve(routes, o.explainPayouts)
	RetryPayout.serve(routes, o.retryPayout)
	Attempts.serve(routes, o.attempts)
	ExplainAttempts.serve(routes, o.explainAttempts)
	AddressRequests.serve(routes, o.addressRequests)
	ApproveAddress.serve(routes, o.approveAddress)
	routes.HandleFunc("POST "+exportRoute, o.export)
	Reconcile.serve(routes, o.reconcile)
	server := &http.Server{Handler: routes, ReadTimeout: timeout, WriteTimeout: timeout}
	go func() { _ = server.Serve(listener) }() // it returns when it is closed
	return func() error {
		_ = os.Remove(path) // one that stays does no harm
		grace, cancel := context.WithTimeout(context.Background(), stopGrace)
		defer cancel()
		_ = server.Shutdown(grace) // Close ends what is left
		return server.Close()
	}, nil
}
