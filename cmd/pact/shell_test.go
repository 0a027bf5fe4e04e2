package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/itchyny/gojq/cli"
	"github.com/stretchr/testify/require"
)

// jq stands in for the program of that name, so that the tests need none installed.
func jq() { os.Exit(cli.Run()) }

// user is someone at a POSIX shell, in an empty home folder.
type user struct {
	t    *testing.T
	home string
	env  []string
}

func newUser(t *testing.T) *user {
	t.Parallel()
	home := t.TempDir()
	return &user{t, home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "DOCKER_HOST=unix://" + home + "/no-docker.sock", "GORACE=atexit_sleep_ms=0"}}
}

// sh pipes a script to `sh -e`.
func (u *user) sh(script string) (string, error) {
	shell := exec.CommandContext(u.t.Context(), "sh", "-e")
	shell.Dir, shell.Env, shell.Stdin = u.home, u.env, strings.NewReader(script)
	output, err := shell.CombinedOutput()
	return string(output), err
}

func (u *user) run(script string) string {
	u.t.Helper()
	output, err := u.sh(script)
	require.NoError(u.t, err, output)
	return output
}

func (u *user) fail(script string) string {
	u.t.Helper()
	output, err := u.sh(script)
	require.Error(u.t, err, output)
	return output
}

func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

// shellBlocks returns the code of a Markdown page's sh blocks.
func shellBlocks(page string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```sh\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}
