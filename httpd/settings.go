package httpd

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/caarlos0/env/v11"

	"pact/engine"
	"pact/engine/wire"
)

// Settings is all that a server needs to start. Each member with an env tag is
// read from DIR/pact.env and the environment.
type Settings struct {
	DataDir string
	Listen  string
	Clock   wire.Clock
	Log     *slog.Logger

	EvaluatorKey     wire.Key         `env:"PACT_EVALUATOR_SK"`
	RetiredKeys      []wire.Key       `env:"PACT_EVALUATOR_OLD_SKS"`
	Evaluator        string           `env:"PACT_EVALUATOR" envDefault:"stub"`
	EvaluatorTimeout time.Duration    `env:"PACT_EVALUATOR_TIMEOUT" envDefault:"24h"`
	OnFailure        engine.OnFailure `env:"PACT_ON_FAILURE" envDefault:"refund"`
	Treasury         wire.PartyID     `env:"PACT_TREASURY_PARTY"`
	Rails            []wire.Rail      `env:"PACT_RAILS" envDefault:"mock"`
	AccessMode       string           `env:"PACT_ACCESS_MODE" envDefault:"open"`

	BlobDir        string `env:"PACT_BLOB_DIR"`
	MaxBlobBytes   int64  `env:"PACT_MAX_BLOB_BYTES" envDefault:"268435456"`
	MockBlobBudget int64  `env:"PACT_MOCK_BLOB_BUDGET" envDefault:"4294967296"`

	StreamBudget          int64 `env:"PACT_STREAM_BUDGET" envDefault:"1073741824"`
	StreamPublisherBudget int64 `env:"PACT_STREAM_PUBLISHER_BUDGET" envDefault:"16777216"`

	PublicURL    string `env:"PACT_PUBLIC_URL"` // Start sets it to the listener's URL if it is empty
	TLSCert      string `env:"PACT_TLS_CERT"`
	TLSKey       string `env:"PACT_TLS_KEY"`
	MetricsToken string `env:"PACT_METRICS_TOKEN"`

	// Ignored names the PACT_ variables of the environment that mean nothing to a server.
	Ignored []string
}

// Scratch returns the settings of a server that need not outlive its caller:
// fresh keys, a port on loopback that the system picks, and no log.
func Scratch(dataDir string) Settings {
	settings, err := parseSettings(dataDir, map[string]string{})
	if err != nil {
		panic(err) // the defaults are ours
	}
	settings.Listen = "127.0.0.1:0"
	settings.EvaluatorKey, settings.Treasury = wire.NewKey(), wire.NewKey().Party()
	return settings
}

func parseSettings(dataDir string, values map[string]string) (Settings, error) {
	var settings Settings
	err := env.ParseWithOptions(&settings, env.Options{Environment: values})
	settings.DataDir, settings.Log = dataDir, slog.New(slog.DiscardHandler)
	settings.Clock = func() wire.Millis { return wire.MillisOf(time.Now()) }
	return settings, err
}

// check names every setting that would stop the server from working, with its fix.
func (s *Settings) check() error {
	var faults []error
	need := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	const missing = "%s is not set; run `pact setup --data %s`, or set it in the environment"
	need(s.EvaluatorKey.Party() != "", missing, "PACT_EVALUATOR_SK", s.DataDir)
	need(s.Treasury != "", missing, "PACT_TREASURY_PARTY", s.DataDir)
	if err := s.Treasury.Check(); s.Treasury != "" {
		need(err == nil, "PACT_TREASURY_PARTY %v", err)
	}
	need(s.Evaluator == "stub", "PACT_EVALUATOR must be stub, under which the operator rules with `pact verdict`")
	need(s.EvaluatorTimeout >= engine.MinMockWindow.Duration() && s.EvaluatorTimeout <= engine.MaxWindow.Duration(),
		"PACT_EVALUATOR_TIMEOUT must be between 100ms and 8784h (366 days)")
	need(s.OnFailure == engine.FailToRefund || s.OnFailure == engine.FailToProposal, "PACT_ON_FAILURE must be refund or proposal")
	need(slices.Equal(s.Rails, []wire.Rail{wire.Mock}), "PACT_RAILS must be mock, the only rail that this server has")
	need(s.AccessMode == "open", "PACT_ACCESS_MODE must be open")
	need(s.MaxBlobBytes > 0 && s.MaxBlobBytes <= 1<<40, "PACT_MAX_BLOB_BYTES must be a number of bytes from 1 to 2^40")
	need(s.MockBlobBudget >= 0, "PACT_MOCK_BLOB_BUDGET must be a number of bytes, 0 or more")
	need((s.TLSCert == "") == (s.TLSKey == ""), "PACT_TLS_CERT and PACT_TLS_KEY must be set together")
	return errors.Join(faults...)
}
