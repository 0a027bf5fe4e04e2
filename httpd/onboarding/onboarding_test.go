package onboarding_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/httpd/onboarding"
)

func text(t *testing.T, page onboarding.Page) string {
	t.Helper()
	body, err := page()
	require.NoError(t, err)
	return string(body)
}

func TestTheBinaryOutlivesItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pact")
	require.NoError(t, os.WriteFile(path, []byte("running"), 0o600))
	binary, err := onboarding.OpenBinary(path)
	require.NoError(t, err)
	defer binary.Close()
	site := onboarding.New(onboarding.Facts{}, binary)

	require.NoError(t, os.WriteFile(path+".new", []byte("the next version"), 0o600))
	require.NoError(t, os.Rename(path+".new", path))

	assert.Contains(t, text(t, site.Installer), wire.Sum([]byte("running")).String())
	served, err := io.ReadAll(binary.Reader())
	require.NoError(t, err)
	assert.Equal(t, "running", string(served))
}

func TestTheGuideTellsThisServersPolicy(t *testing.T) {
	lenient := onboarding.Facts{Rails: []wire.Rail{wire.Mock}, Evaluator: engine.Evaluator{Model: "stub", TimeoutMs: 86_400_000, OnFailure: engine.FailToRefund}}
	strict := onboarding.Facts{
		Rails: []wire.Rail{wire.Mock, "x402"}, InviteOnly: true,
		Evaluator: engine.Evaluator{Model: "judge", TimeoutMs: 600_000, OnFailure: engine.FailToProposal},
	}
	guides := [2]string{text(t, onboarding.New(lenient, nil).Guide), text(t, onboarding.New(strict, nil).Guide)}
	for _, claims := range [][2]string{
		{"(play money) |", "`x402` (real money)"},
		{"any key may trade", "mails no codes"},
		{"the operator rules, within 24h,", "`judge` rules, within 10m,"},
		{"everyone is refunded", "the proposal stands"},
	} {
		for i, claim := range claims {
			assert.Contains(t, guides[i], claim)
			assert.NotContains(t, guides[1-i], claim)
		}
	}
}

func TestTheGuidesSigningExampleIsRight(t *testing.T) {
	example := regexp.MustCompile(`seed +(\w+)\nvalue +(.+)\ndigest +(\w+)\nsig +(\w+)`).
		FindStringSubmatch(text(t, onboarding.New(onboarding.Facts{}, nil).Guide))
	require.NotNil(t, example)
	seed, err := hex.DecodeString(example[1])
	require.NoError(t, err)
	value, digest, sig := example[2], sha256.Sum256([]byte(example[2])), example[4]

	assert.Equal(t, example[3], hex.EncodeToString(digest[:]))
	assert.Equal(t, sig, hex.EncodeToString(ed25519.Sign(ed25519.NewKeyFromSeed(seed), digest[:])))
	call, err := wire.ParseCall([]byte(strings.Replace(value, "{", `{"sig":"`+sig+`",`, 1)))
	require.NoError(t, err)
	assert.True(t, wire.Verify(call.Signer, call.Digest(), call.Sig))
}
