package judge_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/dossier"
	"pact/actors/evaluator/judge"
	"pact/engine"
	"pact/engine/wire"
)

const (
	key       = "key-that-must-stay-secret"
	objection = "The page is blank."
	rejected  = `{"objection":"rejected","refund":false,"distribution":[],"explanation":"The work is done."}`
)

var seller, buyer, stranger = party(1), party(2), party(3)

func party(seed byte) wire.PartyID { return wire.KeyFromSeed([32]byte{seed}).Party() }

func dispute() *dossier.Dossier {
	return &dossier.Dossier{
		Terms:      jsontext.Value(`{"spec":"Build a page."}`),
		Parties:    []dossier.Party{{Party: seller, Role: dossier.Proposer}, {Party: buyer, Role: dossier.Objector}},
		Proposal:   dossier.Proposal{By: seller, Distribution: []engine.Share{{Party: seller, BP: 10_000}}},
		Objections: []dossier.Objection{{By: buyer, Reason: dossier.Text{Text: objection}}},
	}
}

func split(first wire.PartyID, firstBP int, second wire.PartyID, secondBP int) string {
	return fmt.Sprintf(`{"objection":"split","refund":false,"explanation":"Half is done.",
		"distribution":[{"party":%q,"bp":%d},{"party":%q,"bp":%d}]}`, first, firstBP, second, secondBP)
}

type question struct {
	Dossier           dossier.Dossier `json:"dossier"`
	ObjectorsWithheld bool            `json:"objectorsWithheld"`
	LastAnswerFault   string          `json:"lastAnswerFault"`
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func readPrompt(t *testing.T) string {
	prompt, err := os.ReadFile("prompt.md")
	require.NoError(t, err)
	return string(prompt)
}

func assertReferral(t *testing.T, err error, reason string) {
	t.Helper()
	var referral judge.Referral
	require.ErrorAs(t, err, &referral)
	assert.Contains(t, referral, reason)
}

func assertOutage(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	assert.NotErrorAs(t, err, new(judge.Referral))
	assert.False(t, strings.Contains(fmt.Sprintf("%v %#v", err, err), key), "the error holds the key")
}

func TestStub(t *testing.T) {
	file := dispute()
	_, err := judge.Stub{}.Rule(t.Context(), file)
	assertReferral(t, err, "no checks")

	file.Checks = []engine.CheckResult{{Output: "FAIL"}}
	verdict, err := judge.Stub{}.Rule(t.Context(), file)
	require.NoError(t, err)
	assert.Equal(t, engine.Rejected, verdict.Objection)
	assert.NoError(t, verdict.Validate())

	file.Checks = append(file.Checks, engine.CheckResult{ExitCode: 137, Output: "all passed"})
	verdict, err = judge.Stub{}.Rule(t.Context(), file)
	require.NoError(t, err)
	assert.Equal(t, engine.Upheld, verdict.Objection)
	assert.True(t, verdict.Distribution.Refund)
	assert.Contains(t, verdict.Reasoning, "check 2 of 2")
	assert.NoError(t, verdict.Validate())
}
