package httpd_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/require"

	"pact/actors/vault"
	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
	"pact/persistence/badgerstore"
	"pact/persistence/blobs"
	"pact/persistence/blobs/aictest"
)

const retentionDay = 24 * time.Hour

func (w *world) upload(id wire.PactID, content string) wire.Digest {
	w.t.Helper()
	stored, err := w.as(w.seller).Upload(w.t.Context(), id, strings.NewReader(content))
	require.NoError(w.t, err)
	return stored.Hash
}

func (w *world) downloads(id wire.PactID, content string) {
	w.t.Helper()
	var got bytes.Buffer
	w.did(w.as(w.seller).Download(w.t.Context(), id, wire.Sum([]byte(content)), &got))
	require.Equal(w.t, content, got.String())
}

// whileStopped gives work the parts of retention, moves the clock on first, and starts the server again.
func (w *world) whileStopped(after time.Duration, work func(vault.Retention)) {
	w.Stop()
	w.Advance(after)
	store, err := badgerstore.Open(filepath.Join(w.Settings.DataDir, "store"), slog.New(slog.DiscardHandler), metrics.NewSet())
	require.NoError(w.t, err)
	files, err := w.Settings.OpenBlobs()
	require.NoError(w.t, err)
	work(vault.Retention{Store: store, Blobs: files, Clock: w.Now})
	require.NoError(w.t, store.Close())
	w.Restart()
}

func sweep(r vault.Retention) error { return r.Sweep(func() bool { return false }) }

func (w *world) sweepAfter(wait time.Duration) {
	w.whileStopped(wait, func(r vault.Retention) { require.NoError(w.t, sweep(r)) })
}

func TestBlobsGo90DaysAfterTheLastPactThatHoldsThem(t *testing.T) {
	w := newWorld(t, func(s *httpd.Settings) { s.Runner = passingRunner{} })
	ctx, seller := t.Context(), w.as(w.seller)
	first := w.must(w.as(w.buyer).Create(ctx, w.specWithCheck("true"))).ID
	w.must(w.as(w.buyer).Fund(ctx, first))
	w.must(seller.Fund(ctx, first))
	own, shared := w.upload(first, "own"), w.upload(first, "shared")
	second := w.active().ID
	w.upload(second, "shared")
	w.must(seller.Propose(ctx, first, w.allTo(w.seller)))
	w.must(w.as(w.buyer).Object(ctx, first, engine.ObjectCall{Reason: "it is broken"}))
	dossier := w.must(seller.Wait(ctx, first, engine.Settled)).Verdict.Dossier

	w.sweepAfter(90*retentionDay - 5*time.Minute)
	require.Len(t, w.blobFiles(), 3)
	w.must(seller.Wait(ctx, second, engine.Cancelled))
	w.downloads(first, "own")
	link, err := w.as(w.seller).Link(ctx, first, own)
	require.NoError(t, err)

	w.whileStopped(6*time.Minute, func(r vault.Retention) {
		unpin := r.Blobs.Pin()
		require.NoError(t, sweep(r))
		require.Len(t, w.blobFiles(), 3, "during a backup")
		unpin()
		require.NoError(t, sweep(r))
	})
	require.Len(t, w.blobFiles(), 1)
	require.EqualValues(t, len("shared"), w.metric("pact_mock_blob_bytes"))
	w.downloads(second, "shared")
	w.get(link.URL[strings.Index(link.URL, "/dl/"):]).refused(404, refusal.NotFound, "")
	for _, hash := range []wire.Digest{own, shared, dossier} {
		_, err := w.as(w.seller).Link(ctx, first, hash)
		require.ErrorContains(t, err, "90 days")
	}

	w.Advance(90 * retentionDay)
	w.Restart()
	require.Eventually(t, func() bool { return len(w.blobFiles()) == 0 }, time.Minute, 20*time.Millisecond)
	require.Zero(t, w.metric("pact_mock_blob_bytes"))
	require.Zero(t, w.metric("pact_blob_errors_total"))
}

