package client_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/wire"
)

func TestOfRacingSavesExactlyOneKeyIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "home", client.IdentityFile)
	saved := make(chan wire.PartyID, 8)
	var racers sync.WaitGroup
	for range cap(saved) {
		racers.Go(func() {
			identity := client.Identity{Key: wire.NewKey()}
			if err := identity.Save(path); err != nil {
				assert.ErrorIs(t, err, fs.ErrExist)
				return
			}
			saved <- identity.Key.Party()
		})
	}
	racers.Wait()
	require.Len(t, saved, 1)
	loaded, err := client.LoadIdentity(path)
	require.NoError(t, err)
	assert.Equal(t, <-saved, loaded.Key.Party())
}

func TestADamagedIdentityIsRefusedWithoutShowingItsKey(t *testing.T) {
	seed := strings.Repeat("ab", 32)
	for content, cause := range map[string]string{
		`{"privkey":"` + seed:                                    "is not a JSON object",
		`{"privkey":"` + seed + `00"}`:                           "privkey must be",
		`{"privkey":"` + seed + `","partyId":"ed25519:another"}`: "partyId does not belong",
	} {
		path := filepath.Join(t.TempDir(), client.IdentityFile)
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := client.LoadIdentity(path)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), seed)
	}
}
