package badgerstore

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/persistence"
	"pact/persistence/storetest"
)

func TestAFaultyJobFailsAlone(t *testing.T) {
	for name, end := range map[string]func() error{
		"panic": func() error { panic("broken") }, "half a write": func() error { return errors.New("broken") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := mustOpen(t, t.TempDir())
				reread, release := rowKey(tableStates, 0), make(chan struct{})
				bind := func(b *batch, key wire.Key) { b.bind([]persistence.Binding{storetest.Binding(key, "home")}) }
				faulty := func(b *batch) error {
					bind(b, storetest.Key(7))
					b.set(reread, []byte("spoilt"))
					b.Referrals++
					return end()
				}
				jobs := []func(*batch) error{
					func(b *batch) error { <-release; bind(b, storetest.Buyer); b.Referrals++; return nil },
					faulty,
					faulty,
					func(b *batch) error {
						bind(b, storetest.Seller)
						_, err := b.get(reread, func([]byte) error { return errors.New("saw a row of the faulty job") })
						return err
					},
				}
				results := make([]error, len(jobs))
				for i, apply := range jobs {
					go func() { results[i] = s.write(apply) }()
					synctest.Wait()
				}
				close(release)
				synctest.Wait()

				require.NoError(t, errors.Join(results[0], results[3], s.Health()))
				require.ErrorContains(t, results[1], "broken")
				require.ErrorContains(t, results[2], "broken")
				require.EqualValues(t, 1, s.Referrals())
				for party, bound := range map[wire.PartyID]bool{storetest.Buyer.Party(): true, storetest.Seller.Party(): true, storetest.Key(7).Party(): false} {
					address, err := s.Address(wire.Mock, party)
					require.NoError(t, err)
					require.Equal(t, bound, address != "")
				}
			})
		})
	}
}
