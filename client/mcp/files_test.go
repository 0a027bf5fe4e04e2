package mcp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine/wire"
)

func TestFileToolsStayInTheFolderAndOffTheKey(t *testing.T) {
	_, m, _, id := activeJob(t)
	dir, outside := m.config.Folder, t.TempDir()
	private := filepath.Join(outside, "private")
	require.NoError(t, os.WriteFile(private, []byte("private"), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "out")))
	require.NoError(t, os.Symlink(client.IdentityFile, filepath.Join(dir, "soft")))
	require.NoError(t, os.Link(m.config.IdentityFile, filepath.Join(dir, "hard")))
	hash := use[wire.Stored](m, "pact_upload", members{"pactId": id, "text": "new"}).Hash

	for path, cause := range map[string]string{
		private: "relative", "../" + filepath.Base(outside) + "/private": "relative", "": "relative", "out/private": "escapes|exists",
		".": "regular", client.IdentityFile: "secret key", "hard": "secret key", "soft": "secret key|regular",
		"new/../" + client.IdentityFile: "secret key|no such file",
	} {
		assert.Regexp(t, cause, m.refused("pact_upload", members{"pactId": id, "path": path}), path)
		assert.Regexp(t, cause, m.refused("pact_download", members{"pactId": id, "hash": hash, "path": path, "overwrite": true}), path)
	}
	kept, err := os.ReadFile(private)
	require.NoError(t, err)
	assert.Equal(t, "private", string(kept))
	_, err = client.LoadIdentity(m.config.IdentityFile)
	assert.NoError(t, err)
}

func TestADownloadReplacesAFileOnlyIfAskedAndWhole(t *testing.T) {
	_, m, _, id := activeJob(t)
	path := filepath.Join(m.config.Folder, "work")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	content := func() string {
		saved, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(saved)
	}
	hash := use[wire.Stored](m, "pact_upload", members{"pactId": id, "text": "new"}).Hash

	assert.Contains(t, m.refused("pact_download", members{"pactId": id, "hash": hash, "path": "work"}), "already exists")
	m.refused("pact_download", members{"pactId": id, "hash": wire.Digest{1}, "path": "work", "overwrite": true})
	assert.Equal(t, "old", content())
	use[downloaded](m, "pact_download", members{"pactId": id, "hash": hash, "path": "work", "overwrite": true})
	assert.Equal(t, "new", content())
	left, err := os.ReadDir(m.config.Folder)
	require.NoError(t, err)
	assert.Len(t, left, 2, "the identity and the file, and no draft")
}

func TestWithoutAFolderOnlySmallTextMoves(t *testing.T) {
	_, seller, _, id := activeJob(t)
	m := newModel(t, Config{Pact: seller.config.Pact})
	text := strings.Repeat("é", pageBytes/2+1)
	hash := use[wire.Stored](m, "pact_upload", members{"pactId": id, "text": text}).Hash
	first := use[downloaded](m, "pact_download", members{"pactId": id, "hash": hash}).Content
	rest := use[downloaded](m, "pact_download", members{"pactId": id, "hash": hash, "offset": first.NextOffset}).Content
	assert.Equal(t, untrusted{Text: "é"}, *rest)
	assert.Equal(t, text, first.Text+rest.Text)

	assert.Contains(t, m.refused("pact_upload", members{"pactId": id, "path": "model_test.go"}), "--folder")
	assert.Contains(t, m.refused("pact_download", members{"pactId": id, "hash": hash, "path": "work"}), "--folder")
	for _, content := range []string{"\xff", strings.Repeat("a", maxInlineBytes+1)} {
		stored, err := seller.config.Pact.Upload(t.Context(), id, strings.NewReader(content))
		require.NoError(t, err)
		assert.Contains(t, m.refused("pact_download", members{"pactId": id, "hash": stored.Hash}), "use `path`")
	}
}
