package httpd

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pact/engine/wire"
	"pact/persistence/disk"
)

const (
	settingsFile = "pact.env"
	maxNameBytes = 48
)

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
	draft, err := writeDraft(dataDir, fmt.Appendf(nil, settingsTemplate, wire.NewKey().Seed(), operator))
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.Remove(draft)) }()
	if err := os.Link(draft, filepath.Join(dataDir, settingsFile)); errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, disk.SyncDirs(dataDir, filepath.Dir(dataDir))
}

// writeDraft leaves text on disk, in a new file that only its owner can read.
func writeDraft(dir string, text []byte) (path string, _ error) {
	draft, err := os.CreateTemp(dir, settingsFile+".*")
	if err != nil {
		return "", err
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", errors.Join(err, os.Remove(draft.Name()))
	}
	return draft.Name(), nil
}

// LoadSettings reads dataDir's pact.env, lays environ over it, and checks the result.
// No error quotes a value that may be a secret.
func LoadSettings(dataDir string, environ []string) (Settings, error) {
	settings, err := readSettings(dataDir, environ)
	if err != nil {
		return settings, err
	}
	return settings, settings.check()
}

func readSettings(dataDir string, environ []string) (Settings, error) {
	path := filepath.Join(dataDir, settingsFile)
	values, err := readSettingsFile(path)
	if err != nil {
		return Settings{}, err
	}
	known := settingNames()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if strings.HasPrefix(strings.ToUpper(name), "PACT") && !known[name] {
			if len(name) > maxNameBytes {
				name = "a name so long that it may hold a key"
			}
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
	if err != nil {
		return Settings{}, misfits(values)
	}
	settings.Ignored, settings.EvaluatorByDefault = ignored, values["PACT_EVALUATOR"] == ""
	return settings, nil
}

// readSettingsText returns UTF-8 whose lines end in LF, however the file was saved.
func readSettingsText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), nil
}

func readSettingsFile(path string) (map[string]string, error) {
	text, err := readSettingsText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]string{}, nil
	}
	if err != nil {
		return nil, err
	}
	values, ok := parseLines(text)
	if !ok {
		return nil, fmt.Errorf("%s:%d: each line must be NAME=value or a # comment, and each quote must be closed", path, faultyLine(text))
	}
	if name := firstExpanded(text, values); name != "" {
		return nil, fmt.Errorf("%s: %s has a $, but this file takes no variables; write the value out, in single quotes if the $ is part of it", path, name)
	}
	return values, nil
}

// parseLines drops the parser's message, which would quote the rest of the file, keys and all.
func parseLines(text []byte) (_ map[string]string, ok bool) {
	values, err := godotenv.UnmarshalBytes(text)
	_, nameless := values[""]
	return values, err == nil && !nameless
}

// faultyLine numbers the line after the longest start of text that parses.
func faultyLine(text []byte) int {
	for {
		text = text[:bytes.LastIndexByte(bytes.TrimSuffix(text, []byte("\n")), '\n')+1]
		if _, ok := parseLines(text); ok {
			return bytes.Count(text, []byte("\n")) + 1
		}
	}
}

// firstExpanded names a setting that has lost a $. The parser knows no environment, so it
// would silently make /blobs of $HOME/blobs, and cut a password short.
func firstExpanded(text []byte, values map[string]string) string {
	const inert = "\uE000"
	written, _ := parseLines(bytes.ReplaceAll(text, []byte("$"), []byte(inert)))
	for _, name := range slices.Sorted(maps.Keys(settingNames())) {
		if strings.Count(written[name], inert) > strings.Count(values[name], "$") {
			return name
		}
	}
	return ""
}

func settingNames() map[string]bool {
	fields, err := env.GetFieldParams(&Settings{})
	if err != nil {
		panic(err) // the tags are ours
	}
	names := map[string]bool{}
	for _, field := range fields {
		names[field.Key] = true
	}
	return names
}

// misfits names the values that cannot be parsed. The library's own errors would not do: they name a
// field that several settings share, and quote the value, which may be a secret on the wrong line.
func misfits(values map[string]string) (all error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, err := parseSettings("", map[string]string{name: values[name]})
		misfit, ok := errors.AsType[env.ParseError](err)
		if !ok {
			continue
		}
		form := misfit.Type
		if form.Kind() == reflect.Slice || form.Kind() == reflect.Pointer {
			form = form.Elem()
		}
		switch {
		case reflect.PointerTo(form).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
			err = misfit.Err // ours
		case form == reflect.TypeFor[time.Duration]():
			err = errors.New("must be a duration with its unit, such as 500ms or 24h")
		case form.Kind() == reflect.Map:
			err = errors.New("must be pairs of NAME=VALUE with commas between them")
		default:
			err = errors.New("must be a whole number in its range")
		}
		all = errors.Join(all, fmt.Errorf("%s: %w", name, err))
	}
	return cmp.Or(all, errors.New("the settings cannot be parsed"))
}
