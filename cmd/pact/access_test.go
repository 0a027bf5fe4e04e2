package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pact/actors/access/mail/mailtest"
)

// TestInvitationScripts runs scripts that start their own server, beside a mail server.
func TestInvitationScripts(t *testing.T) {
	mail := mailtest.Start(t, "smtps")
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/access.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PACT_SMTP_URL", mail.URL)
			env.Setenv("PACT_SMTP_CA", mail.CAFile)
			env.Setenv("DOCKER_HOST", "unix://"+env.WorkDir+"/no-docker.sock")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"agents": agents, "as": as, "fails": fails, "resave": resave, "listening": listening,
			// code FILE saves the code of the next mail.
			"code": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(regexp.MustCompile(`\d{6}`).FindString(mail.Next().Body)+"\n"), 0o600))
			},
		},
	})
}
