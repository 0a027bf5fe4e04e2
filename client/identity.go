package client

import (
	"fmt"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
