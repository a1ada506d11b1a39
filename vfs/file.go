package vfs

import (
	"context"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/tenon-ml/tenon/status"
)

// File is a file that is open for reading. It is an [fs.File]. Only ReadAt is safe for concurrent use.
//
// A file that is not local is fetched in ranges of a few megabytes: side by side for a large read, and ahead of
// a reader who goes in order.
type File struct {
	ctx    context.Context
	name   string
	info   Info
	source source
}

type source interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// Open opens a file for reading. The context governs its reads too. A folder is FAILED_PRECONDITION.
func Open(ctx context.Context, name string) (*File, error) {
	r, err := ask(ctx, "opening", name, FileSystem.Open)
	if err != nil {
		return nil, err
	}
	f := &File{ctx: ctx, name: name, info: r.Info()}
	f.info.Name = baseName(name)
	switch r := r.(type) {
	case localReader:
		f.source = r.File
	case *node:
		f.source = section{io.NewSectionReader(wholeRanges{ctx, r}, 0, f.info.Size), r}
	default:
		fetcher := newFetcher(ctx, name, r)
		f.source = section{io.NewSectionReader(fetcher, 0, f.info.Size), fetcher}
	}
	return f, nil
}

// section keeps reads within a file's size.
type section struct {
	*io.SectionReader
	io.Closer
}

// wholeRanges passes reads on as they come.
type wholeRanges struct {
	ctx context.Context
	Reader
}

func (r wholeRanges) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.ReadRange(r.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *File) outcome(n int, err error) (int, error) {
	if err == io.EOF { //nolint:errorlint // Only the bare one is the end of the file.
		return n, err
	}
	return n, fault(err, "reading", f.name)
}

// Read implements [io.Reader].
func (f *File) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return f.outcome(0, err)
	}
	return f.outcome(f.source.Read(p))
}

// ReadAt implements [io.ReaderAt]. A read that passes the end returns the bytes that it got and [io.EOF], whose code
// is OUT_OF_RANGE.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case f.ctx.Err() != nil:
		return f.outcome(0, f.ctx.Err())
	case offset < 0:
		return f.outcome(0, status.Errorf(status.InvalidArgument, "the offset is %d", offset))
	case len(p) == 0:
		return 0, nil
	}
	return f.outcome(f.source.ReadAt(p, offset))
}

// Seek implements [io.Seeker].
func (f *File) Seek(offset int64, whence int) (int64, error) {
	reached, err := f.source.Seek(offset, whence)
	return reached, fault(err, "seeking in", f.name)
}

// Stat describes the file as it was when it was opened.
func (f *File) Stat() (fs.FileInfo, error) { return fileInfo{f.info}, nil }

// Close closes the file.
func (f *File) Close() error { return fault(f.source.Close(), "closing", f.name) }

// ReadFile returns a file's content.
func ReadFile(ctx context.Context, name string) ([]byte, error) {
	f, err := Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // It was only read.
	if f.info.Size < 0 || f.info.Size > min(math.MaxInt-1, 1<<40) {
		return nil, fault(status.Errorf(status.ResourceExhausted, "it has %d bytes", f.info.Size), "reading", name)
	}
	data := make([]byte, 0, f.info.Size+1) // The size of a pipe is no guide.
	for {
		data = slices.Grow(data, 1)
		n, err := f.Read(data[len(data):cap(data)])
		if data = data[:len(data)+n]; err == io.EOF { //nolint:errorlint // As in outcome.
			return data, nil
		} else if err != nil {
			return nil, err
		}
	}
}
