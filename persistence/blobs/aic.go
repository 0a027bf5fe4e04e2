package blobs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"pact/engine/wire"
)

const maxAICAnswer = 64 << 10

// aic speaks the REST API of aic's storage.
type aic struct {
	transport  http.RoundTripper // not a Client, which would follow redirects
	objectsURL string
	token      string
}

type aicObject struct {
	Key  string `json:"key"`
	Size int64  `json:"size_bytes"`
}

func connectAIC(to endpoint) (objects, error) {
	if to.Secret == "" {
		return nil, errors.New("an aic:// blob store needs PACT_BLOB_SECRET, a machine key with storage:read and storage:write")
	}
	base := url.URL{Scheme: "https", Host: to.host}
	if !to.secure {
		base.Scheme = "http"
	}
	team, project, bucket := to.names[0], to.names[1], to.names[2]
	return aic{to.transport, base.JoinPath("v1/teams", team, "projects", project, "storage/buckets", bucket, "objects").String(), to.Secret}, nil
}

func (a aic) put(key string, blob wire.Stored, body *io.SectionReader) error {
	var stored aicObject
	if err := a.call(http.MethodPut, "/"+key, body, &stored); err != nil {
		return err
	}
	if stored != (aicObject{key, blob.Size}) {
		return fmt.Errorf("aic stored %d of %d bytes, as %.200q", stored.Size, blob.Size, stored.Key)
	}
	return nil
}

func (a aic) get(key string) (io.ReadCloser, int64, error) {
	answer, err := a.send(http.MethodGet, "/"+key, nil)
	if err != nil {
		return nil, 0, err
	}
	size := answer.ContentLength
	if size < 0 {
		if size, err = a.sizeOf(key); err != nil {
			return nil, 0, errors.Join(err, answer.Body.Close())
		}
	}
	return answer.Body, size, nil
}

// sizeOf serves a download that came in chunks.
func (a aic) sizeOf(key string) (int64, error) {
	var page struct {
		Data []aicObject `json:"data"`
	}
	if err := a.call(http.MethodGet, "?limit=1&prefix="+url.QueryEscape(key), nil, &page); err != nil {
		return 0, err
	}
	if len(page.Data) == 0 || page.Data[0].Key != key {
		return 0, errors.New("aic does not list an object that it serves")
	}
	return page.Data[0].Size, nil
}

func (a aic) remove(key string) error {
	answer, err := a.send(http.MethodDelete, "/"+key, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return answer.Body.Close()
}

func (a aic) call(method, path string, body *io.SectionReader, result any) error {
	answer, err := a.send(method, path, body)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	return json.UnmarshalRead(io.LimitReader(answer.Body, maxAICAnswer), result)
}

func (a aic) send(method, path string, body *io.SectionReader) (*http.Response, error) {
	request, err := http.NewRequest(method, a.objectsURL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	if body != nil {
		request.Header.Set("Content-Type", "application/octet-stream")
		if request.ContentLength = body.Size(); body.Size() > 0 {
			request.Body = io.NopCloser(body)
		}
	}
	answer, err := a.transport.RoundTrip(request)
	if err != nil || answer.StatusCode/100 == 2 {
		return answer, err
	}
	defer answer.Body.Close()
	if answer.StatusCode == http.StatusNotFound && body == nil {
		return nil, fs.ErrNotExist
	}
	var refused struct {
		Code string `json:"code"`
	}
	_ = json.UnmarshalRead(io.LimitReader(answer.Body, maxAICAnswer), &refused) // the status alone will do
	return nil, fmt.Errorf("aic answered %d %q", answer.StatusCode, refused.Code)
}
