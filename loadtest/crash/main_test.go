package crash

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// executable is the binary under test, built once.
var executable string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "pact-crash")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	executable = filepath.Join(dir, "pact")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", executable, "pact/cmd/pact").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, output)
	}
	m.Run()
}
