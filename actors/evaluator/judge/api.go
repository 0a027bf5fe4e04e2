package judge

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// maxTokens has room for thinking, and for a share to each of the most parties that a pact can have.
const maxTokens = 32_000

// APIOptions say how to reach the Anthropic API. Only Key is required.
type APIOptions struct {
	Key, BaseURL, Model string
}

type api struct {
	APIOptions
	messages anthropic.MessageService
}

// NewAPI returns a judge that asks the Anthropic API. It takes no setting from the environment.
func NewAPI(options APIOptions) Judge {
	options.Model = cmp.Or(options.Model, DefaultModel)
	client := anthropic.NewClient(
		option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(cmp.Or(options.BaseURL, "https://api.anthropic.com/")),
		option.WithAPIKey(options.Key),
		option.WithMaxRetries(0), // the evaluator retries outages, and knows the deadline
		option.WithRequestTimeout(answerTimeLimit),
		option.WithMiddleware(boundAnswer),
	)
	return modelJudge{model: options.Model, ask: (&api{options, client.Messages}).ask}
}

func boundAnswer(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

func (a *api) ask(ctx context.Context, model string, question []byte) ([]byte, error) {
	message, err := a.messages.New(ctx, anthropic.MessageNewParams{
		Model:        model,
		MaxTokens:    maxTokens,
		System:       []anthropic.TextBlockParam{{Text: prompt}},
		Messages:     []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(string(question)))},
		OutputConfig: anthropic.OutputConfigParam{Format: anthropic.JSONOutputFormatParam{Schema: rulingSchema}},
	})
	if err != nil {
		failure := outage("the Anthropic API", err.Error(), a.Key)
		if answered, ok := errors.AsType[*anthropic.Error](err); ok {
			return nil, statusError(answered.StatusCode, model, failure)
		}
		return nil, cmp.Or(ctx.Err(), failure)
	}
	switch {
	case message == nil || message.StopReason == "":
		return nil, errors.New("the Anthropic API answered with something other than a message")
	case message.StopReason == anthropic.StopReasonRefusal:
		return nil, errRefused
	case message.StopReason == anthropic.StopReasonModelContextWindowExceeded:
		return nil, errTooLong
	case message.StopReason != anthropic.StopReasonEndTurn:
		return nil, errCutOff
	}
	var answer []byte
	for _, block := range message.Content {
		if block.Type == "text" {
			answer = append(answer, block.Text...)
		}
	}
	return answer, nil
}
