// Package vfs gives one way to reach files, wherever they are. Every path that Tenon opens goes through it.
//
// A name is a local path or a URL, scheme://host/path, in which nothing is escaped. The schemes file:// and ram://, the
// memory of the process, are built in, and [Register] adds others. An unknown one is UNIMPLEMENTED.
//
//	err := vfs.WriteFile(ctx, "ram://scratch/labels.txt", data)
//	model, err := tenon.Load(ctx, "gs://models/resnet50")
//
// Errors have the codes of package status. Those that are NOT_FOUND also match [fs.ErrNotExist].
package vfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
)

// FileSystem is the back end of a scheme. It must be safe for concurrent use, and may also be a [Renamer] or
// a [Copier], whose methods may decline a file with [errors.ErrUnsupported].
//
// It is given whole URLs, whose paths have no empty, "." or ".." part and no final slash. It need not put them in its
// errors. A missing name is NOT_FOUND, and a folder in the place of a file is FAILED_PRECONDITION.
//
// In an object store, a folder is a bucket, or a prefix with an object under it. A new file or folder then needs no
// parent, and may share its name with one of the other kind.
type FileSystem interface {
	// Stat describes a file or a folder. It may leave out the name.
	Stat(ctx context.Context, name string) (Info, error)
	// List describes all that is directly in a folder, in any order. A file is FAILED_PRECONDITION.
	List(ctx context.Context, folder string) ([]Info, error)
	// Open opens a file for reading.
	Open(ctx context.Context, name string) (Reader, error)
	// Create begins a file that will replace any of that name. The context governs the writer too.
	Create(ctx context.Context, name string) (Writer, error)
	// Remove removes a file.
	Remove(ctx context.Context, name string) error
	// MakeFolder makes an empty folder. One that is there is ALREADY_EXISTS, except that a bucket is only checked.
	MakeFolder(ctx context.Context, name string) error
	// RemoveFolder removes an empty folder. Anything else that is there is FAILED_PRECONDITION.
	RemoveFolder(ctx context.Context, name string) error
}

// Renamer is a [FileSystem] that can move a file, over any other, without copying it.
type Renamer interface {
	Rename(ctx context.Context, from, to string) error
}

// Copier is a [FileSystem] that can copy a file, over any other, without sending it through this process. The copy
// appears whole or not at all.
type Copier interface {
	Copy(ctx context.Context, from, to string) error
}

// Info describes a file or a folder.
type Info struct {
	// Name is the last part of the path, without a slash.
	Name string
	// Size is zero for a folder.
	Size int64
	// Modified is zero if it is not known.
	Modified time.Time
	Folder   bool
}

// Reader is a file that a [FileSystem] has opened. If the file is replaced meanwhile, reads give the old content or
// fail, and never mix the two.
type Reader interface {
	// Info describes the file as it was when it was opened. It may leave out the name.
	Info() Info
	// ReadRange fills p from an offset, or fails. The range is never empty and never passes the end. Several calls
	// may run at once.
	ReadRange(ctx context.Context, p []byte, offset int64) error
	io.Closer
}

// Writer writes a file that appears whole or not at all. It is not safe for concurrent use.
type Writer interface {
	io.Writer
	// Close makes the file appear, unless a write has failed or the context has ended.
	Close() error
	// Abort discards what was written. After Close it does nothing, so it can be deferred.
	Abort()
}

var (
	registered sync.Map // From a scheme to its FileSystem.
	ram        = sync.OnceValue(NewMemory)
)

// Register makes a file system serve the URLs with a scheme, such as "gs", for the whole program. A scheme that is
// taken is ALREADY_EXISTS.
func Register(scheme string, system FileSystem) error {
	switch scheme = strings.ToLower(scheme); {
	case scheme == "" || scheme == "file" || scheme == "ram":
	case !location.IsScheme(scheme):
		return status.Errorf(status.InvalidArgument,
			"a scheme is a letter and then at least one letter, digit, +, - or dot, and %q is not", scheme)
	case system == nil:
		return status.Errorf(status.InvalidArgument, "the file system for %s:// is nil", scheme)
	default:
		if _, taken := registered.LoadOrStore(scheme, system); !taken {
			return nil
		}
	}
	return status.Errorf(status.AlreadyExists, "the scheme %q already has a file system", scheme)
}

// Join adds parts to a path or a URL, with slashes between them, and cleans the result as [path.Join] does.
// No ".." leads above a URL's host.
func Join(name string, parts ...string) string { return location.Join(name, parts...) }

// place is a name in the form that its file system takes.
type place struct {
	FileSystem
	scheme, name string
}

func find(ctx context.Context, name string) (place, error) {
	if err := ctx.Err(); err != nil {
		return place{}, err
	}
	if path, ok := location.Local(name); ok {
		return place{local{}, "", path}, nil
	}
	scheme, _, _ := location.Split(name)
	if system, ok := registered.Load(scheme); ok {
		return place{system.(FileSystem), scheme, Join(name)}, nil
	}
	switch scheme {
	case "ram":
		return place{ram(), scheme, Join(name)}, nil
	case "file":
		return place{}, status.Errorf(status.InvalidArgument, "a file:// URL has no host; write file:///PATH")
	}
	return place{}, status.Errorf(status.Unimplemented, "this program has no file system for %s://", scheme)
}

// missing makes an error match fs.ErrNotExist.
type missing struct{ error }

func (m missing) Unwrap() []error { return []error{m.error, fs.ErrNotExist} }

// fault says what was done to which name, in place of what an error of the host says of that.
func fault(err error, verb, name string) error {
	if err == nil {
		return nil
	}
	code, message := status.CodeOf(err), status.Message(err)
	if cause, ok := err.(*fs.PathError); ok { //nolint:errorlint // What wraps one says more, and is kept.
		message = cause.Err.Error()
	}
	if code == status.NotFound && !errors.Is(err, fs.ErrNotExist) {
		err = missing{err}
	}
	return status.Errorf(code, "%s %s: %w", verb, name, worded{err, message})
}

// worded is an error with another text.
type worded struct {
	cause   error
	message string
}

func (w worded) Error() string { return w.message }
func (w worded) Unwrap() error { return w.cause }

func notFound() error   { return status.Errorf(status.NotFound, "there is no such file or folder") }
func notAFile() error   { return status.Errorf(status.FailedPrecondition, "it is a folder") }
func notAFolder() error { return status.Errorf(status.FailedPrecondition, "it is not a folder") }
