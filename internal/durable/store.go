package durable

import (
	"context"
	"io"
	"slices"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Staging is the folder, inside one that is not local, that is there while its content is being replaced. The new
// content is in it if the outer folder has no key file and it has one.
const Staging = ".tenon-new"

// contextFor lets local files be tidied after the context has ended, since that never takes long.
func (d Disk) contextFor(name string) context.Context {
	if d.Context == nil || location.IsLocal(name) {
		return context.Background()
	}
	return d.Context
}

// put writes a file that is not local, which appears whole or not at all.
func (d Disk) put(name string, fill func(io.Writer) error) error {
	return d.do("create", name, func() error {
		file, err := vfs.Create(d.contextFor(name), name)
		if err != nil {
			return err
		}
		defer file.Abort()
		if err := fill(writer{d, name, file}); err != nil {
			return err
		}
		return d.do("sync", name, file.Close)
	})
}

func (d Disk) copy(from, to string) error {
	return d.do("link", to, func() error { return vfs.Copy(d.contextFor(to), from, to) })
}

// List returns the content of a folder.
func (d Disk) List(folder string) ([]vfs.Info, error) { return vfs.List(d.contextFor(folder), folder) }

// Stat describes a file or a folder.
func (d Disk) Stat(name string) (vfs.Info, error) { return vfs.Stat(d.contextFor(name), name) }

func unlessMissing(err error) error {
	if status.CodeOf(err) == status.NotFound {
		return nil
	}
	return err
}

// storedFolder is a folder where none can be renamed. Readers take it for whole if it has a key file, so that is the
// first to go and the last to come. They prefer the first of the keys.
type storedFolder struct {
	Disk
	path string
	keys []string
}

func (f storedFolder) staging() storedFolder {
	return storedFolder{f.Disk, location.Join(f.path, Staging), f.keys}
}

func (f storedFolder) whole() (bool, error) {
	entries, err := f.List(f.path)
	return slices.ContainsFunc(entries, func(e vfs.Info) bool { return slices.Contains(f.keys, e.Name) }),
		unlessMissing(err)
}

// clear removes all but the staging folder.
func (f storedFolder) clear() error {
	for _, key := range slices.Backward(f.keys) {
		if err := f.Remove(location.Join(f.path, key)); err != nil {
			return err
		}
	}
	entries, err := f.List(f.path)
	for i := 0; i < len(entries) && err == nil; i++ {
		if entries[i].Name != Staging {
			err = f.removeTree(location.Join(f.path, entries[i].Name))
		}
	}
	return unlessMissing(err)
}

func (f storedFolder) remove() error {
	if err := f.clear(); err != nil {
		return err
	}
	return f.removeTree(f.path)
}

func (f storedFolder) copyTo(target string) error {
	entries, err := f.List(f.path)
	if err == nil {
		err = f.MakeFolder(target)
	}
	for _, keys := range []bool{false, true} {
		for _, entry := range entries {
			from, to := location.Join(f.path, entry.Name), location.Join(target, entry.Name)
			switch {
			case err != nil || slices.Contains(f.keys, entry.Name) != keys:
			case entry.Folder:
				err = storedFolder{f.Disk, from, nil}.copyTo(to)
			default:
				err = f.copy(from, to)
			}
		}
	}
	return err
}

// adopt replaces the content by what is staged, which is whole.
func (f storedFolder) adopt() error {
	if err := f.clear(); err != nil {
		return err
	}
	return f.staging().copyTo(f.path)
}

// resume finishes a replacement that was cut short while readers depended on what it had staged.
func (f storedFolder) resume() (whole bool, err error) {
	if whole, err = f.whole(); whole || err != nil {
		return whole, err
	}
	if whole, err = f.staging().whole(); whole {
		err = f.adopt()
	}
	return whole, err
}

func (f storedFolder) replace(fill func(folder string) error) error {
	staging := f.staging()
	occupied, err := f.resume()
	if err == nil {
		err = staging.clear()
	}
	if err == nil {
		err = f.MakeFolder(staging.path)
	}
	steps := []func() error{f.clear, func() error { return fill(f.path) }}
	if occupied {
		steps = []func() error{func() error { return fill(staging.path) }, f.adopt}
	}
	for _, step := range steps {
		if err == nil {
			err = step()
		}
	}
	if err == nil {
		_ = staging.remove() // What is left does no harm, and the next replacement removes it.
	}
	return err
}
