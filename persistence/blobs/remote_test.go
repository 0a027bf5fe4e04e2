package blobs_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/engine/refusal"
	"pact/persistence/blobs"
	"pact/persistence/blobs/aictest"
)

func openRemote(t *testing.T, remote blobs.Remote) *blobs.Store {
	s, err := blobs.OpenRemote(t.TempDir(), remote)
	require.NoError(t, err)
	return s
}

func remoteSuite(t *testing.T, remote blobs.Remote) {
	suite(t, func(dir string) (*blobs.Store, error) { return blobs.OpenRemote(dir, remote) })

	t.Run("a wrong secret is a fault, and not a missing blob", func(t *testing.T) {
		remote.Secret = "wrong-secret"
		s, faults := openRemote(t, remote), 0
		s.OnFault = func(error) { faults++ }
		_, _, unread := s.Open(hashOf("a"))
		for _, err := range []error{unread, keep(s, "a"), s.Delete(hashOf("a"), unneeded)} {
			require.Equal(t, refusal.Unavailable, refusal.CodeOf(err))
			require.NotErrorIs(t, err, fs.ErrNotExist)
			require.NotContains(t, err.Error(), remote.Secret)
		}
		require.Equal(t, 3, faults)
		require.ErrorIs(t, keep(s, "a"), blobs.ErrLeaving, "a deletion that failed may yet arrive")
	})
}

func TestAIC(t *testing.T) { remoteSuite(t, aictest.Start(t).Remote) }

// eachClient runs both clients against a service that does nothing but misbehave.
func eachClient(t *testing.T, misbehave http.HandlerFunc, test func(remote blobs.Remote)) {
	service := aictest.Start(t)
	service.Instead(misbehave)
	test(service.Remote)
	test(blobs.Remote{URL: strings.Replace(service.URL, "aic:", "s3:", 1), KeyID: "id", Secret: service.Secret})
}

func TestADamagedDownloadNeverEnds(t *testing.T) {
	for _, sent := range []string{"repOrt", "rep"} {
		eachClient(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "6")
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			fmt.Fprint(w, sent)
		}, func(remote blobs.Remote) {
			body, _, err := openRemote(t, remote).Open(hashOf("report"))
			require.NoError(t, err)
			defer body.Close()
			got, err := io.ReadAll(body)
			require.Equal(t, refusal.Unavailable, refusal.CodeOf(err))
			require.Less(t, len(got), 6)
		})
	}
}

func TestASilentStoreTimesOut(t *testing.T) {
	eachClient(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, func(remote blobs.Remote) {
		s, err := blobs.OpenImpatient(t.TempDir(), remote, 50*time.Millisecond)
		require.NoError(t, err)
		require.ErrorContains(t, keep(s, "report"), "timeout")
	})
}

func TestAnEchoedSecretIsWithheld(t *testing.T) {
	service := aictest.Start(t)
	service.Instead(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"code":%q}`, r.Header.Get("Authorization"))
	})
	require.ErrorContains(t, keep(openRemote(t, service.Remote), "report"), `403 "Bearer [secret]"`)
}

func TestUnfitSettingsAreRefusedWithoutQuotingThem(t *testing.T) {
	for _, url := range []string{
		"s3://bucket", "s3:///bucket", "https://127.0.0.1/bucket", "s3://id:hunter2@127.0.0.1/bucket", "s3://127.0.0.1/bucket?secret=hunter2",
		"s3://127.0.0.1/bucket/../other", "s3://127.0.0.1/bucket?tls=maybe", "aic://127.0.0.1/team/project",
	} {
		_, err := blobs.OpenRemote(t.TempDir(), blobs.Remote{URL: url, KeyID: "id", Secret: "hunter2"})
		require.ErrorContains(t, err, "PACT_BLOB_URL must be", url)
		require.NotContains(t, err.Error(), "hunter2")
	}
	for _, url := range []string{"s3://127.0.0.1/bucket", "aic://127.0.0.1/team/project/bucket"} {
		_, err := blobs.OpenRemote(t.TempDir(), blobs.Remote{URL: url})
		require.ErrorContains(t, err, "PACT_BLOB_SECRET")
	}
}
