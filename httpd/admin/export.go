package admin

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"pact/persistence/archive"
)

const (
	exportRoute = "/export"
	// outcomeTrailer is exportWhole, or why the export stopped.
	outcomeTrailer = "Outcome"
	exportWhole    = "whole"
)

// export streams a plain tar, so that the server spends nothing on packing or hashing it.
func (o *Office) export(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Trailer", outcomeTrailer)
	w.WriteHeader(http.StatusOK)
	outcome := exportWhole
	if err := o.Export(archive.Into(tar.NewWriter(patient{w}))); err != nil {
		outcome = err.Error()
	}
	w.Header().Set(outcomeTrailer, outcome)
}

// patient gives each write the whole timeout. So a long export ends, and a stalled reader does not stop retention for good.
type patient struct{ http.ResponseWriter }

func (p patient) Write(b []byte) (int, error) {
	if err := http.NewResponseController(p.ResponseWriter).SetWriteDeadline(time.Now().Add(timeout)); err != nil {
		return 0, err
	}
	return p.ResponseWriter.Write(b)
}

// Export gives put the rows and blobs of the server that runs on dataDir.
func Export(ctx context.Context, dataDir string, put archive.Put) error {
	response, err := post(ctx, dataDir, exportRoute, nil, 0)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	err = archive.Each(response.Body, put)
	switch outcome := response.Trailer.Get(outcomeTrailer); {
	case outcome != "" && outcome != exportWhole:
		return errors.New(outcome)
	case errors.Is(err, io.ErrUnexpectedEOF), err == nil && outcome == "":
		return fmt.Errorf("the server on %s stopped before the backup was whole", dataDir)
	}
	return err
}
