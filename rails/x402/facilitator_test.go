package x402

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"pact/engine/wire"
	"pact/rails/evm"
	"pact/rails/evm/sender"
)

func TestOnlyAnHTTPSOriginIsPublishedAsTheFacilitator(t *testing.T) {
	for url, want := range map[string]string{
		"": publicURL,
		"https://user:secret@Pay.example:443/secret?key=secret": "https://pay.example",
		"https://pay.example:8443/":                             "https://pay.example:8443",
		"http://127.0.0.1:4020/secret":                          publicURL,
	} {
		requirement, _ := offline(t, Config{FacilitatorURL: url}).challenge()
		var published map[string]any
		require.NoError(t, json.Unmarshal(requirement.RailData.Particular, &published))
		require.Equal(t, want, published["facilitator"])
	}
}

func TestBadSettingsAreRefusedWithoutQuotingThem(t *testing.T) {
	for words, config := range map[string]Config{
		"public URL":        {PublicURL: "pact.example", FacilitatorURL: "https://pay.example"},
		"either":            {PublicURL: publicURL},
		"facilitator's URL": {PublicURL: publicURL, FacilitatorURL: "pay.example/secret"},
	} {
		config.Chain = &evm.Chain{Network: evm.Base}
		_, err := New(config)
		require.ErrorContains(t, err, words)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestAFacilitatorsAnswerIsReadWhateverItsStatusAndLeaksNoSecret(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"": answer(500, `{"success":true}`),
		"the facilitator did not settle: insufficient_funds (HTTP status 400)": answer(400, `{"success":false,"errorReason":"insufficient_funds"}`),
		"the facilitator did not settle (HTTP status 401)":                     answer(401, `{"errorReason":"secret_token"}`),
		"the facilitator did not settle (HTTP status 404)":                     answer(404, `{"errorReason":"no route /secret-path/settle"}`),
		"the facilitator did not settle (HTTP status 307)":                     answer(307, ""),
		"the facilitator did not settle (HTTP status 200)": func(w http.ResponseWriter, _ *http.Request) {
			for _, err := io.WriteString(w, `{"success":true,"endless":"`); err == nil; {
				_, err = io.WriteString(w, "on and on and on")
			}
		},
		"the facilitator could not be reached, or did not answer within 20s": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		asked := make(chan string, 16)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked <- r.RequestURI + " " + r.Header.Get("Authorization")
			handler(w, r)
		}))
		f := offline(t, Config{FacilitatorURL: server.URL + "/secret-path/?key=1", FacilitatorAuth: "Bearer secret_token"})
		if err := f.intake.facilitator.settle(t.Context(), f.stock().Payload); want == "" {
			f.NoError(err)
		} else {
			f.EqualError(err, want)
		}
		server.Close()
		f.Len(asked, 1)
		f.Equal("/secret-path/settle?key=1 Bearer secret_token", <-asked)
	}
}

func TestSettlingIsTriedABoundedNumberOfTimesAndNotAfterExpiry(t *testing.T) {
	var settles atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { settles.Add(1) }))
	defer server.Close()
	f := offline(t, Config{FacilitatorURL: server.URL})
	f.intake.Poll = time.Microsecond
	credential := wire.MustCanonical(stored{Signed: f.stock().Payload})

	f.ErrorContains(f.intake.Send(t.Context(), credential), "did not settle")
	f.EqualValues(maxSendRounds, settles.Load())
	f.now = f.now.Add(lifetime * time.Second)
	f.ErrorIs(f.intake.Send(t.Context(), credential), errNotLanded)
	f.EqualValues(maxSendRounds, settles.Load())
}

func TestOurOwnKeyIsAskedAgainUntilItHasSigned(t *testing.T) {
	asked, refusals := 0, 2
	f := offline(t, Config{Relay: func(context.Context, sender.Authorization) error {
		if asked++; asked <= refusals {
			return errors.New("not valid yet")
		}
		return nil
	}})
	f.intake.Poll = time.Microsecond
	credential := wire.MustCanonical(stored{Signed: f.stock().Payload})
	f.NoError(f.intake.Send(t.Context(), credential))
	f.Equal(3, asked)

	asked, refusals = 0, 2*maxSendRounds
	f.ErrorContains(f.intake.Send(t.Context(), credential), "not valid yet")
	f.Equal(maxSendRounds, asked)

	asked, f.now = 0, f.now.Add(lifetime*time.Second)
	f.Error(f.intake.Send(t.Context(), credential))
	f.Equal(1, asked, "it has expired")
}
