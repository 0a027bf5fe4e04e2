package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"pact/client"
)

// passphraseFlag has no flag for the passphrase itself, since every user of a machine can read a command line.
type passphraseFlag struct {
	PassphraseFile string `placeholder:"FILE" env:"PACT_WALLET_PASSPHRASE_FILE" help:"The file that holds the wallet's passphrase. Default: PACT_WALLET_PASSPHRASE, or else a prompt."`
}

// passphrase asks a person twice if it is for a new key.
func (f passphraseFlag) passphrase(ctx context.Context, s *Session, isNew bool) (secret string, err error) {
	switch terminal, _ := s.Stdin.(*os.File); {
	case f.PassphraseFile != "":
		secret, err = readPassphrase(f.PassphraseFile)
	case s.Passphrase != "":
		secret = s.Passphrase
	case terminal == nil || !term.IsTerminal(int(terminal.Fd())):
		err = errors.New("the wallet needs a passphrase, and there is no terminal to ask on; " +
			"set PACT_WALLET_PASSPHRASE_FILE to a file that holds it, or set PACT_WALLET_PASSPHRASE")
	default:
		if secret, err = s.askSecret(ctx, terminal, "Passphrase: "); err == nil && isNew {
			var again string
			if again, err = s.askSecret(ctx, terminal, "Once more: "); err == nil && again != secret {
				err = errors.New("the two passphrases differ; try again")
			}
		}
	}
	// The same passphrase must work from a file, which ends in a line break, and from a variable, which does not.
	if secret = strings.TrimRight(secret, "\r\n"); err == nil && secret == "" && isNew {
		err = errors.New("the passphrase is empty; `openssl rand -hex 32` makes a good one")
	}
	return secret, err
}

func readPassphrase(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		// Without the path, which may be the passphrase itself, given by mistake.
		return "", fmt.Errorf("cannot read the passphrase's file: %w", errors.Unwrap(err))
	}
	text, err := client.DecodeText(saved)
	return string(text), err
}

func (s *Session) askSecret(ctx context.Context, terminal *os.File, prompt string) (string, error) {
	fd := int(terminal.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // only after an interrupt is there anything to restore
	_, _ = fmt.Fprint(s.Stderr, prompt)
	defer s.Notef("")
	secret, err := interruptible(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
	return string(secret), err
}
