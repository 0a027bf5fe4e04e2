package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"pact/client"
	"pact/engine/wire"
)

type fileCommands struct {
	Put      putCmd      `cmd:"" help:"Upload a file to a pact, and print its hash." example:"pact put $ID report.pdf"`
	Link     linkCmd     `cmd:"" help:"Print a short-lived URL of a pact's file." example:"pact link $ID $HASH"`
	Download downloadCmd `cmd:"" help:"Save a pact's file, checked against its hash." example:"pact download $ID $HASH --out report.pdf"`
	Check    checkCmd    `cmd:"" help:"Run a pact's checks on your own Docker, before you deliver." example:"pact check $ID work.tar.gz"`
}

type putCmd struct {
	PactArg
	File string `arg:"" help:"The file."`
}

func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; pack a folder into an archive, or save a stream, and name that", path)
	}
	return os.Open(path)
}

func (cmd *putCmd) Run(ctx context.Context, s *Session) error {
	file, err := openRegular(cmd.File)
	if err != nil {
		return err
	}
	defer file.Close()
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (wire.Stored, error) {
		return c.Upload(ctx, cmd.ID, file)
	})
}

type linkCmd struct {
	PactArg
	Hash wire.Digest `arg:"" help:"The file's hash."`
}

func (cmd *linkCmd) Run(ctx context.Context, s *Session) error {
	c, err := s.Signer()
	if err != nil {
		return err
	}
	link, err := c.Link(ctx, cmd.ID, cmd.Hash)
	if err != nil {
		return err
	}
	return s.Print(link)
}

type downloadCmd struct {
	PactArg
	Hash  wire.Digest `arg:"" help:"The file's hash."`
	Out   string      `short:"o" placeholder:"FILE" help:"Where to save it. Default: a file named after the hash."`
	Force bool        `help:"Replace a file that is there."`
}

func (cmd *downloadCmd) Run(ctx context.Context, s *Session) error {
	c, err := s.Signer()
	if err != nil {
		return err
	}
	path := cmp.Or(cmd.Out, cmd.Hash.String())
	switch present, err := os.Lstat(path); {
	case err == nil && !present.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; name one with --out", path)
	case err == nil && !cmd.Force:
		return fmt.Errorf("%s already exists; choose another --out, or use --force", path)
	}
	// The file gets its name only once its hash is known to be right.
	draft, err := os.CreateTemp(filepath.Dir(path), ".pact-download-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	blob, err := c.Download(ctx, cmd.ID, cmd.Hash, draft)
	if err := cmp.Or(err, draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return s.Print(struct {
		wire.Stored
		File string `json:"file"`
	}{blob, path})
}
