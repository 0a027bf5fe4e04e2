package x402

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"pact/engine/wire"
	"pact/rails/evm"
)

const (
	settleTimeout  = 20 * time.Second
	maxAnswerBytes = 64 << 10
)

// reasonCode is all of a facilitator's words that an error may quote: free text could echo its URL or token.
var reasonCode = regexp.MustCompile(`^[a-z]{1,20}(_[a-z0-9]{1,20}){1,10}$`)

// facilitator submits authorizations at its own cost. Its errors never hold its URL or token.
type facilitator struct {
	settleURL, auth string
	network         evm.Network
	client          *http.Client
}

type settleRequest struct {
	Version      int            `json:"x402Version"`
	Payment      paymentPayload `json:"paymentPayload"`
	Requirements price          `json:"paymentRequirements"`
}

func newFacilitator(base *url.URL, auth string, network evm.Network) *facilitator {
	return &facilitator{base.JoinPath("settle").String(), auth, network, &http.Client{
		Timeout:       settleTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (f *facilitator) settle(ctx context.Context, signed signedAuthorization) error {
	accepted := priceOf(f.network, signed.Authorization.To, signed.Authorization.Value)
	body := wire.MustCanonical(settleRequest{version, paymentPayload{Version: version, Accepted: accepted, Payload: signed}, accepted})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.settleURL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the facilitator's URL is not usable")
	}
	request.Header.Set("Content-Type", "application/json")
	if f.auth != "" {
		request.Header.Set("Authorization", f.auth)
	}
	response, err := f.client.Do(request)
	if err != nil {
		return fmt.Errorf("the facilitator could not be reached, or did not answer within %s", settleTimeout)
	}
	defer response.Body.Close()

	var answer settlement
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxAnswerBytes), &answer)
	switch {
	case err == nil && answer.Success:
		return nil
	case reasonCode.MatchString(answer.ErrorReason) && !f.isSecret(answer.ErrorReason):
		return fmt.Errorf("the facilitator did not settle: %s (HTTP status %d)", answer.ErrorReason, response.StatusCode)
	}
	return fmt.Errorf("the facilitator did not settle (HTTP status %d)", response.StatusCode)
}

func (f *facilitator) isSecret(text string) bool {
	return strings.Contains(f.settleURL+" "+f.auth, text)
}
