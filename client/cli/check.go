package cli

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/sandbox"
	"pact/sandbox/docker"
)

type checkCmd struct {
	PactArg
	Files      []string                `arg:"" name:"file" help:"What you would deliver: tar, tar.gz and zip files are unpacked."`
	DockerHost string                  `env:"DOCKER_HOST" default:"unix:///var/run/docker.sock" placeholder:"URL" help:"Your Docker engine."`
	Images     map[engine.Image]string `env:"PACT_SANDBOX_IMAGES" mapsep:"," placeholder:"NAME=LOCAL,..." help:"Your builds of the images, if they have other names."`
}

type checkReport struct {
	Passed   bool                 `json:"passed"`
	Checks   []engine.CheckResult `json:"checks"`
	Problems []string             `json:"problems"`
}

func (cmd *checkCmd) Run(ctx context.Context, s *Session) error {
	c, err := s.Signer()
	if err != nil {
		return err
	}
	record, err := c.Get(ctx, cmd.ID)
	if err != nil {
		return err
	}
	if len(record.Pact.Checks) == 0 {
		return errors.New("this pact has no checks: its terms name none")
	}
	workspace, err := cmd.rehearse(ctx, c, *record.Pact)
	if err != nil {
		return err
	}
	defer workspace.Close()
	// An owner of its own, so that two of these commands leave each other's containers alone.
	runner, err := docker.New(ctx, docker.Options{Host: cmd.DockerHost, Images: cmd.Images, Owner: "check-" + rand.Text()})
	if err != nil {
		return err
	}
	defer runner.Close()
	checks, err := localChecks(ctx, s, runner, record.Pact.Checks)
	if err != nil {
		return err
	}

	report, failed := checkReport{Problems: workspace.Problems}, 0
	for _, check := range checks {
		result, err := runner.Run(ctx, check, workspace)
		if err != nil {
			return err
		}
		if report.Checks = append(report.Checks, result); result.ExitCode != 0 {
			failed++
		}
	}
	report.Passed = failed == 0
	if err := s.Print(report); err != nil || report.Passed {
		return err
	}
	return fmt.Errorf("%d of %d checks failed", failed, len(checks))
}

// localChecks moves the checks to this machine's builds of their images.
func localChecks(ctx context.Context, s *Session, runner sandbox.Runner, pinned []engine.Check) ([]engine.Check, error) {
	builds, err := runner.Images(ctx)
	if err != nil {
		return nil, fmt.Errorf("checks need Docker: %w", err)
	}
	checks, warned := slices.Clone(pinned), map[engine.Image]bool{}
	for i, check := range pinned {
		checks[i].ImageID = builds[check.Image]
		if checks[i].ImageID == "" {
			return nil, fmt.Errorf("your Docker has no image %s; pull or build it, or name your build with --images %[1]s=LOCAL", check.Image)
		}
		if checks[i].ImageID != check.ImageID && !warned[check.Image] {
			warned[check.Image] = true
			s.Notef("Your %s is not the build that the pact pinned (%s), so the judge's results may differ.", check.Image, check.ImageID)
		}
	}
	return checks, nil
}

// rehearse prepares the workspace that the judge would, had the files been uploaded and proposed.
func (cmd *checkCmd) rehearse(ctx context.Context, c *client.Client, pact engine.Pact) (*sandbox.Workspace, error) {
	pact.Proposal = &engine.Proposal{By: c.Party()}
	paths := map[wire.Digest]string{}
	for _, path := range cmd.Files {
		blob, err := hashFile(path)
		if err != nil {
			return nil, err
		}
		blob.By, paths[blob.Hash] = c.Party(), path
		if !slices.Contains(pact.Blobs, blob) {
			pact.Blobs = append(pact.Blobs, blob)
		}
		pact.Proposal.Evidence = append(pact.Proposal.Evidence, engine.Evidence{Blob: blob.Hash})
	}
	return sandbox.Prepare(ctx, &pact, func(hash wire.Digest) (io.ReadCloser, error) {
		if path, local := paths[hash]; local {
			return os.Open(path)
		}
		reader, writer := io.Pipe()
		go func() {
			_, err := c.Download(ctx, pact.ID, hash, writer)
			writer.CloseWithError(err)
		}()
		return reader, nil
	})
}

func hashFile(path string) (blob engine.Blob, err error) {
	file, err := openRegular(path)
	if err != nil {
		return blob, err
	}
	defer file.Close()
	hash := sha256.New()
	blob.Size, err = io.Copy(hash, file)
	blob.Hash = wire.Digest(hash.Sum(nil))
	return blob, err
}
