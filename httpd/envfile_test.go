package httpd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"pact/engine/wire"
	"pact/httpd"
)

func settingsFrom(t *testing.T, file string, environ ...string) (httpd.Settings, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pact.env"), []byte(file), 0o600))
	return httpd.LoadSettings(dir, environ)
}

func TestSettingsReadTheSameHoweverTheFileWasSaved(t *testing.T) {
	key := wire.NewKey()
	clean := "PACT_EVALUATOR_SK=" + key.Seed() + "\nPACT_TREASURY_PARTY=" + string(key.Party()) + "\nPACT_EVALUATOR_TIMEOUT=2h\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, file := range []string{clean, "\uFEFF" + clean, wide, strings.ReplaceAll(clean, "\n", " \r\n"),
		strings.ReplaceAll("# Costs $5.\n"+clean, "\n", "\r"), strings.ReplaceAll(clean, "PACT_", "export PACT_")} {
		settings, err := settingsFrom(t, file)
		require.NoError(t, err)
		require.Equal(t, key.Party(), settings.EvaluatorKey.Party())
		require.Equal(t, 2*time.Hour, settings.EvaluatorTimeout)
	}
	settings, err := settingsFrom(t, clean, "PACT_EVALUATOR_TIMEOUT=3h", "PACT_TYPO=1", "PACT_HOME=x")
	require.NoError(t, err)
	require.Equal(t, 3*time.Hour, settings.EvaluatorTimeout)
	require.Equal(t, []string{"PACT_TYPO"}, settings.Ignored)
}

func TestADollarThatIsPartOfAValueStays(t *testing.T) {
	key := wire.NewKey()
	for _, written := range []string{`'/a$B'`, `"/a\$B"`, `/a\$B # not $C`} {
		settings, err := settingsFrom(t, "PACT_BLOB_DIR="+written, "PACT_EVALUATOR_SK="+key.Seed(), "PACT_TREASURY_PARTY="+string(key.Party()))
		require.NoError(t, err)
		require.Equal(t, "/a$B", settings.BlobDir)
	}
}

func TestABadSettingIsNamedAndNoSecretIsQuoted(t *testing.T) {
	key := wire.NewKey()
	secret, treasury := "PACT_EVALUATOR_SK="+key.Seed()+"\n", "PACT_TREASURY_PARTY="+string(key.Party())+"\n"
	for file, want := range map[string]string{
		treasury: "PACT_EVALUATOR_SK is not set",
		secret:   "PACT_TREASURY_PARTY is not set",
		treasury + "PACT_EVALUATOR_SK=" + key.Seed() + "0":                 "PACT_EVALUATOR_SK: must be an Ed25519 seed",
		treasury + secret + "PACT_EVALUATOR_OLD_SKS=nonsense":              "PACT_EVALUATOR_OLD_SKS: must be an Ed25519 seed",
		treasury + secret + "PACT_EVALUATOR_TIMEOUT=24":                    "PACT_EVALUATOR_TIMEOUT",
		treasury + secret + "PACT_ON_FAILURE=keep":                         "PACT_ON_FAILURE must be",
		treasury + secret + "PACT_RAILS=mock,cash":                         "PACT_RAILS must be",
		treasury + secret + "PACT_ONFAILURE=refund":                        "PACT_ONFAILURE is not a setting",
		treasury + secret + "PACT_ACCESS_MODE=closed":                      "PACT_ACCESS_MODE must be",
		treasury + secret + "PACT_ACCESS_MODE=invite":                      "needs PACT_ADMIN_PARTY",
		treasury + secret + "PACT_SMTP_URL=smtp://localhost":               "PACT_MAIL_FROM must be set together",
		treasury + secret + "PACT_SMTP_URL=smtp://u:" + key.Seed() + "/@h": "PACT_SMTP_URL: must be",
		treasury + secret + "PACT_RATE_LIMIT=false":                        "PACT_RATE_LIMIT must be",
		treasury + secret + "PACT_TRUSTED_PROXIES=proxy":                   "PACT_TRUSTED_PROXIES: must be",
		treasury + secret + "PACT_PUBLIC_URL=example.com":                  "PACT_PUBLIC_URL must be",
		treasury + secret + "PACT_PUBLIC_URL=https://example.com/pact":     "PACT_PUBLIC_URL must be",
		treasury + secret + "PACT_PUBLIC_URL=https://u@example.com":        "PACT_PUBLIC_URL must be",
		treasury + secret + "PACT_PUBLIC_URL=https://example.com;x":        "PACT_PUBLIC_URL must be",
		treasury + secret + "PACT_PUBLIC_URL=https://example.com:65536":    "PACT_PUBLIC_URL must be",
		treasury + "what is this?\n" + secret:                              "pact.env:2: each line must be NAME=value",
		"[server]\n" + treasury + secret:                                   "pact.env:1: each line",
		treasury + "\nPACT_RAILS=\"mock\n" + secret:                        "pact.env:3: each line",
		treasury + secret + "PACT_BLOB_DIR=$HOME/blobs":                    "PACT_BLOB_DIR has a $",
		treasury + secret + "PACT_METRICS_TOKEN=\"a${B}\"":                 "PACT_METRICS_TOKEN has a $",
		secret + "PACT_TREASURY_PARTY=" + key.Seed():                       "PACT_TREASURY_PARTY must be a party id",
	} {
		_, err := settingsFrom(t, file)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), key.Seed()[:16])
	}
}
