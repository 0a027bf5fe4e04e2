package httpd_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd/admin"
)

const changePath = "/rails/mock/address/change"

func (w *world) askFor(address wire.Address) []byte {
	w.Advance(time.Second)
	return w.sign(w.seller, wire.ActionChangeAddress, wire.Binding{Rail: wire.Mock, Address: address}, "", 0)
}

func (w *world) approve(address wire.Address) error {
	approval := admin.Approval{Party: w.seller.Party(), Binding: wire.Binding{Rail: wire.Mock, Address: address}}
	_, err := admin.ApproveAddress.AskOne(w.t.Context(), w.Settings.DataDir, approval)
	return err
}

// standsAt sends a request, and compares its answer, the profile and the operator's list with what is wanted.
func (w *world) standsAt(request []byte, bound, requested wire.Address) {
	w.t.Helper()
	want := wire.AddressChange{Binding: wire.Binding{Rail: wire.Mock, Address: bound}, Requested: requested}
	require.Equal(w.t, want, decoded[wire.AddressChange](w.post(changePath, request)))
	require.Contains(w.t, string(w.get("/parties/"+string(w.seller.Party())).body), `"`+string(bound)+`"`)
	listed, err := admin.AddressRequests.Ask(w.t.Context(), w.Settings.DataDir, "")
	require.NoError(w.t, err)
	if requested == "" {
		require.Empty(w.t, listed)
		return
	}
	require.Len(w.t, listed, 1)
	require.Equal(w.t, want, listed[0].AddressChange)
}

func TestAnAddressChangesOnlyByThePartysRequestAndTheOperatorsApproval(t *testing.T) {
	w := newWorld(t)
	w.post(changePath, w.askFor("second")).refused(http.StatusConflict, refusal.WrongState, "")
	w.did(w.as(w.seller).BindAddress(t.Context(), wire.Mock, "first"))

	rebind := w.sign(w.seller, wire.ActionBindAddress, wire.Binding{Rail: wire.Mock, Address: "second"}, "", 0)
	w.post("/rails/mock/address", rebind).refused(http.StatusConflict, refusal.AddressBound, "")
	w.post(changePath, rebind).refused(http.StatusUnauthorized, refusal.Misrouted, "action")
	w.post(changePath, w.askFor("with space")).refused(http.StatusUnprocessableEntity, refusal.Invalid, "address")
	require.ErrorContains(t, w.approve("second"), "no open request")

	w.standsAt(w.askFor("second"), "first", "second")
	third := w.askFor("third")
	w.standsAt(third, "first", "third")
	require.ErrorContains(t, w.approve("second"), "no open request")
	w.Restart()
	require.NoError(t, w.approve("third"))
	w.standsAt(third, "third", "")
	require.ErrorContains(t, w.approve("third"), "no open request")

	w.did(w.as(w.seller).BindAddress(t.Context(), wire.Mock, "third"))
	_, err := w.as(w.seller).BindAddress(t.Context(), wire.Mock, "first")
	require.Equal(t, refusal.AddressBound, refusal.CodeOf(err))
}

func TestAnOldRequestForAnAddressIsNeverRevived(t *testing.T) {
	w := newWorld(t)
	w.did(w.as(w.seller).BindAddress(t.Context(), wire.Mock, "first"))
	delayed, withdrawn := w.askFor("delayed"), w.askFor("withdrawn")
	w.standsAt(withdrawn, "first", "withdrawn")
	w.standsAt(w.askFor("first"), "first", "")

	w.standsAt(withdrawn, "first", "")
	w.post(changePath, delayed).refused(http.StatusUnauthorized, refusal.StaleCall, "issuedAt")
	unsent := w.askFor("unsent")
	w.Advance(time.Hour)
	w.Restart()
	w.standsAt(withdrawn, "first", "")
	w.post(changePath, unsent).refused(http.StatusUnauthorized, refusal.StaleCall, "issuedAt")
	require.ErrorContains(t, w.approve("withdrawn"), "no open request")
}