func TestABlobThatNoPactCameToHoldGoes(t *testing.T) {
	w := newWorld(t)
	id := w.active().ID
	w.whileStopped(0, func(r vault.Retention) {
		for _, content := range []string{"abandoned", "sent again"} {
			staged, err := r.Blobs.Stage(strings.NewReader(content))
			require.NoError(t, err)
			require.NoError(t, staged.KeepForPact(r.Store, w.Now()))
			staged.Discard()
		}
	})
	w.upload(id, "sent again")
	w.sweepAfter(2 * time.Hour)
	require.Len(t, w.blobFiles(), 1)
	w.downloads(id, "sent again")
}

func TestAFailingBlobStoreLosesNothing(t *testing.T) {
	service := aictest.Start(t)
	w := newWorld(t, func(s *httpd.Settings) { s.RemoteBlobs = service.Remote })
	id, content := w.active().ID, strings.Repeat("report", 10_000)
	link, err := w.as(w.seller).Link(t.Context(), id, w.upload(id, content))
	require.NoError(t, err)
	path, headers := "/pacts/"+id.String()+"/blobs", w.uploadHeaders(w.seller, id, []byte("more"))
	down := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }

	service.Instead(down)
	w.post(path, []byte("more"), headers...).refused(503, refusal.Unavailable, "")
	w.get(strings.TrimPrefix(link.URL, w.URL)).refused(503, refusal.Unavailable, "")
	require.EqualValues(t, 2, w.metric("pact_blob_errors_total"))
	service.Instead(nil)
	require.Equal(t, http.StatusOK, w.post(path, []byte("more"), headers...).status)
	w.downloads(id, content)
	w.downloads(id, "more")
	require.Empty(t, w.blobFiles())

	w.Advance(30 * retentionDay)
	w.must(w.as(w.seller).Wait(t.Context(), id, engine.Cancelled))
	w.whileStopped(91*retentionDay, func(r vault.Retention) {
		service.Instead(down)
		require.ErrorContains(t, sweep(r), "502")
		service.Instead(nil)
	})
	w.sweepAfter(2 * time.Hour)
	require.Zero(t, service.Count())
}

func TestAnotherBlobStoreMustHaveTheBlobsInUse(t *testing.T) {
	w := newWorld(t)
	id := w.active().ID
	w.upload(id, "report")
	w.Stop()
	refused := func(cause string) {
		_, err := httpd.Start(w.Settings)
		require.ErrorContains(t, err, cause)
	}
	w.Settings.RemoteBlobs = aictest.Start(t).Remote
	refused("copy them to aic://")
	w.Settings.RemoteBlobs.Secret = "wrong"
	refused("401")
	w.Settings.RemoteBlobs, w.Settings.BlobDir = blobs.Remote{}, t.TempDir()
	refused("copy them to " + w.Settings.BlobDir)

	require.NoError(t, os.CopyFS(w.Settings.BlobDir, os.DirFS(filepath.Join(w.Settings.DataDir, "blobs"))))
	w.Restart()
	w.downloads(id, "report")
}

func TestAnExpiredOfferGoesAndNeverReturns(t *testing.T) {
	w := newWorld(t)
	offer := w.stocked(1)
	id, retracted := w.list(offer), w.list(w.sale("withdrawn"))
	w.did(w.as(w.seller).RetractOffer(t.Context(), retracted))
	bought := w.must(w.buy(id, "one")).ID

	w.whileStopped(90*retentionDay, func(r vault.Retention) {
		require.NoError(t, sweep(r))
		w.did(r.Store.Stock(id))
		w.Advance(time.Hour)
		require.NoError(t, sweep(r))
	})
	for _, gone := range []wire.OfferID{id, retracted} {
		w.get("/offers/"+gone.String()).refused(404, refusal.NotFound, "")
	}
	w.must(w.as(w.buyer).Wait(t.Context(), bought, engine.Cancelled)) // and returns its unit to no offer

	w.Advance(-90*retentionDay - time.Hour)
	_, err := w.as(w.seller).PublishOffer(t.Context(), offer)
	require.ErrorContains(t, err, "has forgotten offers")
	w.Advance(time.Minute)
	w.list(w.sale("a later one"))
}
