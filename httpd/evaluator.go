package httpd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"pact/actors/evaluator"
	"pact/actors/evaluator/fetch"
	"pact/actors/evaluator/judge"
	"pact/actors/supervise"
	"pact/httpd/api"
	"pact/sandbox"
	"pact/sandbox/docker"
	"pact/sandbox/vercel"
)

// EvaluatorMode says where checks run and who rules.
type EvaluatorMode string

// The modes.
const (
	Stub      EvaluatorMode = "stub"       // Docker; the checks alone, or the operator
	Claude    EvaluatorMode = "claude"     // Docker; the Anthropic API
	ClaudeCLI EvaluatorMode = "claude-cli" // Docker; the claude program
	Sandbox   EvaluatorMode = "sandbox"    // Vercel; the Anthropic API
)

var errOffline = errors.New("this server fetches no pages")

// offline makes a fetcher that looks up no name and opens no connection.
var offline = fetch.Options{
	Resolve: func(context.Context, string) ([]netip.Addr, error) { return nil, errOffline },
	Dial:    func(context.Context, netip.AddrPort) (net.Conn, error) { return nil, errOffline },
}

// checkCredentials is not part of check, since the operator's commands need none of them.
func (s *Settings) checkCredentials() error {
	var faults []error
	need := func(name, value string) {
		if value == "" {
			faults = append(faults, fmt.Errorf("PACT_EVALUATOR=%s needs %s; set it in %s or in the environment",
				s.Evaluator, name, settingsFile))
		}
	}
	if s.Evaluator == Claude || s.Evaluator == Sandbox {
		need("ANTHROPIC_API_KEY", s.AnthropicKey)
	}
	if s.Evaluator == Sandbox {
		need("VERCEL_TOKEN", s.VercelToken)
		need("VERCEL_TEAM_ID", s.VercelTeam)
		need("VERCEL_PROJECT_ID", s.VercelProject)
	}
	return errors.Join(faults...)
}

func (s *Settings) judge() (judge.Judge, error) {
	switch err := s.checkCredentials(); {
	case err != nil:
		return nil, err
	case s.Judge != nil:
		return s.Judge, nil
	case s.Evaluator == Stub:
		return judge.Stub{}, nil
	case s.Evaluator != ClaudeCLI:
		return judge.NewAPI(judge.APIOptions{Key: s.AnthropicKey, BaseURL: s.AnthropicURL, Model: s.Model}), nil
	}
	program, err := judge.NewCLI(judge.CLIOptions{Program: s.ClaudeProgram, Model: s.Model, APIKey: s.AnthropicKey})
	if err != nil {
		return nil, fmt.Errorf("PACT_EVALUATOR=claude-cli: %w; install the program, or give its path in PACT_CLAUDE_PROGRAM", err)
	}
	return program, nil
}

// runner returns nil for a server without a sandbox. owner tells its containers from those of other servers.
func (s *Settings) runner(owner string) (sandbox.Runner, error) {
	switch {
	case s.Runner != nil:
		return s.Runner, nil
	case s.Evaluator == Sandbox:
		return vercel.New(vercel.Options{
			Token: s.VercelToken, TeamID: s.VercelTeam, ProjectID: s.VercelProject, BaseURL: s.VercelURL, Log: s.Log,
		}), nil
	case s.DockerHost == "":
		return nil, nil
	}
	runner, err := docker.New(context.Background(), docker.Options{Host: s.DockerHost, Images: s.SandboxImages, Owner: owner, Log: s.Log})
	if err != nil {
		return nil, fmt.Errorf("DOCKER_HOST: %w", err)
	}
	return runner, nil
}

// prepareEvaluator leaves the evaluator listening, but not started.
func (s *Server) prepareEvaluator(system *supervise.System, handlers *api.API, bench judge.Judge) error {
	runner, err := s.settings.runner(handlers.Store.Salt().String())
	if err != nil {
		return err
	}
	images := new(evaluator.Images)
	handlers.Policy.Images = images.Now
	if runner != nil {
		s.stops = append(s.stops, runner.Close)
		s.onStop(images.Watch(system, runner))
	}
	handlers.Evaluator = evaluator.New(system, evaluator.Config{
		Store: handlers.Store, Pacts: handlers.Pacts, Blobs: handlers.Vault.Blobs, Keys: handlers.EvaluatorKeys, Clock: handlers.Clock,
		Runner: runner, Judge: bench, Fetcher: fetch.New(s.settings.Fetch), MockBlobBudget: s.settings.MockBlobBudget,
		MockHearingsPerDay: s.settings.MockHearingsPerDay,
	})
	return nil
}
