package dossier

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"pact/actors/evaluator/fetch"
	"pact/actors/evaluator/fetch/fetchtest"
	"pact/engine"
	"pact/engine/wire"
)

// dispute is a pact whose first party has proposed, with its blobs and a web of its own.
type dispute struct {
	*engine.Pact
	Sources
	t      *testing.T
	stored map[wire.Digest][]byte
	web    *http.ServeMux
}

func newDispute(t *testing.T, parties int) *dispute {
	d := &dispute{t: t, stored: map[wire.Digest][]byte{}, web: http.NewServeMux()}
	d.Pact = &engine.Pact{Charter: &engine.Charter{Terms: wire.MustCanonical(engine.Terms{Spec: "Write a report."})}}
	for range parties {
		d.Parties = append(d.Parties, engine.Party{Party: wire.NewKey().Party(), PaidPot: 1e15, PaidBond: 1e15})
	}
	d.Proposal = &engine.Proposal{By: d.id(0), Distribution: []engine.Share{{Party: d.id(0), BP: 10_000}}}
	d.Fetch = fetch.New(fetchtest.Web(t, d.web))
	d.Open = func(hash wire.Digest) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(d.stored[hash])), nil
	}
	return d
}

func (d *dispute) id(party int) wire.PartyID { return d.Parties[party].Party }

func (d *dispute) upload(party int, content string) engine.Evidence {
	hash := wire.Sum([]byte(content))
	d.stored[hash] = []byte(content)
	d.Blobs = append(d.Blobs, engine.Blob{Hash: hash, Size: int64(len(content)), By: d.id(party)})
	return engine.Evidence{Blob: hash}
}

func (d *dispute) publish(path, contentType, body string) engine.Evidence {
	d.web.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	})
	return engine.Evidence{URL: "http://blog.example" + path}
}

func (d *dispute) cite(evidence ...engine.Evidence) {
	d.Proposal.Evidence = append(d.Proposal.Evidence, evidence...)
}

func (d *dispute) object(party int, reason string, evidence ...engine.Evidence) {
	d.Objections = append(d.Objections, engine.Objection{By: d.id(party), Reason: reason, Evidence: evidence})
}

// build also checks what must hold for every dossier: it encodes, and it fits.
func (d *dispute) build() *Dossier {
	d.t.Helper()
	file, err := Build(d.t.Context(), d.Pact, d.Sources)
	require.NoError(d.t, err)
	encoded, err := json.Marshal(file)
	require.NoError(d.t, err)
	require.LessOrEqual(d.t, len(encoded), MaxBytes)
	require.LessOrEqual(d.t, len(norm.NFKC.Bytes(encoded)), MaxBytes)
	return file
}

type member struct{ name, content string }

func tarOf(t *testing.T, members ...member) string {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, m := range members {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.content)), Format: tar.FormatGNU}))
		_, _ = io.WriteString(archive, m.content)
	}
	require.NoError(t, archive.Close())
	return packed.String()
}

func gzipOf(content string) string {
	var packed bytes.Buffer
	stream := gzip.NewWriter(&packed)
	_, _ = io.WriteString(stream, content)
	stream.Close()
	return packed.String()
}

func zipOf(t *testing.T, members ...member) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, m := range members {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: m.name})
		require.NoError(t, err)
		_, _ = io.WriteString(file, m.content)
	}
	require.NoError(t, archive.Close())
	return packed.String()
}
