package judge

import (
	"testing"

	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/dossier"
	"pact/engine"
	"pact/engine/wire"
)

// Whatever a model answers, a verdict that comes of it is one that the engine parses, and pays only the parties.
func FuzzRuling(f *testing.F) {
	key := wire.KeyFromSeed([32]byte{1})
	f.Add([]byte(`{"objection":"Split","explanation":"e","refund":false,"distribution":[{"party":"` + key.Party() + `","bp":10000}]}`))
	f.Add([]byte(`{"objection":"upheld","explanation":"e","refund":true,"distribution":[]}`))
	f.Fuzz(func(t *testing.T, answer []byte) {
		verdict, err := readRuling(answer, []dossier.Party{{Party: key.Party()}}, "")
		if err != nil {
			require.ErrorAs(t, err, new(invalid))
			return
		}
		call, err := wire.SignCall(key, wire.ActionVerdict, verdict, "p", 0, 1)
		require.NoError(t, err)
		_, err = engine.ParseCall(call, wire.Verify)
		require.NoError(t, err)
		for _, share := range verdict.Distribution.Shares {
			require.Equal(t, key.Party(), share.Party)
		}
	})
}
