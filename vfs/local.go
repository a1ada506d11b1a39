package vfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-ml/tenon/internal/hostfs"
	"github.com/tenon-ml/tenon/internal/location"
)

// local is the file system of this machine. Its names are the host's paths.
type local struct{}

func infoOf(host fs.FileInfo) Info {
	info := Info{Name: host.Name(), Modified: host.ModTime(), Folder: host.IsDir()}
	if !info.Folder {
		info.Size = host.Size()
	}
	return info
}

func isLink(name string) bool {
	path, ok := location.Local(name)
	if !ok {
		return false
	}
	info, err := os.Lstat(strings.TrimRight(path, string(filepath.Separator)))
	// A junction of Windows is irregular, and no folder until it is followed.
	return err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 && !info.IsDir()
}

func (local) Stat(_ context.Context, name string) (Info, error) {
	info, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return infoOf(info), nil
}

func (l local) List(ctx context.Context, folder string) ([]Info, error) {
	entries, err := os.ReadDir(folder)
	infos := make([]Info, len(entries))
	for i, entry := range entries {
		infos[i], _ = l.Stat(ctx, child(folder, entry.Name())) // A link to nothing is listed as an empty file.
		infos[i].Name = entry.Name()
	}
	return infos, err
}

func (local) Open(_ context.Context, name string) (Reader, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = notAFile()
	}
	if err != nil {
		_ = file.Close() // Nothing was written, and the first error says more.
		return nil, err
	}
	return localReader{file, infoOf(info)}, nil
}

type localReader struct {
	*os.File
	info Info
}

func (r localReader) Info() Info { return r.info }

func (r localReader) ReadRange(_ context.Context, p []byte, offset int64) error {
	_, err := r.ReadAt(p, offset)
	return err
}

func (local) Create(_ context.Context, name string) (Writer, error) {
	old, err := os.Stat(name)
	switch {
	case err != nil && (name == "" || !errors.Is(err, fs.ErrNotExist)):
		return nil, err
	case err != nil:
	case old.IsDir():
		return nil, notAFile()
	case !old.Mode().IsRegular(): // A pipe or a device can't be replaced.
		file, err := os.OpenFile(name, os.O_WRONLY, 0)
		return &localWriter{File: file}, err
	case isLink(name): // EvalSymlinks fails for any name that leads through a junction.
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return nil, err
		}
	}
	folder, _ := filepath.Split(name)
	file, err := os.OpenFile(folder+".tenon-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil && old != nil {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	return &localWriter{file, name}, err
}

// localWriter writes beside its target, if it has one, and then renames.
type localWriter struct {
	*os.File
	target string
}

func (w *localWriter) Close() error {
	if w.target == "" {
		return w.File.Close()
	}
	err := cmp.Or(w.Sync(), w.File.Close())
	if err == nil {
		err = rename(w.Name(), w.target)
	}
	if err != nil {
		w.Abort()
	}
	return err
}

func (w *localWriter) Abort() {
	if _ = w.File.Close(); w.target != "" { // Whatever led here is the fault to report.
		_ = os.Remove(w.Name())
	}
}

func (local) Remove(_ context.Context, name string) error {
	if info, err := os.Lstat(name); err == nil && info.IsDir() {
		return notAFile()
	}
	return os.Remove(name)
}

func (local) MakeFolder(_ context.Context, name string) error { return os.Mkdir(name, 0o777) }

func (local) RemoveFolder(_ context.Context, name string) error {
	if info, err := os.Lstat(name); err == nil && !info.IsDir() {
		return notAFolder()
	}
	return os.Remove(name)
}

func (local) Rename(_ context.Context, from, to string) error { return rename(from, to) }

func rename(from, to string) error {
	err := hostfs.Rename(from, to)
	if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return cause.Err
	}
	return err
}
