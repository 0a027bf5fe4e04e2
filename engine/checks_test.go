package engine_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
)

func createWithTerms(t *testing.T, members string, images map[engine.Image]engine.ImageID) (engine.Transition, error) {
	spec, policy := job(), policyOf(engine.FailToRefund)
	spec.Terms = jsontext.Value(`{"spec":"code",` + members + `}`)
	policy.Images = func() map[engine.Image]engine.ImageID { return images }
	envelope, err := wire.SignCall(buyer, wire.ActionCreate, spec, "", 0, start)
	require.NoError(t, err)
	input, err := engine.ParseCreate(envelope, policy)
	if err != nil {
		return engine.Transition{}, err
	}
	return engine.Step(nil, input, start)
}

func TestChecksArePinnedToABuildOfTheirImage(t *testing.T) {
	made, err := createWithTerms(t, `"checks":[" pytest -q","pytestx",{"name":"n","cmd":"make","image":"python:3.12-slim"}]`,
		map[engine.Image]engine.ImageID{engine.NodeImage: "n1", engine.PythonImage: "p1"})
	require.NoError(t, err)
	require.Equal(t, []engine.Check{
		{Cmd: " pytest -q", Image: engine.PythonImage, ImageID: "p1"},
		{Cmd: "pytestx", Image: engine.NodeImage, ImageID: "n1"},
		{Name: "n", Cmd: "make", Image: engine.PythonImage, ImageID: "p1"},
	}, made.Pact.Checks)
	replayed, err := engine.Replay(made.Entries)
	require.NoError(t, err)
	require.Equal(t, made.Pact.Checks, replayed.Checks)
}

func TestTermsThatCannotBeRunAreRefusedByField(t *testing.T) {
	for members, field := range map[string]string{
		`"checks":["true","pytest"]`:                 "terms.checks[1]",
		`"checks":[" "]`:                             "terms.checks[0].cmd",
		`"checks":[{"cmd":"true","image":"ubuntu"}]`: "terms.checks[0].image",
		`"checks":[{"cmd":"true","imgae":"x"}]`:      "terms.checks[0].imgae",
		`"checks":"true"`:                            "terms.checks",
		`"files":{"a/../../b":""}`:                   "terms.files",
		`"files":{"/etc/passwd":""}`:                 "terms.files",
		`"files":{"a":"","./a":""}`:                  "terms.files",
		`"files":{"a":"","a/b":""}`:                  "terms.files",
	} {
		_, err := createWithTerms(t, members, map[engine.Image]engine.ImageID{engine.NodeImage: "n1"})
		var refused *refusal.Error
		require.ErrorAs(t, err, &refused, members)
		require.Equal(t, field, refused.Detail.Field, members)
	}
}
