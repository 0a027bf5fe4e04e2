package docker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/sandbox/docker"
	"pact/sandbox/sandboxtest"
)

func TestADeadEngineIsAnOutage(t *testing.T) {
	runner, err := docker.New(t.Context(), docker.Options{Host: "unix://" + t.TempDir() + "/none"})
	require.NoError(t, err)
	defer runner.Close()
	_, err = runner.Images(t.Context())
	assert.ErrorContains(t, err, "Cannot connect")
	_, err = runner.Run(t.Context(), engine.Check{Cmd: "true"}, sandboxtest.NewDispute(nil).Workspace(t))
	assert.ErrorContains(t, err, "Cannot connect")
}

func TestAMisspeltImageIsRefused(t *testing.T) {
	_, err := docker.New(t.Context(), docker.Options{Host: "unix://" + t.TempDir() + "/none", Images: map[engine.Image]string{"python": "mine"}})
	assert.ErrorContains(t, err, "python:3.12-slim")
}
