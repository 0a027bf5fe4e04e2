// Package sandboxtest makes archives and workspaces for tests.
package sandboxtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/sandbox"
)

// Member is an entry of a tar. Its zero Type is a file, and a link's Text is its target.
type Member struct {
	Name, Text string
	Type       byte
}

// Tar packs members in order.
func Tar(t testing.TB, members ...Member) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, member := range members {
		header := tar.Header{Name: member.Name, Typeflag: member.Type, Mode: 0o644, Format: tar.FormatGNU}
		if member.Type == 0 {
			header.Size = int64(len(member.Text))
		} else {
			header.Linkname = member.Text
		}
		require.NoError(t, archive.WriteHeader(&header))
		_, err := io.WriteString(archive, member.Text[:header.Size])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

// Gzip compresses plain.
func Gzip(t testing.TB, plain []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(plain)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.Bytes()
}

// Dispute is a pact between a seller, who has proposed, and a buyer.
type Dispute struct {
	engine.Pact
	Seller, Buyer wire.PartyID
	blobs         map[wire.Digest][]byte
}

// NewDispute makes a pact whose terms have files, and whose proposal cites deliverables.
func NewDispute(files map[string]string, deliverables ...[]byte) *Dispute {
	d := &Dispute{Seller: wire.NewKey().Party(), Buyer: wire.NewKey().Party(), blobs: map[wire.Digest][]byte{}}
	d.Charter = &engine.Charter{Terms: wire.MustCanonical(engine.Terms{Spec: "Code", Files: files})}
	d.Parties = []engine.Party{{Party: d.Buyer}, {Party: d.Seller}}
	d.Proposal = &engine.Proposal{By: d.Seller}
	for _, content := range deliverables {
		d.Proposal.Evidence = append(d.Proposal.Evidence, engine.Evidence{Blob: d.Upload(d.Seller, content)})
	}
	return d
}

// Upload adds a blob.
func (d *Dispute) Upload(by wire.PartyID, content []byte) wire.Digest {
	hash := wire.Sum(content)
	d.blobs[hash] = content
	d.Blobs = append(d.Blobs, engine.Blob{Hash: hash, Size: int64(len(content)), By: by})
	return hash
}

// Workspace prepares a workspace that is closed with the test.
func (d *Dispute) Workspace(t testing.TB) *sandbox.Workspace {
	workspace, err := sandbox.Prepare(t.Context(), &d.Pact, func(hash wire.Digest) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(d.blobs[hash])), nil
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, workspace.Close()) })
	return workspace
}

// Engine returns the Docker engine and the images that `make test-sandbox` has set up. Without them the test fails.
func Engine(t testing.TB) (host string, images map[engine.Image]string) {
	host, images = os.Getenv("DOCKER_HOST"), map[engine.Image]string{}
	for pair := range strings.SplitSeq(os.Getenv("PACT_SANDBOX_IMAGES"), ",") {
		name, build, _ := strings.Cut(pair, "=")
		images[engine.Image(name)] = build
	}
	require.True(t, host != "" && len(images) == len(engine.Images), "run this through `make test-sandbox`")
	return host, images
}
