package gcs

import (
	"context"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"

	"github.com/tenon-ml/tenon/internal/objects"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

const contentType = "application/octet-stream"

// Upload leaves a resumable upload to the SDK, which repeats parts, and sends the checksum with the last.
func (s service) Upload(ctx context.Context, name objects.Name, retry objects.Retry) (vfs.Writer, error) {
	ctx, cancel := context.WithCancel(ctx)
	w := s.object(name).Retryer(
		storage.WithPolicy(storage.RetryAlways), storage.WithMaxAttempts(retry.Attempts),
		storage.WithBackoff(gax.Backoff{Initial: objects.FirstPause, Max: objects.LongestPause, Multiplier: 2}),
		storage.WithErrorFunc(func(err error) bool {
			err = explain(err)
			return objects.Transient(err) && status.CodeOf(err) != status.DataLoss // That ends the upload.
		}),
	).NewWriter(ctx)
	w.ContentType, w.ChunkSize = contentType, objects.PartSize
	w.ChunkTransferTimeout, w.ChunkRetryDeadline = objects.SendLimit, 3*objects.SendLimit
	return &upload{ctx: ctx, cancel: cancel, service: s, name: name, retry: retry, writer: w}, nil
}

type upload struct {
	ctx     context.Context
	cancel  context.CancelFunc
	service service
	name    objects.Name
	retry   objects.Retry
	writer  *storage.Writer

	size int64  // Of what was written.
	sum  uint64 // Its CRC32C.
}

func (u *upload) outcome(err error) error {
	if err != nil && u.ctx.Err() != nil {
		return u.ctx.Err()
	}
	return explain(err)
}

func (u *upload) Write(p []byte) (int, error) {
	n, err := u.writer.Write(p)
	u.size, u.sum = u.size+int64(n), objects.CRC32C.Update(u.sum, p[:n])
	return n, u.outcome(err)
}

func (u *upload) Close() error {
	defer u.cancel()
	err := u.outcome(u.writer.Close())
	if status.CodeOf(err) == status.Unavailable && u.arrived() {
		return nil
	}
	return err
}

// arrived reports whether the store holds what was written. The SDK gives up if the last part's reply is cut short,
// although the object is whole by then.
func (u *upload) arrived() bool {
	var stored objects.Object
	err := u.retry.Do(u.ctx, objects.ReplyLimit, func(a *objects.Attempt) (err error) {
		stored, err = u.service.Head(a, u.name)
		return err
	})
	return err == nil && stored.Size == u.size && stored.Checksum.Kind == objects.CRC32C && stored.Checksum.Sum == u.sum
}

// Abort keeps the last part from being sent. The service forgets the others in time.
func (u *upload) Abort() { u.cancel() }
