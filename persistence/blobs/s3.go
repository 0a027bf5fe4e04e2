package blobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"pact/engine/wire"
)

type s3 struct {
	client *minio.Core
	bucket string
}

func connectS3(to endpoint) (objects, error) {
	if to.KeyID == "" || to.Secret == "" {
		return nil, errors.New("an s3:// blob store needs PACT_BLOB_KEY_ID and PACT_BLOB_SECRET")
	}
	client, err := minio.NewCore(to.host, &minio.Options{
		Creds: credentials.NewStaticV4(to.KeyID, to.Secret, ""), Region: cmp.Or(to.region, "us-east-1"),
		Secure: to.secure, Transport: to.transport, MaxRetries: 2,
	})
	if err != nil {
		return nil, fmt.Errorf("PACT_BLOB_URL: %w", err)
	}
	return s3{client, to.names[0]}, nil
}

// put signs the hash that is known already, so that S3 refuses bytes that changed on the way.
func (s s3) put(key string, blob wire.Stored, body *io.SectionReader) error {
	_, err := s.client.PutObject(context.Background(), s.bucket, key, body, blob.Size, "", blob.Hash.String(),
		minio.PutObjectOptions{ContentType: "application/octet-stream", ContentDisposition: "attachment", DisableContentSha256: true})
	return err
}

func (s s3) get(key string) (io.ReadCloser, int64, error) {
	body, info, _, err := s.client.GetObject(context.Background(), s.bucket, key, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return body, info.Size, err
}

func (s s3) remove(key string) error {
	return s.client.RemoveObject(context.Background(), s.bucket, key, minio.RemoveObjectOptions{})
}
