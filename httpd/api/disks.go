package api

import (
	"errors"
	"io"
	"syscall"

	"github.com/VictoriaMetrics/metrics"
	"github.com/valyala/fasthttp"

	"pact/persistence"
	"pact/persistence/disk"
)

// Disks are the file systems of the store and of the blob folder. They may be the same one.
type Disks struct{ Store, Blobs *disk.Volume }

type diskHealth struct {
	Low  bool `json:"low"`
	Full bool `json:"full"`
}

func (d Disks) health() diskHealth {
	return diskHealth{Low: d.Store.IsLow() || d.Blobs.IsLow(), Full: d.Store.IsFull()}
}

// WriteMetrics gives the bytes too, which /health keeps from strangers.
func (d Disks) WriteMetrics(w io.Writer) {
	metrics.WriteGaugeUint64(w, `pact_disk_free_bytes{dir="store"}`, uint64(d.Store.Free()))
	metrics.WriteGaugeUint64(w, `pact_disk_free_bytes{dir="blobs"}`, uint64(d.Blobs.Free()))
	var low uint64
	if d.health().Low {
		low = 1
	}
	metrics.WriteGaugeUint64(w, "pact_disk_low", low)
}

// needingRoom marks a handler that writes to the blob folder. The store guards its own writes.
func (a *API) needingRoom(handle handler) handler {
	return func(ctx *fasthttp.RequestCtx) error {
		if a.Disks.health().Low {
			return persistence.ErrDiskLow
		}
		err := handle(ctx)
		if errors.Is(err, syscall.ENOSPC) {
			return persistence.ErrDiskLow
		}
		return err
	}
}
