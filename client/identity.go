package client

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pact/engine/wire"
)

// IdentityFile is the name of an identity in its folder.
const IdentityFile = "agent.json"

// Identity is an agent's key and the server that it uses.
type Identity struct {
	Key    wire.Key
	Server string
}

type identityJSON struct {
	Seed   string       `json:"privkey"`
	Party  wire.PartyID `json:"partyId"`
	Server string       `json:"server"`
}

// LoadIdentity reads an identity file. Its errors never quote the file, which holds a secret.
func LoadIdentity(path string) (Identity, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return Identity{}, err
	}
	var file identityJSON
	if text, err := DecodeText(saved); err != nil || json.Unmarshal(text, &file) != nil {
		return Identity{}, fmt.Errorf("%s is not a JSON object with privkey, partyId and server", path)
	}
	identity := Identity{Server: file.Server}
	if err := identity.Key.UnmarshalText([]byte(file.Seed)); err != nil {
		return Identity{}, fmt.Errorf("%s: privkey %w", path, err)
	}
	if file.Party != "" && file.Party != identity.Key.Party() {
		return Identity{}, fmt.Errorf("%s: partyId does not belong to privkey, whose id is %s", path, identity.Key.Party())
	}
	return identity, nil
}

// DecodeText returns a text file as UTF-8: a byte order mark is dropped, and UTF-16 that has one is converted.
func DecodeText(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// Save writes a new identity file, readable by its owner only. If there is one, the error is fs.ErrExist.
func (i Identity) Save(path string) error { return i.write(path, os.Link) }

// Replace is Save that overwrites.
func (i Identity) Replace(path string) error { return i.write(path, os.Rename) }

func (i Identity) write(path string, name func(draft, path string) error) error {
	content, err := json.Marshal(identityJSON{i.Key.Seed(), i.Key.Party(), i.Server}, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return writeSecret(path, content, name)
}

// SaveSecret writes a new file as Identity.Save does.
func SaveSecret(path string, content []byte) error { return writeSecret(path, content, os.Link) }

// writeSecret gives the file its name only once it is whole and on disk, so that a crash leaves no half of a key.
func writeSecret(path string, content []byte, name func(draft, path string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(append(content, '\n'))
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := name(draft.Name(), path); err != nil {
		return err
	}
	return syncFolder(dir)
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
