package crash

import (
	"testing"

	"pact/loadtest/child/childtest"
)

// executable is the binary under test, built once.
var executable string

func TestMain(m *testing.M) { childtest.Main(m, &executable) }
