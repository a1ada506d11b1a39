package serving

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/serve/flow"
	"github.com/tenon-ml/tenon/internal/tensorio"
	"github.com/tenon-ml/tenon/status"
)

// errTooLarge has an HTTP status of its own.
var errTooLarge = errors.New("the request is too large")

// body is the body of a REST request, whose memory is counted against a model's gate until it is freed.
type body struct {
	upload flow.Upload
	data   []byte
	page   *page // The memory of a short body.
}

type page [4 << 10]byte

var pages = sync.Pool{New: func() any { return new(page) }}

// free leaves the memory to the collector. Later calls do nothing.
func (b *body) free() {
	b.data = nil
	b.upload.Free()
}

// recycle lets another request use the memory, once no string that was read from it is left.
func (b *body) recycle() {
	if b.page != nil {
		pages.Put(b.page)
		b.page = nil
	}
}

// text returns the body without copying it. Nothing writes to it until recycle.
func (b *body) text() tensorio.Request {
	return tensorio.Request(unsafe.String(unsafe.SliceData(b.data), len(b.data)))
}

// receive reads the body of a call that has entered its model's gate. The body must be freed, even after an error.
func (b *body) receive(ctx context.Context, c *call, w http.ResponseWriter, r *http.Request, limit int) (err error) {
	// Not every writer has deadlines, and then the limits of its own server apply.
	endAt := func(deadline time.Time) bool { return http.NewResponseController(w).SetReadDeadline(deadline) == nil }
	if deadline, ok := ctx.Deadline(); ok {
		endAt(deadline)
	}
	b.upload.Begin(c.model.gate, func() bool { return endAt(time.Unix(1, 0)) })
	defer func() {
		if dropped := b.upload.End(); dropped != nil {
			c.entered, err = false, dropped
			if r.ProtoMajor == 1 { // The deadline may have ended the connection's context too.
				w.Header().Set("Connection", "close")
			}
		}
	}()
	return b.read(ctx, w, r, limit)
}

func (b *body) read(ctx context.Context, w http.ResponseWriter, r *http.Request, limit int) error {
	var source io.Reader = r.Body
	if r.Body == nil {
		source = http.NoBody
	}
	expected := r.ContentLength
	switch encoding := strings.ToLower(strings.Join(r.Header["Content-Encoding"], ", ")); {
	case expected > int64(limit):
		return tooLarge(limit)
	case strings.Contains(encoding, "gzip"):
		inflated, err := gzip.NewReader(http.MaxBytesReader(w, io.NopCloser(source), int64(limit)))
		if err != nil {
			return unreadable(ctx, err)
		}
		source, expected = inflated, -1
	case encoding == "br" || encoding == "compress" || encoding == "deflate" || encoding == "zstd":
		return invalid("the Content-Encoding is %q; want gzip or none", encoding)
	default: // TensorFlow Serving ignores the rest, and some clients put a character set here.
	}
	for {
		if len(b.data) == cap(b.data) {
			if err := b.grow(int(expected), limit); err != nil {
				return err
			}
		}
		n, err := source.Read(b.data[len(b.data):cap(b.data)])
		switch b.data = b.data[:len(b.data)+n]; {
		case len(b.data) > limit:
			return tooLarge(limit)
		case err == io.EOF: //nolint:errorlint // A reader returns it bare.
			return nil
		case err != nil:
			return unreadable(ctx, err)
		}
		b.upload.Arrived(n)
	}
}

// grow makes room for more, and for a byte in which to see the end. It trusts a stated length only so far.
func (b *body) grow(expected, limit int) error {
	const least, trusted = len(page{}), 4 << 20
	size := max(2*len(b.data), least)
	if expected >= len(b.data) {
		size = min(expected+1, max(size, trusted))
	}
	size = min(size, limit+1)
	if err := b.upload.Reserve(size - cap(b.data)); err != nil {
		return err
	}
	if b.data == nil && size <= least {
		b.page = pages.Get().(*page)
		b.data = b.page[:0:size]
		return nil
	}
	b.data = append(make([]byte, 0, size), b.data...)
	return nil
}

func tooLarge(limit int) error {
	return status.Errorf(status.InvalidArgument, "%w: the limit is %d bytes", errTooLarge, limit)
}

func unreadable(ctx context.Context, err error) error {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(int(over.Limit))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return status.Errorf(status.DeadlineExceeded, "the request's body did not arrive in time")
	}
	if ctx.Err() != nil {
		return status.Annotate(ctx.Err(), "reading the request's body")
	}
	return invalid("the request's body can't be read: %v", err)
}
