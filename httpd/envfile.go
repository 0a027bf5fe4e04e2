package httpd

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"
	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pact/engine/wire"
	"pact/persistence/disk"
)

const settingsFile = "pact.env"

const settingsTemplate = `# The settings of this Pact server. A variable in the environment wins over a line here.
# Keep this file secret and back it up: whoever holds the evaluator key decides every dispute.
PACT_EVALUATOR_SK=%s
PACT_TREASURY_PARTY=%[2]s
PACT_ADMIN_PARTY=%[2]s
`

// WriteSettings makes dataDir and its pact.env, with a fresh evaluator key and the operator
// as treasury and admin. It never overwrites.
func WriteSettings(dataDir string, operator wire.PartyID) (created bool, err error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return false, err
	}
	// Written aside and then linked, so that a crash leaves no half a file and a race no second key.
	draft, err := os.CreateTemp(dataDir, settingsFile+".*")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.Remove(draft.Name())) }()
	_, err = fmt.Fprintf(draft, settingsTemplate, wire.NewKey().Seed(), operator)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return false, err
	}
	if err := os.Link(draft.Name(), filepath.Join(dataDir, settingsFile)); errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, disk.SyncDirs(dataDir, filepath.Dir(dataDir))
}

// LoadSettings reads dataDir's pact.env, lays environ over it, and checks the result.
// No error quotes a value that may be a secret.
func LoadSettings(dataDir string, environ []string) (Settings, error) {
	path := filepath.Join(dataDir, settingsFile)
	values, err := readSettingsFile(path)
	if err != nil {
		return Settings{}, err
	}
	known := settingNames()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if strings.HasPrefix(strings.ToUpper(name), "PACT") && !known[name] {
			return Settings{}, fmt.Errorf("%s: %s is not a setting of this server; check its spelling", path, name)
		}
	}
	var ignored []string
	for name, value := range env.ToMap(environ) {
		if known[name] && value != "" {
			values[name] = strings.TrimSpace(value)
		} else if !known[name] && strings.HasPrefix(name, "PACT_") && name != "PACT_HOME" && name != "PACT_SERVER" {
			ignored = append(ignored, name)
		}
	}
	settings, err := parseSettings(dataDir, values)
	if misfit, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Settings]().FieldByName(misfit.Name)
		err = fmt.Errorf("%s: %w", field.Tag.Get("env"), misfit.Err)
	}
	if err != nil {
		return Settings{}, err
	}
	settings.Ignored = ignored
	return settings, settings.check()
}

func readSettingsFile(path string) (map[string]string, error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]string{}, nil
	}
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values, err := godotenv.UnmarshalBytes(text)
	if _, nameless := values[""]; err != nil || nameless {
		// The parser's own message would quote the rest of the file, keys and all.
		return nil, fmt.Errorf("%s: each line must be NAME=value or a # comment, and each quote must be closed", path)
	}
	return values, nil
}

func settingNames() map[string]bool {
	names := map[string]bool{}
	for field := range reflect.TypeFor[Settings]().Fields() {
		if name := field.Tag.Get("env"); name != "" {
			names[name] = true
		}
	}
	return names
}
