// Package durable changes files so that a crash or a power cut at any moment leaves either the old state or the new.
package durable

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/internal/hostfs"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Disk changes local files and those at URLs. The zero value is ready to use.
type Disk struct {
	// Context governs the calls for URLs. It may be nil.
	Context context.Context
	// Before, if not nil, is asked before each change, which doesn't happen if it returns an error.
	Before func(change, name string) error
}

// Until returns a disk that takes no more data once ctx has ended.
func Until(ctx context.Context) Disk {
	return Disk{Context: ctx, Before: func(change, _ string) error {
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
	name string
	file io.Writer
}

func (w writer) Write(p []byte) (n int, err error) {
	err = w.do("write", w.name, func() error {
		n, err = w.file.Write(p)
		return err
	})
	return n, err
}

// WriteFile makes a file, and returns once its content is on the disk. It unlinks any that has the name, so that
// other links to that keep their content.
func (d Disk) WriteFile(name string, fill func(w io.Writer) error) error {
	if !location.IsLocal(name) {
		return d.put(name, fill)
	}
	if err := d.Remove(name); err != nil {
		return err
	}
	return d.do("create", name, func() error {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		if err = fill(writer{d, name, file}); err == nil {
			err = d.do("sync", name, file.Sync)
		}
		return errors.Join(err, file.Close())
	})
}

// Replace is WriteFile in one step. A local file goes by way of a temporary name in its folder.
func (d Disk) Replace(name, temporary string, fill func(w io.Writer) error) error {
	if !location.IsLocal(name) {
		return d.put(name, fill)
	}
	if err := d.WriteFile(temporary, fill); err != nil {
		return err
	}
	return d.Rename(temporary, name)
}

// Duplicate replaces a file by another's content in one step. A local file is linked, by way of a free temporary name.
func (d Disk) Duplicate(from, to, temporary string) error {
	if !location.IsLocal(to) {
		return d.copy(from, to)
	}
	if err := d.do("link", temporary, func() error { return os.Link(from, temporary) }); err != nil {
		return err
	}
	return d.Rename(temporary, to)
}

// MakeFolder makes a folder and any that are missing above it, and returns once they are on the disk.
func (d Disk) MakeFolder(name string) error {
	var parents []string
	for above := name; location.IsLocal(name) && !exists(above) && above != filepath.Dir(above); {
		above = filepath.Dir(above)
		parents = append(parents, above)
	}
	err := d.do("mkdir", name, func() error { return vfs.MakeFolders(d.contextFor(name), name) })
	for i := 0; i < len(parents) && err == nil; i++ {
		err = d.syncFolder(parents[i])
	}
	return err
}

// Remove removes a file, if it is there.
func (d Disk) Remove(name string) error {
	return unlessMissing(d.do("remove", name, func() error { return vfs.Remove(d.contextFor(name), name) }))
}

// Rename moves a local file over another in its folder, or a folder to a free name, and returns once that is on
// the disk.
func (d Disk) Rename(from, to string) error {
	if err := d.do("rename", to, func() error { return hostfs.Rename(from, to) }); err != nil {
		return err
	}
	return d.syncFolder(filepath.Dir(to))
}

func (d Disk) syncFolder(name string) error {
	return d.do("sync", name, func() error { return hostfs.SyncFolder(name) })
}

// claimed maps each path that is in use to a channel that is closed when it is free again.
var claimed sync.Map

// Claim waits until no other goroutine has a name, and returns its absolute form, with the links above it followed.
func Claim(ctx context.Context, path string) (resolved string, release func(), err error) {
	if path == "" {
		return "", nil, status.Errorf(status.InvalidArgument, "the path is empty")
	}
	if resolved, err = location.Absolute(path); err != nil {
		return "", nil, err
	}
	if parent, err := filepath.EvalSymlinks(filepath.Dir(resolved)); err == nil && location.IsLocal(path) {
		resolved = filepath.Join(parent, filepath.Base(resolved))
	}
	key := strings.ToLower(resolved) // Any system may have a disk that ignores case. Elsewhere this costs only a wait.
	for mine := make(chan struct{}); ctx.Err() == nil; {
		other, taken := claimed.LoadOrStore(key, mine)
		if !taken {
			return resolved, func() { claimed.Delete(key); close(mine) }, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return "", nil, ctx.Err()
}
