package client

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"pact/engine/wire"
)

// Upload streams content, such as an *os.File or a *bytes.Reader, to a pact.
// It reads it twice, because the signature over its hash goes first.
func (c *Client) Upload(ctx context.Context, id wire.PactID, content io.ReaderAt) (wire.Stored, error) {
	if err := c.needKey(); err != nil {
		return wire.Stored{}, err
	}
	blob, err := copyHashed(io.Discard, io.NewSectionReader(content, 0, math.MaxInt64))
	if err != nil {
		return wire.Stored{}, err
	}
	now := c.Clock()
	header := http.Header{
		"Content-Type":       {"application/octet-stream"},
		wire.HeaderSigner:    {string(c.Party())},
		wire.HeaderIssuedAt:  {strconv.FormatInt(int64(now), 10)},
		wire.HeaderSignature: {c.key.Sign(wire.PutDigest(c.subject(id), blob.Hash, now)).String()},
	}
	return exchange[wire.Stored](ctx, c, request{
		method: http.MethodPost, url: c.server + c.pactPath(id) + "/blobs", header: header, body: content, size: blob.Size,
	})
}

// Link gets a short-lived, absolute URL from which anyone can download a blob.
func (c *Client) Link(ctx context.Context, id wire.PactID, hash wire.Digest) (wire.Link, error) {
	if err := c.needKey(); err != nil {
		return wire.Link{}, err
	}
	now := c.Clock()
	body := wire.MustCanonical(wire.LinkRequest{Signer: c.Party(), IssuedAt: now, Sig: c.key.Sign(wire.LinkDigest(c.subject(id), hash, now))})
	link, err := exchange[wire.Link](ctx, c, c.post(fmt.Sprintf("%s/blobs/%s/link", c.pactPath(id), hash), body))
	if strings.HasPrefix(link.URL, "/") {
		link.URL = c.server + link.URL
	}
	return link, err
}

// Download streams a blob into to, and checks its hash. After an error, discard what was written.
func (c *Client) Download(ctx context.Context, id wire.PactID, hash wire.Digest, to io.Writer) (wire.Stored, error) {
	link, err := c.Link(ctx, id, hash)
	if err != nil {
		return wire.Stored{}, err
	}
	var content io.ReadCloser
	if err := c.persist(ctx, func() error {
		response, err := c.send(ctx, request{method: http.MethodGet, url: link.URL}) //nolint:bodyclose // closed below, as content
		if err == nil {
			content = response.Body
		}
		return err
	}); err != nil {
		return wire.Stored{}, err
	}
	defer content.Close()
	blob, err := copyHashed(to, content)
	switch {
	case err != nil:
		return wire.Stored{}, fmt.Errorf("the download broke off: %w", err)
	case blob.Hash != hash:
		return wire.Stored{}, fmt.Errorf("%w: the bytes hash to %s", ErrWrongHash, blob.Hash)
	}
	return blob, nil
}

func copyHashed(to io.Writer, from io.Reader) (wire.Stored, error) {
	hasher := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, hasher), from)
	return wire.Stored{Hash: wire.Digest(hasher.Sum(nil)), Size: size}, err
}
