// Package aictest stands in for aic's storage API, on loopback and in memory.
package aictest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"pact/persistence/blobs"
)

const (
	token   = "aic_sk_standin"
	objects = "/v1/teams/team/projects/project/storage/buckets/bucket/objects"
)

// Service has one bucket. Like any Go server, it sends all but small objects in chunks.
type Service struct {
	blobs.Remote

	lock    sync.Mutex
	objects map[string][]byte
	instead http.HandlerFunc
}

type object struct {
	Key  string `json:"key"`
	Size int    `json:"size_bytes"`
	ETag string `json:"etag"`
}

// Start serves until the test ends.
func Start(t testing.TB) *Service {
	s := &Service{objects: map[string][]byte{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.Remote = blobs.Remote{URL: "aic://" + server.Listener.Addr().String() + "/team/project/bucket/pact?tls=off", Secret: token}
	return s
}

// Instead answers every request with handler, or rightly again if it is nil.
func (s *Service) Instead(handler http.HandlerFunc) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.instead = handler
}

// Count returns the number of objects.
func (s *Service) Count() int {
	s.lock.Lock()
	defer s.lock.Unlock()
	return len(s.objects)
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	s.lock.Lock()
	if instead := s.instead; instead != nil {
		s.lock.Unlock()
		instead(w, r)
		return
	}
	defer s.lock.Unlock()
	key, named := strings.CutPrefix(r.URL.Path, objects+"/")
	stored, found := s.objects[key]
	switch {
	case r.Header.Get("Authorization") != "Bearer "+token:
		refuse(w, http.StatusUnauthorized, "unauthorized")
	case err != nil:
		refuse(w, http.StatusBadRequest, "bad_request")
	case r.Method == http.MethodGet && r.URL.Path == objects:
		s.list(w, r.FormValue("prefix"))
	case r.Method == http.MethodPut && named:
		s.objects[key] = body
		_ = json.MarshalWrite(w, object{Key: key, Size: len(body)})
	case r.Method == http.MethodGet && found:
		_, _ = w.Write(stored)
	case r.Method == http.MethodDelete && found:
		delete(s.objects, key)
	default:
		refuse(w, http.StatusNotFound, "not_found")
	}
}

func (s *Service) list(w http.ResponseWriter, prefix string) {
	var page struct {
		Data    []object `json:"data"`
		HasMore bool     `json:"has_more"`
	}
	for key, stored := range s.objects {
		if strings.HasPrefix(key, prefix) {
			page.Data = append(page.Data, object{Key: key, Size: len(stored)})
		}
	}
	_ = json.MarshalWrite(w, page)
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, map[string]string{"code": code, "message": http.StatusText(status)})
}
