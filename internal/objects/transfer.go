package objects

import (
	"context"
	"io"

	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// PartSize is the most that is sent in a single request, and so in one that can simply be repeated.
const PartSize = 8 << 20

// Open implements vfs.FileSystem.
func (s *Store) Open(ctx context.Context, address string) (vfs.Reader, error) {
	p, object, err := s.file(ctx, address)
	if err != nil {
		return nil, err
	}
	if object.Unreadable != nil {
		return nil, object.Unreadable
	}
	return p.reader(object), nil
}

type reader struct {
	place  place
	object Object
	tally  tally
}

func (p place) reader(object Object) *reader {
	return &reader{place: p, object: object, tally: tally{ranges: map[int64]summed{}}}
}

func (r *reader) Info() vfs.Info { return r.object.info() }
func (r *reader) Close() error   { return nil }

// ReadRange can repeat a damaged read only if it is of the whole object. Otherwise the damage may be in a range that
// the caller already has.
func (r *reader) ReadRange(ctx context.Context, p []byte, offset int64) error {
	if int64(len(p)) < r.object.Size {
		if err := r.fill(ctx, p, offset); err != nil {
			return err
		}
		return r.tally.add(r.object, p, offset)
	}
	for range min(r.place.retry.Attempts, 3) {
		if err := r.fill(ctx, p, 0); err != nil || r.object.Checksum.matches(p) {
			return err
		}
	}
	return Damaged()
}

// fill goes on from where a reply was cut.
func (r *reader) fill(ctx context.Context, p []byte, offset int64) error {
	const stride = 64 << 10 // An SDK may return only when it has filled the buffer, which would hide progress.
	err := r.place.retry.Do(ctx, ReplyLimit, func(a *Attempt) error {
		body, err := r.place.service.Get(a, r.object, offset, int64(len(p)))
		if err != nil {
			return err
		}
		defer body.Close() //nolint:errcheck // It was only read.
		for len(p) > 0 {
			n, err := io.ReadFull(body, p[:min(len(p), stride)])
			if p, offset = p[n:], offset+int64(n); n > 0 {
				a.Advance()
			}
			if err != nil {
				return Unanswered(err)
			}
		}
		return nil
	})
	if gone(err) {
		return replaced()
	}
	return err
}

func replaced() error {
	return status.Errorf(status.Aborted, "it was replaced or removed while it was being read; try again")
}

// Create implements vfs.FileSystem.
func (s *Store) Create(ctx context.Context, address string) (vfs.Writer, error) {
	p, err := s.find(ctx, address)
	if err != nil {
		return nil, err
	}
	if p.Key == "" {
		return nil, notAFile()
	}
	return &writer{ctx: ctx, place: p}, nil
}

// writer holds an object back until it is closed, or is known to be large.
type writer struct {
	ctx context.Context
	place
	held  []byte
	large vfs.Writer
}

func (w *writer) Write(p []byte) (n int, err error) {
	if w.large == nil && len(w.held)+len(p) <= PartSize {
		w.held = append(w.held, p...)
		return len(p), nil
	}
	if w.large == nil {
		if w.large, err = w.service.Upload(w.ctx, w.Name, w.retry); err == nil {
			_, err = w.large.Write(w.held)
		}
		w.held = nil
	}
	if err == nil {
		n, err = w.large.Write(p)
	}
	return n, w.orNoBucket(err)
}

func (w *writer) Close() error {
	if w.large != nil {
		return w.orNoBucket(w.large.Close())
	}
	return w.orNoBucket(w.retry.Do(w.ctx, SendLimit, func(a *Attempt) error {
		return w.service.Put(a, w.Name, w.held, false)
	}))
}

func (w *writer) Abort() {
	if w.held = nil; w.large != nil {
		w.large.Abort()
	}
}

// Copy implements vfs.Copier. What the server can't copy passes through this process.
func (s *Store) Copy(ctx context.Context, from, to string) error {
	source, object, err := s.file(ctx, from)
	if err != nil {
		return err
	}
	target, err := s.find(ctx, to)
	if err != nil {
		return err
	}
	err = source.retry.Do(ctx, CopyLimit, func(a *Attempt) error { return source.service.Copy(a, object, target.Name) })
	if status.CodeOf(err) != status.Unimplemented {
		return err
	}
	r, w := source.reader(object), &writer{ctx: ctx, place: target}
	buffer := make([]byte, min(object.Size, PartSize))
	for offset := int64(0); offset < object.Size; offset += PartSize {
		part := buffer[:min(object.Size-offset, PartSize)]
		if err = r.ReadRange(ctx, part, offset); err == nil {
			_, err = w.Write(part)
		}
		if err != nil {
			w.Abort()
			return err
		}
	}
	return w.Close()
}
