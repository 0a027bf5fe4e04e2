package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"pact/client/cli"
	"pact/engine/wire"
	"pact/httpd"
)

func chore(s *cli.Session, dataDir string) httpd.Chore {
	stderr, isFile := s.Stderr.(*os.File)
	visible := isFile && term.IsTerminal(int(stderr.Fd()))
	return httpd.Chore{
		DataDir: dataDir, Environ: os.Environ(), Log: slog.New(slog.NewJSONHandler(s.Stderr, nil)),
		Clock: func() wire.Millis { return wire.MillisOf(time.Now()) },
		Meter: func(stage string, total int64, inBytes bool) httpd.Bar {
			return bar{progressbar.NewOptions64(max(total, 1), progressbar.OptionSetDescription(stage),
				progressbar.OptionSetWriter(s.Stderr), progressbar.OptionSetVisibility(visible), progressbar.OptionShowBytes(inBytes),
				progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
		},
	}
}

// bar never fails a copy, as the library's does once it passes a total that was an estimate.
type bar struct{ *progressbar.ProgressBar }

func (b bar) Write(p []byte) (int, error) {
	_ = b.Add(len(p))
	return len(p), nil
}

type backupCmd struct {
	Folder   dataFlag `embed:""`
	Out      string   `required:"" placeholder:"FILE" help:"The archive to write, a tar in zstd. It must not exist."`
	WithKeys bool     `help:"Include the secrets of pact.env and the operator's identity. Whoever has the file can then take the money."`
}

func (cmd *backupCmd) Run(ctx context.Context, s *cli.Session) error {
	report, err := chore(s, cmd.Folder.Data).Backup(ctx, cmd.Out, cmd.WithKeys)
	if err != nil {
		return err
	}
	if len(report.Lost) > 0 {
		err = fmt.Errorf("the archive is written, but %d blobs are missing or damaged in the server's blob store; `pact fsck` names their pacts", len(report.Lost))
	}
	return errors.Join(s.Print(report), err)
}

type restoreCmd struct {
	Data string `required:"" placeholder:"NEWDIR" help:"The data folder to make. It must be new or empty."`
	From string `required:"" placeholder:"FILE" help:"An archive from pact backup."`
}

func (cmd *restoreCmd) Run(ctx context.Context, s *cli.Session) error {
	report, err := chore(s, cmd.Data).Restore(ctx, cmd.From)
	if err != nil {
		return err
	}
	return s.Print(report)
}

type fsckCmd struct {
	Folder dataFlag `embed:""`
}

func (cmd *fsckCmd) Run(ctx context.Context, s *cli.Session) error {
	report, err := chore(s, cmd.Folder.Data).Fsck(ctx)
	if report.Faults > 0 {
		err = errors.Join(fmt.Errorf("%s is damaged. Faults: %d. The first: %s", cmd.Folder.Data, report.Faults, report.Damage[0]), err)
	} else if err != nil {
		return err
	}
	return errors.Join(s.Print(report), err)
}
