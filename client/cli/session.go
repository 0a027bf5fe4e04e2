package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine/wire"
)

// Session is what a command runs in.
type Session struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Home           string // the identity's folder; "" means ~/.pact
	Server         string // overrides the identity's server
	Passphrase     string // of the wallet's accounts
}

// ProcessSession uses this process's streams and environment.
func ProcessSession() *Session {
	return &Session{os.Stdin, os.Stdout, os.Stderr, os.Getenv("PACT_HOME"), os.Getenv("PACT_SERVER"), os.Getenv("PACT_WALLET_PASSPHRASE")}
}

var errNoIdentity = errors.New("there is no identity")

func (s *Session) identityPath() (string, error) { return s.homePath(client.IdentityFile) }

func (s *Session) homePath(names ...string) (string, error) {
	if s.Home != "" {
		return filepath.Join(s.Home, filepath.Join(names...)), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w, since %w; set PACT_HOME", errNoIdentity, err)
	}
	return filepath.Join(home, ".pact", filepath.Join(names...)), nil
}

func (s *Session) identity() (client.Identity, error) {
	path, err := s.identityPath()
	if err != nil {
		return client.Identity{}, err
	}
	identity, err := client.LoadIdentity(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w at %s; make one with `pact init`", errNoIdentity, path)
	}
	return identity, err
}

// Connect returns a client for identity.
func (s *Session) Connect(identity client.Identity) (*client.Client, error) {
	server := cmp.Or(s.Server, identity.Server, client.DefaultServer)
	c := client.New(server, identity.Key)
	c.Retry.GiveUpIfDown = true
	return c, checkServer(server)
}

func checkServer(server string) error {
	u, err := url.Parse(server)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return fmt.Errorf("the server %q must be a URL such as %s", server, client.DefaultServer)
	}
	return nil
}

// Signer returns a client that signs as the identity.
func (s *Session) Signer() (*client.Client, error) {
	identity, err := s.identity()
	if err != nil {
		return nil, err
	}
	return s.Connect(identity)
}

// Reader is Signer for commands that also work without an identity.
func (s *Session) Reader() (*client.Client, error) {
	identity, err := s.identity()
	if err != nil && !errors.Is(err, errNoIdentity) {
		return nil, err
	}
	return s.Connect(identity)
}

// Relay makes a call through a client from connect, and prints the server's answer as it came.
func Relay[T any](ctx context.Context, s *Session, connect func() (*client.Client, error),
	call func(context.Context, *client.Client) (T, error),
) error {
	c, err := connect()
	if err != nil {
		return err
	}
	var answer jsontext.Value
	if _, err := call(client.Capture(ctx, &answer), c); err != nil {
		return err
	}
	return s.Print(answer)
}

// Print writes value to stdout as indented JSON.
func (s *Session) Print(value any) error {
	text, err := json.Marshal(value, jsontext.WithIndent("  "))
	if err == nil {
		_, err = s.Stdout.Write(append(text, '\n'))
	}
	return err
}

// printMember prints one member of a JSON object.
func (s *Session) printMember(object jsontext.Value, name string) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(object, &members); err != nil {
		return err
	}
	return s.Print(members[name])
}

// Notef writes a line for people to stderr.
func (s *Session) Notef(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Stderr, format+"\n", args...) // there is nowhere left to report a failure
}

// readJSON reads the JSON that what names from a file, or from stdin if path is "" or "-".
func (s *Session) readJSON(ctx context.Context, what, path string) (jsontext.Value, error) {
	read, source := func() ([]byte, error) { return os.ReadFile(path) }, path
	if path == "" || path == "-" {
		read, source = func() ([]byte, error) { return s.readStdin(ctx) }, "stdin"
	}
	saved, err := read()
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", what, err)
	}
	text, err := client.DecodeText(saved)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", what, err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("expected %s as JSON, but %s is empty", what, source)
	}
	var value jsontext.Value
	if err := wire.DecodeKnown(text, "", &value); err != nil {
		return nil, fmt.Errorf("%s in %s is %w%s", what, source, err, faultyLine(text))
	}
	return value, nil
}

// faultyLine says where text stops being JSON, since an editor shows lines and not offsets.
func faultyLine(text []byte) string {
	fault, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal(text, new(jsontext.Value)))
	if !ok {
		return ""
	}
	return fmt.Sprintf(" (line %d)", bytes.Count(text[:fault.ByteOffset], []byte("\n"))+1)
}

func (s *Session) readStdin(ctx context.Context) ([]byte, error) {
	return interruptible(ctx, func() ([]byte, error) { return io.ReadAll(s.Stdin) })
}

// interruptible gives way to an interrupt, which a plain read of a terminal would sit out.
func interruptible(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	type result struct {
		content []byte
		err     error
	}
	done := make(chan result, 1)
	go func() {
		content, err := read()
		done <- result{content, err}
	}()
	select {
	case read := <-done:
		return read.content, read.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
