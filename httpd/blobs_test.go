package httpd_test

import (
	"bytes"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/refusal"
	"pact/engine/wire"
	"pact/httpd"
)

func (w *world) uploadHeaders(key wire.Key, id wire.PactID, content []byte) []string {
	now := w.Now()
	return []string{
		wire.HeaderSigner, string(key.Party()), wire.HeaderIssuedAt, strconv.FormatInt(int64(now), 10),
		wire.HeaderSignature, key.Sign(wire.PutDigest(id.String(), wire.Sum(content), now)).String(),
	}
}

func (w *world) blobFiles() []string {
	files, err := filepath.Glob(filepath.Join(w.Settings.DataDir, "blobs", "*", "*"))
	require.NoError(w.t, err)
	return files
}

func TestABlobGoesUpAndComesDownAsAnAttachment(t *testing.T) {
	w := newWorld(t)
	ctx, id := t.Context(), w.active().ID
	content := bytes.Repeat([]byte("<script>alert(1)</script>"), 100_000)
	path, headers := "/pacts/"+id.String()+"/blobs", w.uploadHeaders(w.seller, id, content)
	stored := decoded[wire.Stored](w.post(path, content, headers...))
	require.Equal(t, wire.Stored{Hash: wire.Sum(content), Size: int64(len(content))}, stored)

	_, err := w.as(w.buyer).Link(ctx, id, stored.Hash)
	require.Equal(t, refusal.Forbidden, refusal.CodeOf(err), "the work is the seller's until it proposes")
	w.must(w.as(w.seller).Propose(ctx, id, w.allTo(w.seller)))
	w.must(w.as(w.buyer).Object(ctx, id, engine.ObjectCall{Reason: "wrong"}))
	link, err := w.as(w.buyer).Link(ctx, id, stored.Hash)
	require.NoError(t, err)

	w.Restart()
	link.URL = strings.TrimPrefix(link.URL, w.URL)
	download := w.get(link.URL)
	require.True(t, bytes.Equal(content, download.body))
	require.Contains(t, download.header.Get("Content-Disposition"), "attachment")
	require.Equal(t, "application/octet-stream", download.header.Get("Content-Type"))
	w.get("/dl/"+strings.Repeat("A", len(link.URL)-len("/dl/"))).refused(404, refusal.NotFound, "")

	w.Advance(11 * time.Minute)
	w.get(link.URL).refused(403, refusal.LinkExpired, "")
	require.Equal(t, stored, decoded[wire.Stored](w.post(path, content, headers...)), "the same bytes again, during judging")
	w.post(path, content[1:], w.uploadHeaders(w.seller, id, content[1:])...).refused(409, refusal.WrongState, "")
	require.Len(t, w.blobFiles(), 1)
}

func TestARefusedUploadLeavesNoBytes(t *testing.T) {
	w := newWorld(t, func(s *httpd.Settings) { s.MaxBlobBytes, s.MockBlobBudget = 1<<20, 3<<19 })
	id := w.active().ID
	path, full, over := "/pacts/"+id.String()+"/blobs", make([]byte, 1<<20), make([]byte, 1<<20+1)

	w.post(path, full).refused(401, refusal.BadSignature, "x-pact-signer")
	w.post(path, full, w.uploadHeaders(w.seller, id, []byte("other"))...).refused(401, refusal.BadSignature, "x-pact-signature")
	w.post(path, full, w.uploadHeaders(wire.NewKey(), id, full)...).refused(403, refusal.Forbidden, "")
	w.post(path, over, w.uploadHeaders(w.seller, id, over)...).refused(413, refusal.TooLarge, "body")
	chunked := io.MultiReader(bytes.NewReader(over))
	w.send(http.MethodPost, path, chunked, w.uploadHeaders(w.seller, id, over)...).refused(413, refusal.TooLarge, "body")
	require.Empty(t, w.blobFiles())

	decoded[wire.Stored](w.post(path, full, w.uploadHeaders(w.seller, id, full)...))
	decoded[wire.Stored](w.post(path, nil, w.uploadHeaders(w.seller, id, nil)...))
	full[0]++
	refused := w.post(path, full, w.uploadHeaders(w.seller, id, full)...).refused(503, refusal.Unavailable, "")
	require.Contains(t, refused.Message, "mock pacts")
	require.Len(t, w.blobFiles(), 2)
}
