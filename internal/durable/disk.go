// Package durable changes files so that a crash or a power cut at any moment leaves either the old state or the new.
package durable

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/tenon-ml/tenon/status"
)

// Disk is the host's file system. The zero value is ready to use.
type Disk struct {
	// Before, if not nil, is asked before each change, which doesn't happen if it returns an error.
	Before func(change, name string) error
}

// Until returns a disk that takes no more data once ctx has ended.
func Until(ctx context.Context) Disk {
	return Disk{Before: func(change, _ string) error {
		if change == "create" || change == "write" {
			return ctx.Err()
		}
		return nil
	}}
}

func (d Disk) do(change, name string, act func() error) error {
	if d.Before != nil {
		if err := d.Before(change, name); err != nil {
			return err
		}
	}
	return act()
}

type writer struct {
	Disk
	file *os.File
}

func (w writer) Write(p []byte) (n int, err error) {
	err = w.do("write", w.file.Name(), func() error {
		n, err = w.file.Write(p)
		return err
	})
	return n, err
}

// WriteFile makes a file, and returns once its content is on the disk. It unlinks any that has the name, so that
// other links to that keep their content.
func (d Disk) WriteFile(name string, fill func(w io.Writer) error) error {
	if err := d.Remove(name); err != nil {
		return err
	}
	return d.do("create", name, func() error {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		if err = fill(writer{d, file}); err == nil {
			err = d.do("sync", name, file.Sync)
		}
		return errors.Join(err, file.Close())
	})
}

// MakeFolder makes a folder and any that are missing above it.
func (d Disk) MakeFolder(name string) error {
	return d.do("mkdir", name, func() error { return os.MkdirAll(name, 0o777) })
}

// Remove removes a file, if it is there.
func (d Disk) Remove(name string) error {
	if err := d.do("remove", name, func() error { return os.Remove(name) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Link gives a file a second name, which must be free.
func (d Disk) Link(from, to string) error {
	return d.do("link", to, func() error { return os.Link(from, to) })
}

// Rename moves a file over another in its folder, or a folder to a free name, and returns once that is on the disk.
func (d Disk) Rename(from, to string) error {
	if err := d.do("rename", to, func() error { return os.Rename(from, to) }); err != nil {
		return err
	}
	return d.syncFolder(filepath.Dir(to))
}

func (d Disk) syncFolder(name string) error {
	if runtime.GOOS == "windows" { // It has no such call, and journals its folders.
		return nil
	}
	return d.do("sync", name, func() error {
		folder, err := os.Open(name)
		if err != nil {
			return err
		}
		if err = folder.Sync(); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
			err = nil
		}
		return errors.Join(err, folder.Close())
	})
}

// claimed maps each path that is in use to a channel that is closed when it is free again.
var claimed sync.Map

// Claim waits until no other goroutine has a path, and returns its absolute form, with the links above it followed.
func Claim(ctx context.Context, path string) (resolved string, release func(), err error) {
	if path == "" {
		return "", nil, status.Errorf(status.InvalidArgument, "the path is empty")
	}
	if resolved, err = filepath.Abs(path); err != nil {
		return "", nil, err
	}
	if parent, err := filepath.EvalSymlinks(filepath.Dir(resolved)); err == nil {
		resolved = filepath.Join(parent, filepath.Base(resolved))
	}
	for mine := make(chan struct{}); ctx.Err() == nil; {
		other, taken := claimed.LoadOrStore(resolved, mine)
		if !taken {
			return resolved, func() { claimed.Delete(resolved); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return "", nil, ctx.Err()
}
