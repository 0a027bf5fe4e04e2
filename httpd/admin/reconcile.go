package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"pact/actors/reconciler"
	"pact/engine/wire"
)

// Reconcile answers with a report for each rail that it has worked on.
const Reconcile Call[Reconciliation, reconciler.Report] = "/reconcile"

// Reconciliation has at most one decision.
type Reconciliation struct {
	Rail        wire.Rail               `json:"rail,omitzero"` // else every live rail, or for a decision the one that is held
	Acknowledge *reconciler.Acknowledge `json:"acknowledge,omitzero"`
	Close       *reconciler.Close       `json:"close,omitzero"`
	Return      *reconciler.Return      `json:"return,omitzero"`
	Lift        bool                    `json:"lift,omitzero"`
}

func (q Reconciliation) decision() reconciler.Decision {
	switch {
	case q.Acknowledge != nil:
		return *q.Acknowledge
	case q.Close != nil:
		return *q.Close
	case q.Return != nil:
		return *q.Return
	case q.Lift:
		return reconciler.Lift{}
	}
	return nil
}

func (o *Office) reconcile(ctx context.Context, q Reconciliation, send func(*reconciler.Report) error) error {
	names := slices.Sorted(maps.Keys(o.Reconcilers))
	switch {
	case q.Rail != "" && o.Reconcilers[q.Rail] == nil:
		return fmt.Errorf("%q is not a live rail of this server", q.Rail)
	case q.Rail != "":
		names = []wire.Rail{q.Rail}
	case q.decision() != nil:
		if names = slices.DeleteFunc(names, func(name wire.Rail) bool { return o.Store.Held(name) == nil }); len(names) != 1 {
			return fmt.Errorf("%d rails are held, and a decision is for one; see `pact reconcile`, and name it with --rail", len(names))
		}
	}
	for _, name := range names {
		report, err := o.Reconcilers[name].Run(ctx, q.decision())
		if err == nil {
			err = send(&report)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
