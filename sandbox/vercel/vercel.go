// Package vercel runs each check in a Vercel Sandbox of its own.
package vercel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"pact/engine"
	"pact/sandbox"
)

const (
	nodeImage = engine.ImageID("vercel/sandbox/node:22")
	denyAll   = "deny-all"

	// lifetime leaves the largest workspace time to upload. It also ends a sandbox that a crash left behind.
	lifetime     = 30 * time.Minute
	callLimit    = time.Minute
	cleanupLimit = 10 * time.Second
	cleanupTries = 3
)

// Options say how to reach Vercel. BaseURL and Log are optional.
type Options struct {
	Token, TeamID, ProjectID, BaseURL string
	Log                               *slog.Logger
}

type runner struct {
	Options
	http *http.Client
	// patience is how long to wait for Vercel to report the end of a command.
	patience time.Duration
}

// New returns a runner that has only the Node image.
func New(options Options) sandbox.Runner {
	options.BaseURL = strings.TrimSuffix(cmp.Or(options.BaseURL, "https://vercel.com/api"), "/")
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &runner{Options: options, patience: sandbox.TimeLimit + 30*time.Second, http: &http.Client{
		Transport:     http.DefaultTransport.(*http.Transport).Clone(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (*runner) Images(context.Context) (map[engine.Image]engine.ImageID, error) {
	return map[engine.Image]engine.ImageID{engine.NodeImage: nodeImage}, nil
}

func (r *runner) Close() error {
	r.http.CloseIdleConnections()
	return nil
}

func (r *runner) Run(ctx context.Context, check engine.Check, workspace *sandbox.Workspace) (engine.CheckResult, error) {
	if check.ImageID != nodeImage {
		return engine.CheckResult{}, fmt.Errorf("the check is pinned to the build %s of %s, and Vercel runs only %s", check.ImageID, check.Image, nodeImage)
	}
	// The name is ours, so a sandbox can be deleted even if the answer to its creation is lost.
	vm := &machine{runner: r, name: "pact-" + strings.ToLower(rand.Text())}
	defer vm.remove(context.WithoutCancel(ctx))
	if err := vm.create(ctx); err != nil {
		return engine.CheckResult{}, fmt.Errorf("create a Vercel sandbox: %w", err)
	}
	if err := vm.load(ctx, workspace); err != nil {
		return engine.CheckResult{}, fmt.Errorf("send the workspace to Vercel: %w", err)
	}
	result, err := vm.run(ctx, check, "/work")
	if err != nil {
		return engine.CheckResult{}, fmt.Errorf("run a check at Vercel: %w", err)
	}
	return result, nil
}

// machine is one sandbox. It is never resumed.
type machine struct {
	*runner
	name    string
	session string // the path of its session, once it has one
}

type networkPolicy struct {
	Mode string `json:"mode"`
}

func (m *machine) create(ctx context.Context) error {
	var echo struct {
		Sandbox struct {
			Persistent    bool          `json:"persistent"`
			NetworkPolicy networkPolicy `json:"networkPolicy"`
		} `json:"sandbox"`
		Session struct {
			ID            string        `json:"id"`
			NetworkPolicy networkPolicy `json:"networkPolicy"`
		} `json:"session"`
	}
	err := m.call(ctx, jsonRequest(http.MethodPost, "/v3/sandboxes", map[string]any{
		"projectId": m.ProjectID, "name": m.name, "image": nodeImage, "persistent": false,
		"networkPolicy": networkPolicy{denyAll}, "ports": []int{},
		"timeout": lifetime.Milliseconds(), "resources": map[string]int{"vcpus": 1},
	}), &echo)
	if err != nil {
		return err
	}
	if echo.Session.ID == "" {
		return errors.New("the answer names no session")
	}
	m.session = "/v2/sandboxes/sessions/" + url.PathEscape(echo.Session.ID)
	// Either object may carry the policy. Silence is not consent: the default is an open network.
	ofSession, ofSandbox := echo.Session.NetworkPolicy.Mode, echo.Sandbox.NetworkPolicy.Mode
	if cmp.Or(ofSession, ofSandbox) != denyAll || cmp.Or(ofSandbox, ofSession) != denyAll {
		return errors.New("the answer does not confirm the deny-all network policy")
	}
	if echo.Sandbox.Persistent {
		return errors.New("the answer says that the sandbox is persistent")
	}
	return nil
}

// remove only logs a failure, which does not spoil the check's result.
func (m *machine) remove(ctx context.Context) {
	var err error
	if m.session != "" {
		err = m.insist(ctx, jsonRequest(http.MethodPost, m.session+"/stop", nil))
	}
	deletion := jsonRequest(http.MethodDelete, "/v2/sandboxes/"+m.name, nil)
	deletion.query.Set("projectId", m.ProjectID)
	if err = errors.Join(err, m.insist(ctx, deletion)); err != nil {
		m.Log.Warn("a Vercel sandbox may be left behind", "name", m.name, "error", err)
	}
}

func (m *machine) insist(ctx context.Context, removal request) (err error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
	defer cancel()
	for try := range cleanupTries {
		time.Sleep(time.Duration(try) * 200 * time.Millisecond)
		if err = m.call(ctx, removal, nil); err == nil || hasStatus(err, http.StatusNotFound, http.StatusGone) {
			return nil
		}
	}
	return err
}
