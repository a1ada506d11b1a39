package vfstest

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/tenon-ml/tenon/vfs"
)

var schemes atomic.Int64

// Remote is a store in memory that package vfs takes for a distant one. It can neither copy nor rename.
type Remote struct {
	vfs.FileSystem
	// Root is the URL of a bucket in it.
	Root string
	// BeforeRead, if not nil, is asked before each request for a range, which fails if it returns an error.
	BeforeRead func(ctx context.Context, name string, offset int64, length int) error
}

// NewRemote registers an empty store under a scheme of its own.
func NewRemote(t testing.TB) *Remote {
	t.Helper()
	scheme := fmt.Sprint("remote", schemes.Add(1))
	r := &Remote{FileSystem: vfs.NewMemory(), Root: scheme + "://bucket"}
	if err := vfs.Register(scheme, r); err != nil {
		t.Fatal(err)
	}
	return r
}

// Open implements vfs.FileSystem.
func (r *Remote) Open(ctx context.Context, name string) (vfs.Reader, error) {
	reader, err := r.FileSystem.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return remoteReader{reader, r, name}, nil
}

type remoteReader struct {
	vfs.Reader
	remote *Remote
	name   string
}

func (r remoteReader) ReadRange(ctx context.Context, p []byte, offset int64) error {
	if before := r.remote.BeforeRead; before != nil {
		if err := before(ctx, r.name, offset, len(p)); err != nil {
			return err
		}
	}
	return r.Reader.ReadRange(ctx, p, offset)
}
