package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"pact/httpd/httpdtest"
	"pact/rails/wallet"
)

func TestMain(m *testing.M) {
	wallet.ScryptN = 2
	testscript.Main(m, map[string]func(){"pact": main, "jq": jq})
}

// TestScripts gives each script a server of its own, and the commands below.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			server := httpdtest.Start(t)
			env.Setenv("PACT_SERVER", server.URL)
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("SOON", strconv.FormatInt(time.Now().Add(time.Hour).UnixMilli(), 10))
			env.Setenv("DOCKER_HOST", "unix://"+env.WorkDir+"/no-docker.sock")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"agents": agents, "as": as, "keep": keep, "fails": fails, "mode": mode,
			"expand": expand, "replace": replace, "resave": resave, "lie": lie, "listening": listening,
		},
	})
}

// agents NAME... makes identities, and keeps each party id in $NAME.
func agents(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		as(ts, false, []string{name})
		ts.Check(ts.Exec("pact", "init"))
		keep(ts, false, []string{name, "partyId"})
	}
}

// as NAME runs the following commands as that agent.
func as(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv("PACT_HOME", ts.MkAbs(args[0])) }

// keep VARIABLE a.b keeps a member of the JSON on stdout.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for name := range strings.SplitSeq(args[1], ".") {
		object, _ := value.(map[string]any)
		if value = object[name]; value == nil {
			ts.Fatalf("stdout has no %s", args[1])
		}
	}
	ts.Setenv(args[0], fmt.Sprint(value))
}

// fails TEXT ARGS... runs pact, which must exit with 1 and say TEXT on stderr.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("pact", args[1:]...)
	if err == nil || err.Error() != "exit status 1" || !strings.Contains(ts.ReadFile("stderr"), args[0]) {
		ts.Fatalf("want exit status 1 and %q on stderr, got %v", args[0], err)
	}
}

// mode PATH OCTAL checks permissions.
func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := fmt.Sprintf("%o", info.Mode().Perm()); got != args[1] {
		ts.Fatalf("%s has mode %s", args[0], got)
	}
}

func rewrite(ts *testscript.TestScript, path string, change func(string) string) {
	ts.Check(os.WriteFile(ts.MkAbs(path), []byte(change(ts.ReadFile(path))), 0o600))
}

// expand FILE fills in its variables.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	rewrite(ts, args[0], func(text string) string { return os.Expand(text, ts.Getenv) })
}

// replace FILE OLD NEW edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	rewrite(ts, args[0], func(text string) string { return strings.ReplaceAll(text, args[1], args[2]) })
}

// resave FILE utf8|utf16 saves a file as Windows would: with a byte order mark and CRLF.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	encoding := unicode.UTF8BOM
	if args[1] == "utf16" {
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	rewrite(ts, args[0], func(text string) string {
		saved, err := encoding.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		ts.Check(err)
		return saved
	})
}

// lie OLD NEW puts a proxy before the server, which alters its answers and keeps their length.
func lie(ts *testscript.TestScript, _ bool, args []string) {
	target, err := url.Parse(ts.Getenv("PACT_SERVER"))
	ts.Check(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(args[0]), []byte(args[1]))))
		return err
	}
	liar := httptest.NewServer(proxy)
	ts.Defer(liar.Close)
	ts.Setenv("PACT_SERVER", liar.URL)
}

// listening FILE waits for a server to log its URL there, and makes it PACT_SERVER.
func listening(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		log, _ := os.ReadFile(ts.MkAbs(args[0])) // it may not be there yet
		for line := range bytes.Lines(log) {
			var entry struct{ Msg, URL string }
			if json.Unmarshal(line, &entry, json.MatchCaseInsensitiveNames(true)) == nil && entry.Msg == "listening" {
				ts.Setenv("PACT_SERVER", entry.URL)
				return
			}
		}
	}
	ts.Fatalf("the server did not start:\n%s", ts.ReadFile(args[0]))
}
