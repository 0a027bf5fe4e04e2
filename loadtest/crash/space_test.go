//go:build crash

package crash

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/stream"
	"pact/engine/wire"
	"pact/loadtest/child"
)

const (
	roomy = `"disk":{"low":false,"full":false}`
	low   = `"disk":{"low":true,"full":false}`
	full  = `"disk":{"low":true,"full":true}`
)

func TestALowDiskStillEndsOpenPacts(t *testing.T) {
	t.Parallel()
	drive := newImage(t)
	tr := newTrial(t, drive.dir)
	tr.start()
	p := tr.newPair()
	open, newWork := tr.openPact(p), tr.newWork(p)

	drive.fill((lowFloor + fullFloor) / 2)
	tr.awaitDisk(low)
	for kind, try := range newWork {
		assert.True(t, isRefusedFor(try(), "low on disk space"), kind)
	}
	tr.settle(p, open)

	drive.free()
	tr.awaitDisk(roomy)
	for kind, try := range newWork {
		assert.NoError(t, try(), kind)
	}
	tr.finish()
}

func TestAFullBlobDiskRefusesOnlyUploads(t *testing.T) {
	t.Parallel()
	drive := newImage(t)
	tr := newTrial(t, t.TempDir())
	tr.keepBlobsOn(drive)
	tr.start()
	drive.fill(0)
	tr.awaitDisk(low)
	tr.server.Kill()
	tr.start()

	p := tr.newPair()
	newWork := tr.newWork(p)
	_, metrics := tr.get("/metrics")
	assert.Regexp(t, `pact_disk_free_bytes{dir="blobs"} \d{1,5}\n`, metrics)
	assert.Regexp(t, `pact_disk_free_bytes{dir="store"} \d{9,}\n`, metrics)
	assert.True(t, isRefusedFor(newWork["upload"](), "low on disk space"))
	tr.settle(p, tr.openPact(p))

	drive.free()
	tr.awaitDisk(roomy)
	assert.NoError(t, newWork["upload"]())
	tr.finish()
}

func TestADiskThatFillsUnderLoad(t *testing.T) {
	t.Parallel()
	drive := newImage(t)
	tr := newTrial(t, drive.dir)
	tr.start()
	for _, meanwhile := range []func(){
		func() {},
		func() { tr.server.Kill(); tr.start() },
		func() { require.NotContains(t, tr.server.Stop(), "SIGBUS"); tr.start() },
		func() { // with the ballast spent, it says so
			tr.server.Kill()
			require.NoError(t, os.Remove(tr.ballast()))
			drive.fill(0)
			_, err := child.Serve(t.Context(), executable, tr.dataDir, tr.settings...)
			require.ErrorContains(t, err, "is full: the store needs")
			drive.free()
			drive.fill(fullFloor / 2)
			tr.start()
		},
	} {
		require.Eventually(t, func() bool { _, err := os.Stat(tr.ballast()); return err == nil }, patience, 10*time.Millisecond)
		tr.strikeUnderLoad(func() { drive.fill(0) }, func(err error) bool { return isRefusedFor(err, "disk") })
		meanwhile()
		tr.awaitDisk(full)
		p := tr.newPair()
		_, err := p.buyer.Create(t.Context(), p.spec(engine.WindowsSpec{}))
		require.True(t, isRefusedFor(err, "disk is full"), "%v", err)
		status, _ := tr.get("/pacts")
		require.Equal(t, http.StatusOK, status)
		time.Sleep(shortWindow.Duration()) // so that deadlines pass which it cannot apply yet

		drive.free()
		tr.awaitDisk(roomy)
		tr.awaitRest()
	}
	tr.finish()
}

func (t *trial) ballast() string { return filepath.Join(t.dataDir, "store", "BALLAST") }

func isRefusedFor(err error, cause string) bool {
	return refusal.CodeOf(err) == refusal.Unavailable && strings.Contains(err.Error(), cause)
}

// newWork returns a call of each kind that a low disk refuses.
func (t *trial) newWork(p pair) map[string]func() error {
	ctx, active := t.Context(), t.openPact(p)
	t.step(active, p.seller.Fund)
	offer := func(text string) (offers.Listing, error) {
		return p.seller.PublishOffer(ctx, offers.Offer{
			Text: text, ExpiresAt: p.seller.Clock() + wire.MaxClockSkew,
			Template: jsontext.Value(`{"rail":"mock","price":"1000","buyerBond":"0","sellerBond":"0","terms":{"spec":"A seat."}}`),
		})
	}
	listing, err := offer("first")
	require.NoError(t, err)
	return map[string]func() error{
		"pact":  func() error { return errorOf(p.buyer.Create(ctx, p.spec(engine.WindowsSpec{}))) },
		"offer": func() error { return errorOf(offer("second")) },
		"sale": func() error {
			return errorOf(p.buyer.AcceptOffer(ctx, listing.ID, engine.AcceptCall{AcceptanceID: "seat"}))
		},
		"event":  func() error { return errorOf(p.seller.PublishEvent(ctx, stream.Event{Channel: "news", Kind: "note"})) },
		"upload": func() error { return errorOf(p.upload(ctx, active)) },
	}
}

func errorOf[T any](_ T, err error) error { return err }

// awaitDisk waits until /health shows that state, and demands that the metrics agree.
func (t *trial) awaitDisk(state string) {
	for giveUp := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		status, health := t.get("/health")
		if strings.Contains(health, state) && (status == http.StatusServiceUnavailable) == (state == full) {
			break
		}
		require.True(t, time.Now().Before(giveUp), "%d %s", status, health)
	}
	_, metrics := t.get("/metrics")
	require.Equal(t, state != roomy, strings.Contains(metrics, "pact_disk_low 1\n"))
	require.Equal(t, state == full, strings.Contains(metrics, "pact_store_writable 0\n"))
}
