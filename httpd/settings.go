package httpd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"

	"pact/actors/access/mail"
	"pact/actors/evaluator/fetch"
	"pact/actors/evaluator/judge"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
	"pact/httpd/limits"
	"pact/persistence/blobs"
	"pact/sandbox"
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
	Evaluator        EvaluatorMode    `env:"PACT_EVALUATOR" envDefault:"stub"`
	EvaluatorTimeout time.Duration    `env:"PACT_EVALUATOR_TIMEOUT" envDefault:"24h"`
	OnFailure        engine.OnFailure `env:"PACT_ON_FAILURE" envDefault:"refund"`
	Treasury         wire.PartyID     `env:"PACT_TREASURY_PARTY"`
	Rails            []wire.Rail      `env:"PACT_RAILS" envDefault:"mock"`
	// EvaluatorByDefault is set if the operator has not chosen the Evaluator.
	EvaluatorByDefault bool

	X402             RailSettings `envPrefix:"PACT_X402_"`
	FacilitatorURL   string       `env:"PACT_X402_FACILITATOR_URL"`
	FacilitatorToken string       `env:"PACT_X402_FACILITATOR_TOKEN"`
	EtherPrice       money.Amount `env:"PACT_X402_ETHER_PRICE"`
	MPP              RailSettings `envPrefix:"PACT_MPP_"`
	Realm            string       `env:"PACT_MPP_REALM"`

	Model         string `env:"PACT_EVALUATOR_MODEL"`
	AnthropicKey  string `env:"ANTHROPIC_API_KEY"`
	AnthropicURL  string `env:"PACT_ANTHROPIC_URL"`
	ClaudeProgram string `env:"PACT_CLAUDE_PROGRAM" envDefault:"claude"`

	MockHearingsPerDay int `env:"PACT_MOCK_HEARINGS_PER_DAY" envDefault:"20"`

	DockerHost    string                  `env:"DOCKER_HOST" envDefault:"unix:///var/run/docker.sock"` // "" for no Docker
	SandboxImages map[engine.Image]string `env:"PACT_SANDBOX_IMAGES" envKeyValSeparator:"="`
	VercelToken   string                  `env:"VERCEL_TOKEN"`
	VercelTeam    string                  `env:"VERCEL_TEAM_ID"`
	VercelProject string                  `env:"VERCEL_PROJECT_ID"`
	VercelURL     string                  `env:"PACT_VERCEL_URL"`

	// Fetch says how the pages that a dispute cites are reached.
	Fetch fetch.Options
	// Judge and Runner, if set, stand in for those that PACT_EVALUATOR names.
	Judge  judge.Judge
	Runner sandbox.Runner

	AccessMode string       `env:"PACT_ACCESS_MODE" envDefault:"open"`
	Admin      wire.PartyID `env:"PACT_ADMIN_PARTY"`
	SMTP       mail.Relay   `env:"PACT_SMTP_URL"`
	SMTPCA     string       `env:"PACT_SMTP_CA"`
	MailFrom   string       `env:"PACT_MAIL_FROM"`

	RateLimit      string           `env:"PACT_RATE_LIMIT" envDefault:"on"`
	AddressRate    int              `env:"PACT_ADDRESS_RATE" envDefault:"1000"`
	SignerRate     int              `env:"PACT_SIGNER_RATE" envDefault:"100"`
	TrustedProxies []limits.Network `env:"PACT_TRUSTED_PROXIES"`

	RemoteBlobs blobs.Remote `envPrefix:"PACT_BLOB_"`

	BlobDir        string `env:"PACT_BLOB_DIR"`
	MaxBlobBytes   int64  `env:"PACT_MAX_BLOB_BYTES" envDefault:"268435456"`
	MockBlobBudget int64  `env:"PACT_MOCK_BLOB_BUDGET" envDefault:"4294967296"`

	DiskLowBytes  int64 `env:"PACT_DISK_LOW_BYTES" envDefault:"3221225472"`
	DiskFullBytes int64 `env:"PACT_DISK_FULL_BYTES" envDefault:"1073741824"`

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
// fresh keys, a port on loopback that the system picks, no rate limits and no log.
// It uses no Docker and fetches no URL.
func Scratch(dataDir string) Settings {
	settings, err := parseSettings(dataDir, map[string]string{})
	if err != nil {
		panic(err) // the defaults are ours
	}
	settings.Listen, settings.RateLimit = "127.0.0.1:0", "off"
	settings.EvaluatorKey, settings.Treasury = wire.NewKey(), wire.NewKey().Party()
	settings.DockerHost, settings.Fetch = "", offline
	settings.DiskLowBytes, settings.DiskFullBytes = 2*minDiskFloor, minDiskFloor
	return settings
}

func parseSettings(dataDir string, values map[string]string) (Settings, error) {
	var settings Settings
	err := env.ParseWithOptions(&settings, env.Options{Environment: values})
	settings.DataDir, settings.Log = dataDir, slog.New(slog.DiscardHandler)
	settings.Clock = func() wire.Millis { return wire.MillisOf(time.Now()) }
	return settings, err
}

