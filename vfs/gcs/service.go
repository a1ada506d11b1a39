package gcs

import (
	"cmp"
	"context"
	"io"
	"strconv"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
)

// service is an objects.Service.
type service struct{ client *storage.Client }

func (s service) bucket(name objects.Name) *storage.BucketHandle {
	return s.client.Bucket(name.Bucket).Retryer(storage.WithPolicy(storage.RetryNever))
}

func (s service) object(name objects.Name) *storage.ObjectHandle {
	return s.bucket(name).Object(name.Key)
}

func generation(object objects.Object) int64 {
	number, _ := strconv.ParseInt(object.Version, 10, 64) // It is from describe.
	return number
}

func describe(bucket string, attrs *storage.ObjectAttrs) objects.Object {
	object := objects.Object{
		Name: objects.Name{Bucket: bucket, Key: cmp.Or(attrs.Name, attrs.Prefix)},
		Size: attrs.Size, Modified: attrs.Updated, Version: strconv.FormatInt(attrs.Generation, 10),
	}
	if attrs.CRC32C != 0 { // That of an object under a customer's key is withheld.
		object.Checksum = objects.Checksum{Kind: objects.CRC32C, Sum: uint64(attrs.CRC32C)}
	}
	if attrs.ContentEncoding == "gzip" {
		object.Unreadable = status.Errorf(status.FailedPrecondition,
			"it is stored with Content-Encoding: gzip, and so can't be read in ranges; upload it uncompressed")
	}
	return object
}

func (s service) Head(ctx context.Context, name objects.Name) (objects.Object, error) {
	attrs, err := s.object(name).Attrs(ctx)
	if err != nil {
		return objects.Object{}, explain(err)
	}
	return describe(name.Bucket, attrs), nil
}

func (s service) List(ctx context.Context, prefix objects.Name, token string, most int) (
	page []objects.Object, next string, err error,
) {
	query := &storage.Query{Prefix: prefix.Key, Delimiter: "/", Projection: storage.ProjectionNoACL}
	if err := query.SetAttrSelection([]string{"Name", "Size", "Updated", "Generation"}); err != nil {
		return nil, "", status.Errorf(status.Internal, "%w", err)
	}
	var found []*storage.ObjectAttrs
	next, err = iterator.NewPager(s.bucket(prefix).Objects(ctx, query), most, token).NextPage(&found)
	for _, attrs := range found {
		page = append(page, describe(prefix.Bucket, attrs))
	}
	return page, next, explain(err)
}

func (s service) Get(ctx context.Context, object objects.Object, offset, length int64) (io.ReadCloser, error) {
	body, err := s.object(object.Name).Generation(generation(object)).NewRangeReader(ctx, offset, length)
	if err != nil {
		return nil, explain(err)
	}
	return body, nil
}

func (s service) Put(ctx context.Context, name objects.Name, data []byte, onlyIfNew bool) error {
	target := s.object(name)
	if onlyIfNew {
		target = target.If(storage.Conditions{DoesNotExist: true})
	}
	w := target.NewWriter(ctx)
	w.ContentType, w.ChunkSize = contentType, 0
	w.CRC32C, w.SendCRC32C = uint32(objects.CRC32C.Update(0, data)), true
	_, err := w.Write(data)
	return explain(cmp.Or(w.Close(), err))
}

func (s service) Copy(ctx context.Context, from objects.Object, to objects.Name) error {
	_, err := s.object(to).CopierFrom(s.object(from.Name).Generation(generation(from))).Run(ctx)
	return explain(err)
}

func (s service) Delete(ctx context.Context, object objects.Object) error {
	target := s.object(object.Name)
	if number := generation(object); number != 0 { // A request that arrives late then spares a newer object.
		target = target.If(storage.Conditions{GenerationMatch: number})
	}
	return explain(target.Delete(ctx))
}
