package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
	"pact/httpd/onboarding"
)

func publicURL(url string) func(*httpd.Settings) {
	return func(s *httpd.Settings) { s.PublicURL = url }
}

func (u *user) files() []string {
	u.t.Helper()
	var names []string
	require.NoError(u.t, filepath.WalkDir(u.home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, u.home+"/"))
		}
		return err
	}))
	return names
}

func fileSum(t *testing.T, path string) wire.Digest {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return wire.Sum(content)
}

func TestInstallPutsTheServersOwnBinaryInPlace(t *testing.T) {
	u := newUser(t)
	script := fetch(t, httpdtest.Start(t).URL+"/install")
	running, err := os.Executable()
	require.NoError(t, err)

	assert.Contains(t, u.run(script), "Add "+u.home+"/.local/bin to your PATH")
	assert.Equal(t, fileSum(t, running), fileSum(t, u.home+"/.local/bin/pact"))
	assert.Contains(t, u.run(".local/bin/pact --version"), `"pact"`)

	const odd = `-it's $(a) \n folder`
	u.env = append(u.env, "PACT_INSTALL_DIR="+odd)
	u.run(script)
	u.run(script) // an upgrade
	assert.Equal(t, []string{odd + "/pact", ".local/bin/pact"}, u.files())
}

func TestInstallKeepsTheOldBinaryIfTheChecksumIsWrong(t *testing.T) {
	u := newUser(t)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "#!/bin/sh\ntouch ran\n")
	}))
	defer mirror.Close()
	u.run("mkdir -p .local/bin; echo old > .local/bin/pact")

	assert.Contains(t, u.fail(fetch(t, httpdtest.Start(t, publicURL(mirror.URL)).URL+"/install")), "the download's SHA-256 is")
	assert.Equal(t, []string{".local/bin/pact"}, u.files())
	assert.Equal(t, "old\n", u.run("cat .local/bin/pact"))
}

func TestInstallNamesTheCauseOfAFailure(t *testing.T) {
	u := newUser(t)
	script := fetch(t, httpdtest.Start(t).URL+"/install")
	u.run("touch file; mkdir -p taken/pact")

	assert.Contains(t, u.fail("PACT_INSTALL_DIR=file\n"+script), "cannot write to")
	assert.Contains(t, u.fail("PACT_INSTALL_DIR=taken\n"+script), "is a folder")
	empty := httptest.NewServer(http.NotFoundHandler())
	defer empty.Close()
	assert.Contains(t, u.fail(fetch(t, httpdtest.Start(t, publicURL(empty.URL)).URL+"/install")), "the download failed")
	assert.Equal(t, []string{"file"}, u.files())
}

func TestInstallSaysWhatToDoOnAnotherPlatformAndKeepsItsValuesText(t *testing.T) {
	u := newUser(t)
	binary, err := onboarding.OpenBinary(os.DevNull)
	require.NoError(t, err)
	defer binary.Close()
	url := "/it's/$(touch${IFS}a)/`touch${IFS}b`/\"c"
	script, err := onboarding.New(onboarding.Facts{URL: url}, binary).Installer()
	require.NoError(t, err)

	said := u.fail(`uname() { case $1 in -s) echo SunOS ;; -m) echo sparc ;; esac; }` + "\n" + string(script))
	assert.Contains(t, said, "this machine is sunos/sparc")
	assert.Contains(t, said, "make build")
	assert.Contains(t, said, url+"/agents.md")
	assert.Empty(t, u.files())
}

func TestAnInstallScriptThatIsCutOffDoesNothing(t *testing.T) {
	u := newUser(t)
	script := strings.TrimSpace(fetch(t, httpdtest.Start(t).URL+"/install"))
	for end := strings.Index(script, "\n(") + 2; end < len(script); end++ {
		if end%37 == 0 || script[end-1] == '\n' {
			assert.Contains(t, strings.ToLower(u.fail(script[:end])), "syntax error", "cut at byte %d", end)
		}
	}
	assert.Empty(t, u.run("ls -A"))
}
