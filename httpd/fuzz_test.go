package httpd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/httpd"
)

// However the file around a secret is garbled, no error quotes the secret.
func FuzzSettingsFile(f *testing.F) {
	key := wire.KeyFromSeed([32]byte{0xab, 0xcd})
	f.Add("PACT_EVALUATOR_SK=", "\nPACT_TREASURY_PARTY="+string(key.Party()))
	f.Add("\ufeffexport PACT_EVALUATOR_SK='", "'\r\nPACT_RAILS=mock,x402 # both\r\nPACT_TRUSTED_PROXIES=10.0.0.0/8")
	f.Add(`PACT_EVALUATOR_SK="`, "\nPACT_SMTP_URL=smtp://a:b@c\nPACT_SANDBOX_IMAGES=a=b")
	f.Add("PACT_ADDRESS_RATE=", "")
	f.Add("PACT_EVALUATOR_SK", "=")
	f.Add("PACT_SANDBOX_IMAGES=a=", "")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, before, after string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "pact.env"), []byte(before+key.Seed()+after), 0o600))
		settings, err := httpd.LoadSettings(dir, nil)
		if err != nil {
			require.NotContains(t, strings.ToLower(err.Error()), key.Seed())
			return
		}
		require.NoError(t, settings.Treasury.Check())
		require.NoError(t, settings.EvaluatorKey.Party().Check())
	})
}
