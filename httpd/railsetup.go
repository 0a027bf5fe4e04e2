package httpd

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ethereum/go-ethereum/crypto"

	"pact/engine/wire"
	"pact/persistence/disk"
)

const escrowKeyTemplate = `
# Whoever holds this key holds all the money on the %s rail, and without it that money is lost. Back it up.
%s=%s
`

// WriteEscrowKey adds a fresh key for a rail to dataDir's pact.env, unless that or environ has one.
func WriteEscrowKey(dataDir string, rail wire.Rail, environ []string) (created bool, err error) {
	// Without the lock, one of two runs would drop the key that the other has just announced.
	folder, err := os.Open(dataDir)
	if err != nil {
		return false, err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return false, err
	}
	settings, err := readSettings(dataDir, environ)
	if err != nil || settings.Rail(rail).Key.PrivateKey != nil {
		return false, err
	}
	key, err := crypto.GenerateKey()
	if err != nil {
		return false, err
	}
	// A link may lead to where the operator keeps secrets, and must stay one.
	path, err := filepath.EvalSymlinks(filepath.Join(dataDir, settingsFile))
	if err != nil {
		return false, err
	}
	text, err := readSettingsText(path)
	if err != nil {
		return false, err
	}
	text = fmt.Appendf(text, escrowKeyTemplate, rail, RailSetting(rail, "SK"), hex.EncodeToString(crypto.FromECDSA(key)))
	draft, err := writeDraft(filepath.Dir(path), text)
	if err != nil {
		return false, err
	}
	if err := os.Rename(draft, path); err != nil {
		return false, errors.Join(err, os.Remove(draft))
	}
	return true, disk.SyncDirs(filepath.Dir(path))
}
