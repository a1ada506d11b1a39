package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/vfs"
)

// Beside returns the name of a hidden neighbour of a path.
func Beside(path, role string) string {
	if !location.IsLocal(path) {
		return location.Join(path, "..", "."+path[strings.LastIndexByte(path, '/')+1:]+".tenon-"+role)
	}
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tenon-"+role)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// Current returns where the folder is that ReplaceFolder keeps at a path. That is the path itself, unless the file
// system can't exchange folders and a replacement was cut short between its two renames.
func Current(path string) string {
	if old := Beside(path, "old"); location.IsLocal(path) && !exists(path) && exists(old) && exists(Beside(path, "new")) {
		return old
	}
	return path
}

func (d Disk) removeTree(name string) error {
	return d.do("remove", name, func() error {
		if location.IsLocal(name) {
			return os.RemoveAll(name)
		}
		_, err := vfs.RemoveTree(d.contextFor(name), name)
		return unlessMissing(err)
	})
}

// ReplaceFolder has fill write a new folder, and puts it in the place of whatever is at a claimed path.
//
// Where that is not local, a folder counts as whole once it has one of the key files, so fill must write that last,
// and readers must know of [Staging].
func (d Disk) ReplaceFolder(path string, fill func(folder string) error, keys ...string) error {
	if !location.IsLocal(path) {
		return storedFolder{d, path, keys}.replace(fill)
	}
	fresh, old := Beside(path, "new"), Beside(path, "old")
	if Current(path) == old {
		if err := d.Rename(old, path); err != nil {
			return err
		}
	}
	tidy := func() error {
		if err := d.removeTree(old); err != nil {
			return err
		}
		return d.removeTree(fresh)
	}
	err := tidy()
	for _, step := range []func(string) error{d.MakeFolder, fill, d.syncFolder} {
		if err == nil {
			err = step(fresh)
		}
	}
	if err == nil {
		err = d.swap(fresh, path, old)
	}
	if Current(path) == path {
		_ = tidy() // What is left does no harm, and the next replacement removes it.
	}
	return err
}

func (d Disk) swap(fresh, path, old string) error {
	if !exists(path) {
		return d.Rename(fresh, path)
	}
	if d.do("exchange", path, func() error { return exchange(fresh, path) }) == nil {
		return d.syncFolder(filepath.Dir(path))
	}
	// File systems refuse an exchange with many different errors. Any real fault shows again here.
	err := d.Rename(path, old)
	if err == nil {
		err = d.Rename(fresh, path)
	}
	if err != nil && !exists(path) {
		err = errors.Join(err, d.Rename(old, path))
	}
	return err
}
