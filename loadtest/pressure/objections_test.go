//go:build crash

package pressure

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
)

func TestTheLargestDisputeStaysWithinMemory(t *testing.T) {
	s := serve(t, 4096, 2048*mib)
	seller := s.client()
	keys, parties := make([]wire.Key, engine.MaxParties-1), []wire.PartyID{}
	for i := range keys {
		keys[i] = wire.NewKey()
		parties = append(parties, keys[i].Party())
	}
	id := must(seller.Create(t.Context(), job(seller.Party(), parties...)))(t).Pact.ID
	nonce := must(seller.Propose(t.Context(), id, allTo(seller.Party())))(t).Pact.StateNonce
	path := "/pacts/" + id.String()

	text := strings.Repeat("x", engine.MaxTextBytes-64)
	objection := engine.ObjectCall{Reason: text, Evidence: slices.Repeat([]engine.Evidence{{Note: text}}, 15)}
	for i, key := range keys {
		call := must(wire.SignCall(key, wire.ActionObject, objection, id.String(), nonce, wire.MillisOf(time.Now())))(t)
		conn := s.send("", request("POST "+path+"/object", "", string(call.Canonical())))
		require.Equal(t, http.StatusOK, statusOf(t, conn))
		if i%10 > 0 { // the others stall
			require.NoError(t, conn.Close())
		}
		if i%100 == 99 {
			s.trade()
		}
	}

	var readers []net.Conn
	for _, route := range slices.Concat(slices.Repeat([]string{path}, 200), slices.Repeat([]string{path + "/history", "/pacts?creator=" + string(seller.Party())}, 8)) {
		readers = append(readers, s.send("", request("GET "+route, "", "")))
	}
	s.trade()
	for _, conn := range readers {
		_, _ = conn.Read(make([]byte, 1)) // an answer, a refusal, or the end of one that gave way
		require.NoError(t, conn.Close())
	}

	seller.Retry.Tries = 5
	pact := must(seller.Get(t.Context(), id))(t).Pact
	require.Len(t, pact.Objections, len(keys))
	for i, got := range pact.Objections {
		require.True(t, got.By == parties[i] && got.Reason == text && slices.Equal(got.Evidence, objection.Evidence), "objection %d", i)
	}
}
