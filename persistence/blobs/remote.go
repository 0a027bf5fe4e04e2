package blobs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"pact/engine/wire"
)

// MaxRemoteBytes is the most that S3 takes in one request.
const MaxRemoteBytes = 5 << 30

// stallTimeout ends a request on which no byte has moved, so that a large blob can finish and a dead store cannot hold a caller.
const stallTimeout = 30 * time.Second

// Remote names a blob store elsewhere. Its credentials come from nowhere else.
type Remote struct {
	URL    string `env:"URL"`
	KeyID  string `env:"KEY_ID"`
	Secret string `env:"SECRET"`
}

// objects is a service that keeps bytes under keys. Its methods are those of a shelf.
type objects interface {
	put(key string, blob wire.Stored, body *io.SectionReader) error
	get(key string) (io.ReadCloser, int64, error)
	remove(key string) error
}

// errURL does not quote the URL, into which a secret may have been put.
var errURL = errors.New("PACT_BLOB_URL must be s3://HOST/BUCKET[/PREFIX][?region=REGION] or aic://HOST/TEAM/PROJECT/BUCKET[/PREFIX]," +
	" perhaps with tls=off in the query; credentials go in PACT_BLOB_KEY_ID and PACT_BLOB_SECRET")

var remoteForm = regexp.MustCompile(`^(s3|aic)://[\w.:\[\]-]+(/\w[\w.-]*)+/?(\?(region=[\w-]+|tls=off)(&(region=[\w-]+|tls=off))?)?$`)

// OpenRemote sends nothing yet. Uploads are received in dir, as in OpenLocal.
func OpenRemote(dir string, remote Remote) (*Store, error) {
	shelf, err := remote.shelf(stallTimeout)
	if err != nil {
		return nil, err
	}
	return open(dir, shelf)
}

func (r Remote) shelf(stall time.Duration) (shelf, error) {
	address, err := url.Parse(r.URL)
	if err != nil || !remoteForm.MatchString(r.URL) {
		return nil, errURL
	}
	connect, named := connectS3, 1
	if address.Scheme == "aic" {
		connect, named = connectAIC, 3
	}
	names := strings.Split(strings.Trim(address.Path, "/"), "/")
	if len(names) < named {
		return nil, errURL
	}
	service, err := connect(endpoint{
		Remote: r, host: address.Host, names: names[:named], region: address.Query().Get("region"),
		secure: !address.Query().Has("tls"), transport: newTransport(stall),
	})
	return remoteShelf{service, path.Join(names[named:]...), r.Secret}, err
}

type endpoint struct {
	Remote
	host, region string
	names        []string // the URL's path up to its prefix
	secure       bool
	transport    http.RoundTripper
}

type remoteShelf struct {
	objects        objects
	prefix, secret string
}

func (r remoteShelf) key(hash wire.Digest) string { return path.Join(r.prefix, nameOf(hash)) }

func (r remoteShelf) put(blob wire.Stored, file *os.File) error {
	return r.explain("store", blob.Hash, r.objects.put(r.key(blob.Hash), blob, io.NewSectionReader(file, 0, blob.Size)))
}

func (r remoteShelf) open(hash wire.Digest) (io.ReadCloser, int64, error) {
	body, size, err := r.objects.get(r.key(hash))
	if err != nil {
		return nil, 0, r.explain("fetch", hash, err)
	}
	checked := &checkedBody{ReadCloser: body, want: hash, left: size, sum: sha256.New()}
	if size <= 0 && !checked.matches() {
		return nil, 0, errors.Join(checked.damage(), body.Close())
	}
	return checked, size, nil
}

func (r remoteShelf) remove(hash wire.Digest) error {
	return r.explain("delete", hash, r.objects.remove(r.key(hash)))
}

// explain withholds an error in which the service has echoed the secret.
func (r remoteShelf) explain(action string, hash wire.Digest, err error) error {
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), r.secret) {
		err = errors.New(strings.ReplaceAll(err.Error(), r.secret, "[secret]"))
	}
	return fmt.Errorf("%s blob %s: %w", action, hash, err)
}

// checkedBody holds back the last bytes of a blob that is not what its name says, so that no reader gets all of it.
type checkedBody struct {
	io.ReadCloser
	want wire.Digest
	left int64
	sum  hash.Hash
}

func (c *checkedBody) matches() bool { return bytes.Equal(c.sum.Sum(nil), c.want[:]) }

func (c *checkedBody) damage() error {
	return fmt.Errorf("the blob %s %w: the blob store holds other bytes under its name", c.want, ErrDamaged)
}

func (c *checkedBody) Read(p []byte) (n int, err error) {
	if c.left > 0 {
		n, err = c.ReadCloser.Read(p[:min(int64(len(p)), c.left)])
		c.sum.Write(p[:n])
		c.left -= int64(n)
	}
	switch {
	case c.left > 0 && err == nil:
		return n, nil
	case c.left > 0:
		// Not wrapped: a reader would take an EOF for a fault of the file's author.
		return n, fmt.Errorf("blob %s broke off %d bytes early: %s", c.want, c.left, err.Error())
	case !c.matches():
		return 0, c.damage()
	}
	return n, io.EOF
}

func newTransport(stall time.Duration) *http.Transport {
	dialer := net.Dialer{Timeout: stall}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: stall / 2,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return pacedConn{conn, stall}, nil
		},
	}
}

// pacedConn moves both deadlines with each call, since the read of an answer waits all through an upload.
type pacedConn struct {
	net.Conn
	stall time.Duration
}

func (c pacedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // fails only on a closed connection, which Read reports
	return c.Conn.Read(p)
}

func (c pacedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}
