package s3

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
)

// service is an objects.Service.
type service struct {
	client      *sdk.Client
	credentials aws.CredentialsProvider // Nil for none.
	region      string
	regions     sync.Map // By bucket, for those that are elsewhere.
	onlyMD5     bool     // The user has said that the server may know no other checksum.
}

func newService(client *sdk.Client) *service {
	o := client.Options()
	return &service{
		client: client, credentials: o.Credentials, region: cmp.Or(o.Region, "us-east-1"),
		onlyMD5: o.RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired,
	}
}

func (s *service) Head(ctx context.Context, name objects.Name) (objects.Object, error) {
	out, err := ask(ctx, s, name.Bucket, s.client.HeadObject, func() *sdk.HeadObjectInput {
		return &sdk.HeadObjectInput{Bucket: &name.Bucket, Key: &name.Key, ChecksumMode: types.ChecksumModeEnabled}
	})
	if err != nil {
		return objects.Object{}, err
	}
	return objects.Object{
		Name: name, Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified),
		Version: aws.ToString(out.ETag), Checksum: checksumOf(out),
	}, nil
}

func (s *service) List(ctx context.Context, prefix objects.Name, token string, most int) (
	page []objects.Object, next string, err error,
) {
	out, err := ask(ctx, s, prefix.Bucket, s.client.ListObjectsV2, func() *sdk.ListObjectsV2Input {
		return &sdk.ListObjectsV2Input{
			Bucket: &prefix.Bucket, Prefix: &prefix.Key, Delimiter: new("/"), MaxKeys: new(int32(most)),
			ContinuationToken: optional(token),
			EncodingType:      types.EncodingTypeUrl, // XML can't hold every name.
		}
	})
	if err != nil {
		return nil, "", err
	}
	for _, folder := range out.CommonPrefixes {
		out.Contents = append(out.Contents, types.Object{Key: folder.Prefix})
	}
	for _, entry := range out.Contents {
		key := aws.ToString(entry.Key)
		if decoded, err := url.QueryUnescape(key); err == nil && out.EncodingType == types.EncodingTypeUrl {
			key = decoded
		}
		page = append(page, objects.Object{
			Name: objects.Name{Bucket: prefix.Bucket, Key: key},
			Size: aws.ToInt64(entry.Size),
			// Head gives whole seconds, and the two should agree.
			Modified: aws.ToTime(entry.LastModified).Truncate(time.Second),
		})
	}
	if aws.ToBool(out.IsTruncated) {
		if next = aws.ToString(out.NextContinuationToken); next == "" {
			return nil, "", status.Errorf(status.Unimplemented, "the server gave a page, and no way to the next")
		}
	}
	return page, next, nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *service) Get(ctx context.Context, object objects.Object, offset, length int64) (io.ReadCloser, error) {
	span := fmt.Sprintf("%d-%d", offset, offset+length-1)
	out, err := ask(ctx, s, object.Bucket, s.client.GetObject, func() *sdk.GetObjectInput {
		return &sdk.GetObjectInput{
			Bucket: &object.Bucket, Key: &object.Key, IfMatch: optional(object.Version), Range: new("bytes=" + span),
		}
	})
	switch {
	case err != nil:
		return nil, err
	case aws.ToString(out.ETag) != object.Version: // Not every server heeds the condition.
		err = status.Errorf(status.Aborted, "the ETag has changed")
	case offset > 0 && !strings.HasPrefix(aws.ToString(out.ContentRange), "bytes "+span+"/"):
		err = status.Errorf(status.Unimplemented, "the server didn't send the range that was asked for")
	default:
		return out.Body, nil
	}
	_ = out.Body.Close() // Nothing of it is used.
	return nil, err
}

func (s *service) Put(ctx context.Context, name objects.Name, data []byte, onlyIfNew bool) error {
	crc, md5 := s.checksums(data)
	_, err := ask(ctx, s, name.Bucket, s.client.PutObject, func() *sdk.PutObjectInput {
		input := &sdk.PutObjectInput{
			Bucket: &name.Bucket, Key: &name.Key, Body: bytes.NewReader(data), ChecksumCRC32C: crc, ContentMD5: md5,
		}
		if onlyIfNew {
			input.IfNoneMatch = new("*")
		}
		return input
	})
	if onlyIfNew && status.CodeOf(err) == status.Unimplemented { // Not every server has conditional writes.
		return s.Put(ctx, name, data, false)
	}
	return err
}

func (s *service) Copy(ctx context.Context, from objects.Object, to objects.Name) error {
	const largestCopy = 5 << 30
	if from.Size > largestCopy {
		return status.Errorf(status.Unimplemented, "the object is too large for one request")
	}
	_, err := ask(ctx, s, to.Bucket, s.client.CopyObject, func() *sdk.CopyObjectInput {
		return &sdk.CopyObjectInput{
			Bucket: &to.Bucket, Key: &to.Key, CopySourceIfMatch: optional(from.Version),
			CopySource: new(from.Bucket + "/" + httpbinding.EscapePath(from.Key, false)),
		}
	})
	return err
}

func (s *service) Delete(ctx context.Context, object objects.Object) error {
	_, err := ask(ctx, s, object.Bucket, s.client.DeleteObject, func() *sdk.DeleteObjectInput {
		return &sdk.DeleteObjectInput{Bucket: &object.Bucket, Key: &object.Key}
	})
	return err
}
