package httpd

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"pact/persistence/archive"
)

// harmless matches the settings that hold no secret. So a new setting is left out of backups until it is named here.
var harmless = regexp.MustCompile(`^(VERCEL_(TEAM|PROJECT)_ID|PACT_(` +
	`EVALUATOR(_TIMEOUT|_MODEL)?|ON_FAILURE|(TREASURY|ADMIN)_PARTY|RAILS|` +
	`(X402|MPP)_(NETWORK|CHAIN_ID|TOKEN|CONFIRMATIONS|POLL|FEE_BUDGET|MIN_RESERVE|MAX_GAS_PRICE)|X402_ETHER_PRICE|MPP_REALM|` +
	`ANTHROPIC_URL|VERCEL_URL|CLAUDE_PROGRAM|MOCK_HEARINGS_PER_DAY|SANDBOX_IMAGES|ACCESS_MODE|SMTP_CA|MAIL_FROM|` +
	`RATE_LIMIT|(ADDRESS|SIGNER)_RATE|TRUSTED_PROXIES|BLOB_(DIR|URL)|DISK_(LOW|FULL)_BYTES|MAX_BLOB_BYTES|MOCK_BLOB_BUDGET|STREAM(_PUBLISHER)?_BUDGET|` +
	`PUBLIC_URL|TLS_(CERT|KEY)))$`)

// leftOutMark starts the line that stands for a secret in the pact.env of a backup.
const leftOutMark = "# Put back: "

// putSettings adds pact.env and the operator's folder, or only the harmless part of pact.env.
func (c Chore) putSettings(put archive.Put, withKeys bool) error {
	path := filepath.Join(c.DataDir, settingsFile)
	if !withKeys {
		text, err := harmlessSettings(path)
		if err != nil {
			return err
		}
		return put.Bytes(memberSettings, text)
	}
	text, err := readSettingsText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := put.Bytes(memberSettings, text); err != nil {
		return err
	}
	folder := os.DirFS(c.DataDir)
	return fs.WalkDir(folder, strings.TrimSuffix(memberOperator, "/"), func(name string, entry fs.DirEntry, err error) error {
		if entry == nil && errors.Is(err, fs.ErrNotExist) {
			return nil // the operator keeps its key elsewhere
		} else if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		return put.Bytes(name, content)
	})
}

// harmlessSettings leaves out comments too, since an old key may stand in one.
func harmlessSettings(path string) ([]byte, error) {
	values, err := readSettingsFile(path)
	if err != nil {
		return nil, err
	}
	text, known := []byte("# The settings of this Pact server, from a backup without keys.\n"), settingNames()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		// A server refuses a blob URL with a login in it, but the file may hold one all the same.
		if !harmless.MatchString(name) || strings.HasSuffix(name, "_URL") && strings.Contains(values[name], "@") {
			// A name that is no setting may be a key that was pasted on a line of its own.
			if values[name] != "" && known[name] {
				text = fmt.Appendf(text, "%s%s\n", leftOutMark, name)
			}
			continue
		}
		line, err := godotenv.Marshal(map[string]string{name: values[name]})
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%s\n", line)
	}
	return text, nil
}

// blobPlace matches the settings that say where blobs are kept.
var blobPlace = regexp.MustCompile(`^PACT_BLOB_(DIR|URL)$`)

// restoredSettings returns a pact.env that does not point to the old server's blobs, where
// two servers' retention would delete each other's files, and what the operator must do about it.
func restoredSettings(text []byte) (_ []byte, todo []string, _ error) {
	values, err := godotenv.UnmarshalBytes(text)
	if err != nil {
		return nil, nil, errors.New("its pact.env cannot be parsed") // the parser's message would quote keys
	}
	for line := range strings.Lines(string(text)) {
		if name, marked := strings.CutPrefix(strings.TrimSpace(line), leftOutMark); marked && values[name] == "" {
			todo = append(todo, fmt.Sprintf("Put the old value of %s back into pact.env.", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if blobPlace.MatchString(name) && values[name] != "" {
			text = fmt.Appendf(text, "\n# The restore has put the blobs in another place.\n%s=\n", name)
			todo = append(todo, fmt.Sprintf("%s is now empty in pact.env, so that this server does not share the old one's blobs.", name))
		}
	}
	return text, todo, nil
}