const maxRate = 10_000_000

// originForm is strict because the URL goes into mails, pages and a shell script.
var originForm = regexp.MustCompile(`^https?://([A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?/?$`)

func isOrigin(text string) bool {
	origin, err := url.Parse(text)
	if err != nil || !originForm.MatchString(text) {
		return false
	}
	_, err = strconv.ParseUint(cmp.Or(origin.Port(), "0"), 10, 16)
	return err == nil
}

// check names every setting that would stop the server from working, with its fix.
func (s *Settings) check() error {
	var faults []error
	need := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	const missing = "%s is not set; for a new server run `pact setup --data %s`, and otherwise put its old value in pact.env or the environment"
	need(s.EvaluatorKey.Party() != "", missing, "PACT_EVALUATOR_SK", s.DataDir)
	need(s.Treasury != "", missing, "PACT_TREASURY_PARTY", s.DataDir)
	if err := s.Treasury.Check(); s.Treasury != "" {
		need(err == nil, "PACT_TREASURY_PARTY %v", err)
	}
	need(slices.Contains([]EvaluatorMode{Stub, Claude, ClaudeCLI, Sandbox}, s.Evaluator), "PACT_EVALUATOR must be stub, claude, claude-cli or sandbox")
	need(s.AnthropicURL == "" || isOrigin(s.AnthropicURL), "PACT_ANTHROPIC_URL must be an origin, such as https://api.anthropic.com")
	need(s.VercelURL == "" || isOrigin(strings.TrimSuffix(s.VercelURL, "/api")), "PACT_VERCEL_URL must be a URL such as https://vercel.com/api")
	for image, local := range s.SandboxImages {
		need(slices.Contains(engine.Images, image) && local != "",
			"PACT_SANDBOX_IMAGES must be IMAGE=LOCAL_NAME,... where IMAGE is one of %v", engine.Images)
	}
	need(s.EvaluatorTimeout >= engine.MinMockWindow.Duration() && s.EvaluatorTimeout <= engine.MaxWindow.Duration(),
		"PACT_EVALUATOR_TIMEOUT must be between 100ms and 8784h (366 days)")
	need(s.OnFailure == engine.FailToRefund || s.OnFailure == engine.FailToProposal, "PACT_ON_FAILURE must be refund or proposal")
	unfit := len(s.Rails) == 0
	for i, rail := range s.Rails {
		unfit = unfit || rail != wire.Mock && !slices.Contains(LiveRails, rail) || slices.Contains(s.Rails[:i], rail)
	}
	need(!unfit, "PACT_RAILS must be one or more of mock, x402 and mpp, each once, with commas and no spaces between them")
	need(s.AccessMode == "open" || s.AccessMode == "invite", "PACT_ACCESS_MODE must be open or invite")
	need(s.AccessMode != "invite" || s.Admin != "", "PACT_ACCESS_MODE=invite needs PACT_ADMIN_PARTY, the id of the party that decides who is let in")
	if err := s.Admin.Check(); s.Admin != "" {
		need(err == nil, "PACT_ADMIN_PARTY %v", err)
	}
	need(s.SMTP.IsSet() == (s.MailFrom != ""), "PACT_SMTP_URL and PACT_MAIL_FROM must be set together")
	need(s.RateLimit == "on" || s.RateLimit == "off", "PACT_RATE_LIMIT must be on or off")
	need(s.AddressRate >= 1 && s.AddressRate <= maxRate, "PACT_ADDRESS_RATE must be from 1 to %d requests a second", maxRate)
	need(s.SignerRate >= 1 && s.SignerRate <= maxRate, "PACT_SIGNER_RATE must be from 1 to %d calls a second", maxRate)
	need(s.PublicURL == "" || isOrigin(s.PublicURL),
		"PACT_PUBLIC_URL must be http:// or https://, a host and perhaps a port, such as https://pact.example.com, with no path or user")
	need(s.MaxBlobBytes > 0 && s.MaxBlobBytes <= 1<<40, "PACT_MAX_BLOB_BYTES must be a number of bytes from 1 to 2^40")
	need(s.RemoteBlobs.URL == "" || s.MaxBlobBytes <= blobs.MaxRemoteBytes, "with PACT_BLOB_URL, PACT_MAX_BLOB_BYTES must be at most 5 GiB")
	need(s.MockBlobBudget >= 0, "PACT_MOCK_BLOB_BUDGET must be a number of bytes, 0 or more")
	need(s.DiskFullBytes >= minDiskFloor, "PACT_DISK_FULL_BYTES must be a number of bytes, %d or more", minDiskFloor)
	need(s.DiskLowBytes > s.DiskFullBytes, "PACT_DISK_LOW_BYTES must be a number of bytes above PACT_DISK_FULL_BYTES")
	need(s.MockHearingsPerDay >= 0, "PACT_MOCK_HEARINGS_PER_DAY must be 0 or more")
	need((s.TLSCert == "") == (s.TLSKey == ""), "PACT_TLS_CERT and PACT_TLS_KEY must be set together")
	return errors.Join(faults...)
}
