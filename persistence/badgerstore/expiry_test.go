package badgerstore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine/access"
	"pact/engine/wire"
	"pact/persistence"
)

func TestAnExpiredCodeGoesAndTakesNothingElse(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	withCode := func(party wire.PartyID, status access.Status, expiresAt wire.Millis) access.Member {
		member := access.Stranger(party)
		member.Status, member.Code = status, access.Code{Email: "a@example.com", ExpiresAt: expiresAt}
		require.NoError(t, s.CommitAccess(persistence.AccessChange{Members: []access.Member{member}}))
		return member
	}
	withCode("stranger", access.None, 100)
	revoked := withCode("revoked", access.Revoked, 100)
	revoked.Code = access.Code{}
	withCode("again", access.None, 100)
	again := withCode("again", access.None, 101)

	require.NoError(t, s.DropExpiredCodes(100, 10))
	for _, want := range []access.Member{revoked, again} {
		got, err := s.Member(want.Party)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	require.NoError(t, s.view(func(r reader) error {
		_, err := r.get(accessKey("stranger"), func([]byte) error { return persistence.ErrConflict })
		return err
	}))
}
