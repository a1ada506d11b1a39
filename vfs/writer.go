package vfs

import (
	"context"
	"os"

	"github.com/tenon-ml/tenon/status"
)

// Create begins a file, which replaces any of that name when the writer is closed. A local one needs its folder.
func Create(ctx context.Context, name string) (Writer, error) {
	w, err := ask(ctx, "writing", name, FileSystem.Create)
	if err != nil {
		return nil, err
	}
	return &writer{ctx: ctx, inner: w, name: name}, nil
}

// writer keeps a back end from being used after a fault or after its end.
type writer struct {
	ctx    context.Context
	inner  Writer
	name   string
	failed error
	ended  bool
}

func (w *writer) check() error {
	if w.failed == nil {
		if w.failed = fault(w.ctx.Err(), "writing", w.name); w.ended {
			return fault(status.Errorf(status.FailedPrecondition, "%w", os.ErrClosed), "writing", w.name)
		}
	}
	return w.failed
}

func (w *writer) Write(p []byte) (int, error) {
	if err := w.check(); err != nil {
		return 0, err
	}
	n, err := w.inner.Write(p)
	w.failed = fault(err, "writing", w.name)
	return n, w.failed
}

func (w *writer) Close() error {
	if err := w.check(); err != nil {
		w.Abort()
		return err
	}
	w.ended = true
	return fault(w.inner.Close(), "writing", w.name)
}

func (w *writer) Abort() {
	if !w.ended {
		w.ended = true
		w.inner.Abort()
	}
}

// WriteFile replaces a file's content in one step.
func WriteFile(ctx context.Context, name string, data []byte) error {
	w, err := Create(ctx, name)
	if err != nil {
		return err
	}
	_, _ = w.Write(data) // Close reports a failure.
	return w.Close()
}
