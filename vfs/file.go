package vfs

import (
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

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

// FS returns the tree under a folder as an [fs.FS], whose calls the context governs.
func FS(ctx context.Context, root string) fs.FS { return tree{ctx, root} }

type tree struct {
	ctx  context.Context
	root string
}

// inTree calls a function of this package on a name in a tree.
func inTree[T any](t tree, op, name string, call func(context.Context, string) (T, error)) (result T, err error) {
	switch {
	case !fs.ValidPath(name) || os.PathSeparator == '\\' && slices.Contains([]byte(name), '\\'):
		err = fs.ErrInvalid
	case t.root == "":
		result, err = call(t.ctx, name)
	default:
		result, err = call(t.ctx, Join(t.root, name))
	}
	if err != nil {
		return result, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, nil
}

func (t tree) Open(name string) (fs.File, error) {
	file, err := inTree(t, "open", name, Open)
	if err == nil {
		return file, nil
	}
	if status.CodeOf(err) == status.FailedPrecondition {
		if info, absent := t.Stat(name); absent == nil && info.IsDir() {
			return &openFolder{tree: t, name: name, info: info}, nil
		}
	}
	return nil, err
}

func (t tree) ReadFile(name string) ([]byte, error) { return inTree(t, "read", name, ReadFile) }

func (t tree) Stat(name string) (fs.FileInfo, error) {
	info, err := inTree(t, "stat", name, Stat)
	if err != nil {
		return nil, err
	}
	return fileInfo{info}, nil
}

func (t tree) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := inTree(t, "readdir", name, List)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(fileInfo{info})
	}
	return entries, err
}

type openFolder struct {
	tree tree
	name string
	info fs.FileInfo
	rest []fs.DirEntry // Nil until it has been listed.
}

func (f *openFolder) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFolder) Close() error               { return nil }

func (f *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.name, Err: notAFile()}
}

func (f *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	if f.rest == nil {
		all, err := f.tree.ReadDir(f.name)
		if err != nil {
			return nil, err
		}
		f.rest = all
	}
	if n > 0 && len(f.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.rest) {
		n = len(f.rest)
	}
	next := f.rest[:n:n]
	f.rest = f.rest[n:]
	return next, nil
}

// fileInfo is an Info as an fs.FileInfo.
type fileInfo struct{ info Info }

func (i fileInfo) Name() string       { return i.info.Name }
func (i fileInfo) Size() int64        { return i.info.Size }
func (i fileInfo) ModTime() time.Time { return i.info.Modified }
func (i fileInfo) IsDir() bool        { return i.info.Folder }
func (i fileInfo) Sys() any           { return nil }

func (i fileInfo) Mode() fs.FileMode {
	if i.info.Folder {
		return fs.ModeDir | 0o555
	}
	return 0o444
}
