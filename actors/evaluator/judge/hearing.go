package judge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"pact/actors/evaluator/dossier"
	"pact/engine"
)

// DefaultModel rules where the options name none.
const DefaultModel = "claude-opus-5-5"

// The bounds of one question to a model.
const (
	answerTimeLimit  = 10 * time.Minute
	maxQuestionBytes = 8 << 20
	maxAnswerBytes   = 4 << 20
)

// The ways in which a model that can be reached gives no ruling.
var (
	errRefused = errors.New("the model refused")
	errTooLong = errors.New("the request was turned down as too long or malformed")
)

// invalid is the fault of an answer. It quotes nothing, so it is safe to show to the model and the operator.
type invalid string

func (i invalid) Error() string { return string(i) }

const errCutOff = invalid("the answer was cut off or did not end normally")

// modelJudge is all that is common to the ways of reaching a model.
type modelJudge struct {
	model string
	// ask returns the model's JSON, or errRefused, errTooLong, an invalid, a Referral or an outage.
	ask func(ctx context.Context, model string, question []byte) ([]byte, error)
}

func (j modelJudge) Model() string       { return j.model }
func (modelJudge) PromptVersion() string { return promptVersion }

// Rule ends after a few questions, because each remedy can be used up.
func (j modelJudge) Rule(ctx context.Context, file *dossier.Dossier) (engine.Verdict, error) {
	q, refused := question{Dossier: file}, false
	for {
		verdict, err := j.hear(ctx, q, file.Parties)
		fault, isInvalid := errors.AsType[invalid](err)
		switch {
		case isInvalid && q.LastAnswerFault != "":
			return engine.Verdict{}, Referral("the model gave two invalid rulings; the second: " + fault)
		case isInvalid:
			q.LastAnswerFault = fault
		case errors.Is(err, errRefused) && refused:
			return engine.Verdict{}, Referral("the model refused twice, the second time without the objectors' words")
		case errors.Is(err, errRefused):
			refused = true
			q.withholdObjectors()
		case errors.Is(err, errTooLong):
			if !q.shorten() {
				return engine.Verdict{}, Referral("even with the shortest dossier, " + err.Error())
			}
		default:
			return verdict, err
		}
	}
}

func (j modelJudge) hear(ctx context.Context, q question, parties []dossier.Party) (engine.Verdict, error) {
	text, err := q.encode()
	if err != nil {
		return engine.Verdict{}, Referral("the dossier cannot be written as JSON")
	}
	if len(text) > maxQuestionBytes {
		return engine.Verdict{}, errTooLong
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeLimit)
	defer cancel()
	answer, err := j.ask(ctx, j.model, text)
	if err != nil {
		return engine.Verdict{}, err
	}
	return readRuling(answer, parties, q.disclosure())
}

// unpaid finds the 400s that are about the account, and so pass once the operator has paid.
var unpaid = regexp.MustCompile(`(?i)credit balance|usage limit`)

// statusError says what an HTTP status of the API means for a dispute.
func statusError(status int, model string, outage error) error {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		if unpaid.MatchString(outage.Error()) {
			return outage
		}
		// Waiting would not help, and length is the only part of a request that a party can spoil.
		return fmt.Errorf("%w (HTTP %d)", errTooLong, status)
	case http.StatusNotFound, http.StatusGone:
		return Referral(fmt.Sprintf("the model %s is retired or unknown", model))
	default:
		return outage
	}
}

// outage keeps only the words of a failure, since its value may hold the request and so the key.
func outage(source, detail, key string) error {
	if key != "" {
		detail = strings.ReplaceAll(detail, key, "[key]")
	}
	return fmt.Errorf("%s failed: %.300q", source, strings.TrimSpace(detail))
}
