//go:build crash

package pressure

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"pact/engine/wire"
)

var readHealth = request("GET /health", "", "")

func TestTenThousandIdleConnectionsAreAllKept(t *testing.T) {
	s := serve(t, 16_384, 512*mib)
	idle := make([]net.Conn, 10_000)
	for i := range idle {
		idle[i] = s.send("", request("GET /pacts/none", "", ""))
		require.Equal(t, http.StatusNotFound, statusOf(t, idle[i]))
	}
	s.trade()
	must(idle[0].Write([]byte(readHealth)))(t)
	require.Equal(t, http.StatusOK, statusOf(t, idle[0]), "the longest idle")
}

// Each kind of stall comes in greater numbers than the server may open files.
func TestStalledClientsKeepNobodyOut(t *testing.T) {
	const files, crowd = 256, 300
	s := serve(t, files, 384*mib)
	owner := s.client()
	id := must(owner.Create(t.Context(), job(owner.Party(), s.client().Party())))(t).Pact.ID
	blob := must(owner.Upload(t.Context(), id, bytes.NewReader(make([]byte, 16*mib))))(t)
	link := must(owner.Link(t.Context(), id, blob.Hash))(t).URL
	link = link[strings.Index(link, "/dl/"):]
	uploader := fmt.Sprintf("%s: %s\r\n%s: %d\r\n%s: %s\r\n", wire.HeaderSigner, owner.Party(),
		wire.HeaderIssuedAt, time.Now().UnixMilli(), wire.HeaderSignature, wire.Signature{1})
	unfinished := func(text string) string { return text[:len(text)-1] }

	for name, text := range map[string]string{
		"silent":     "",
		"idle":       readHealth,
		"headers":    "GET /health HTTP/1.1\r\nX-Long: " + strings.Repeat("x", 30<<10),
		"small body": unfinished(request("POST /pacts", "", "{}")),
		"large body": unfinished(request("POST /pacts", "", strings.Repeat(" ", 64<<10))),
		"chunks":     "POST /pacts HTTP/1.1\r\nHost: pact\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n",
		"upload":     unfinished(request("POST /pacts/"+id.String()+"/blobs", uploader, strings.Repeat("x", 16<<10))),
		"download":   request("GET "+link, "", ""),
		"answers":    strings.Repeat(request("GET /openapi.json", "", ""), 100),
	} {
		t.Run(name, func(t *testing.T) {
			s := &server{Server: s.Server, t: t}
			for range crowd {
				conn := s.send("", text)
				if name == "download" || name == "answers" {
					require.Equal(t, http.StatusOK, statusOf(t, conn))
				}
			}
			s.trade()
		})
	}
}

func TestOneAddressDisplacesOnlyItsOwnConnections(t *testing.T) {
	s := serve(t, 512, 384*mib, "PACT_RATE_LIMIT=on")
	neighbour := s.send("127.0.0.3", "")
	for range 1000 {
		s.send("127.0.0.2", "")
	}
	s.trade()
	must(neighbour.Write([]byte(readHealth)))(t)
	require.Equal(t, http.StatusOK, statusOf(t, neighbour), "the longest idle of all")
}

func TestStalledHandshakesKeepNobodyOut(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	save := func(kind string, content []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
		return path
	}
	s := serve(t, 512, 384*mib, "PACT_TLS_CERT="+save("CERTIFICATE", lender.Certificate().Raw),
		"PACT_TLS_KEY="+save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t)))
	s.secure = &tls.Config{RootCAs: x509.NewCertPool()}
	s.secure.RootCAs.AddCert(lender.Certificate())
	for range 600 {
		s.send("", "\x16\x03\x01\x40\x00\x01") // the first byte of a hello of 16 KiB
	}
	s.trade()
}
