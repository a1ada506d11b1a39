package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

const (
	partsAtOnce = 4
	// An upload has at most 10,000 parts and its size is not known, so they double in size after each so many.
	partsOfASize = 1000
	// abortLimit is how long the clearing up may outlast a context.
	abortLimit = 20 * time.Second
	// markKey names the metadata that tells which upload made an object.
	markKey = "tenon-upload"
)

// upload is a multipart upload.
type upload struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	service *service
	retry   objects.Retry
	name    objects.Name
	id      *string
	mark    string

	filling []byte
	spare   chan []byte // There is a buffer, at first nil, for each part that may be on its way.
	sending sync.WaitGroup
	parts   []*types.CompletedPart
	sum     uint64
}

func (s *service) Upload(ctx context.Context, name objects.Name, retry objects.Retry) (vfs.Writer, error) {
	u := &upload{service: s, retry: retry, name: name, mark: rand.Text(), spare: make(chan []byte, partsAtOnce)}
	input := &sdk.CreateMultipartUploadInput{
		Bucket: &name.Bucket, Key: &name.Key, Metadata: map[string]string{markKey: u.mark},
	}
	if !s.onlyMD5 {
		input.ChecksumAlgorithm, input.ChecksumType = types.ChecksumAlgorithmCrc32c, types.ChecksumTypeFullObject
	}
	err := retry.Do(ctx, objects.ReplyLimit, func(a *objects.Attempt) error {
		out, err := ask(a, s, name.Bucket, s.client.CreateMultipartUpload, same(input))
		if err == nil {
			u.id = out.UploadId
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for range partsAtOnce {
		u.spare <- nil
	}
	u.ctx, u.fail = context.WithCancelCause(ctx)
	return u, nil
}

func same[T any](input T) func() T { return func() T { return input } }

func (u *upload) Write(p []byte) (n int, err error) {
	for n < len(p) && u.ctx.Err() == nil {
		size := objects.PartSize << (len(u.parts) / partsOfASize)
		if cap(u.filling) < size {
			u.filling = make([]byte, 0, size)
		}
		taken := min(len(p)-n, size-len(u.filling))
		if u.filling, n = append(u.filling, p[n:n+taken]...), n+taken; len(u.filling) == size {
			u.send()
		}
	}
	return n, context.Cause(u.ctx)
}

// send starts the part that is being filled on its way, once there is room for it.
func (u *upload) send() {
	data, s := u.filling, u.service
	u.filling = <-u.spare
	part := &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts, u.sum = append(u.parts, part), objects.CRC32C.Update(u.sum, data)
	u.sending.Go(func() {
		defer func() { u.spare <- data[:0] }()
		crc, md5 := s.checksums(data)
		limit := objects.SendLimit * time.Duration(max(1, len(data)/objects.PartSize))
		err := u.retry.Do(u.ctx, limit, func(a *objects.Attempt) error {
			out, err := ask(a, s, u.name.Bucket, s.client.UploadPart, func() *sdk.UploadPartInput {
				return &sdk.UploadPartInput{
					Bucket: &u.name.Bucket, Key: &u.name.Key, UploadId: u.id, PartNumber: part.PartNumber,
					Body: bytes.NewReader(data), ChecksumCRC32C: crc, ContentMD5: md5,
				}
			})
			if err == nil {
				part.ETag, part.ChecksumCRC32C = out.ETag, crc
			}
			return err
		})
		if err != nil {
			u.fail(orLost(err))
		}
	})
}

func orLost(err error) error {
	if status.CodeOf(err) == status.NotFound {
		return status.Errorf(status.Aborted, "the server has dropped the upload; try again")
	}
	return err
}

func (u *upload) Close() error {
	if len(u.filling) > 0 {
		u.send()
	}
	u.sending.Wait()
	err := context.Cause(u.ctx)
	if err == nil {
		err = orLost(u.complete())
	}
	if u.fail(nil); err != nil {
		u.Abort()
	}
	return err
}

func (u *upload) complete() error {
	s, name := u.service, u.name
	input := &sdk.CompleteMultipartUploadInput{
		Bucket: &name.Bucket, Key: &name.Key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{},
	}
	for _, part := range u.parts {
		input.MultipartUpload.Parts = append(input.MultipartUpload.Parts, *part)
	}
	if !s.onlyMD5 {
		input.ChecksumCRC32C, input.ChecksumType = encodeCRC(u.sum), types.ChecksumTypeFullObject
	}
	return u.retry.Do(u.ctx, objects.CopyLimit, func(a *objects.Attempt) error {
		_, err := ask(a, s, name.Bucket, s.client.CompleteMultipartUpload, same(input))
		if status.CodeOf(err) != status.NotFound || !a.Doubtful {
			return err
		}
		// The upload may be gone because an attempt whose reply was lost has completed it.
		head, unknown := ask(a, s, name.Bucket, s.client.HeadObject,
			same(&sdk.HeadObjectInput{Bucket: &name.Bucket, Key: &name.Key}))
		if unknown != nil || head.Metadata[markKey] == u.mark {
			return unknown
		}
		return err
	})
}

// Abort removes the parts, which are out of sight but would be paid for.
func (u *upload) Abort() {
	u.fail(nil)
	u.sending.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortLimit)
	defer cancel()
	input := &sdk.AbortMultipartUploadInput{Bucket: &u.name.Bucket, Key: &u.name.Key, UploadId: u.id}
	_ = u.retry.Do(ctx, objects.ReplyLimit, func(a *objects.Attempt) error { // What led here is the fault to report.
		_, err := ask(a, u.service, u.name.Bucket, u.service.client.AbortMultipartUpload, same(input))
		return err
	})
}
