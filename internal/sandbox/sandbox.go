// Package sandbox confines the files that a model's ops can use.
package sandbox

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Anywhere, as a granted folder, stands for every local path and every URL.
const Anywhere = "*"

// Files lets a model read its own folder, and read and write the folders that its user has granted. Each may be local
// or a URL.
type Files struct {
	host        Host
	model       fs.FS
	home        string
	granted     []string
	grantedURLs []string
	anywhere    bool
}

// New returns the files of a model whose folder is home in fsys. fsys may be nil.
func New(fsys fs.FS, home string, granted []string) *Files {
	f := &Files{model: fsys, home: home}
	for _, folder := range granted {
		switch absolute, err := location.Absolute(folder); {
		case folder == Anywhere:
			f.anywhere = true
		case err != nil || folder == "":
		case location.IsLocal(folder):
			f.granted = append(f.granted, absolute)
		default:
			f.grantedURLs = append(f.grantedURLs, absolute)
		}
	}
	return f
}

// Open opens a file for reading.
func (f *Files) Open(name string) (fs.File, error) {
	folders, urls := f.granted, f.grantedURLs
	_, onHost := f.model.(Host)
	if home, local := location.Local(f.home); onHost && local {
		folders = append([]string{home}, folders...)
	} else if onHost {
		urls = append([]string{location.Join(f.home)}, urls...)
	} else if clean := path.Clean(name); f.model != nil && location.IsLocal(name) && fs.ValidPath(clean) &&
		(f.home == "." || strings.HasPrefix(clean+"/", f.home+"/")) {
		if !staysInside(f.model, f.home, strings.TrimPrefix(clean+"/", f.home+"/")) {
			return nil, status.Errorf(status.PermissionDenied,
				"the model may not read %q, a link out of its folder", name)
		}
		return f.model.Open(clean)
	}
	if f.direct(name) {
		if err := f.admit(urls, name, "read"); err != nil {
			return nil, err
		}
		return f.host.Open(name)
	}
	root, inside, err := enter(folders, name, "read")
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // Only a folder.
	// Opening a pipe or a device could block for ever.
	if info, err := root.Stat(inside); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, status.Errorf(status.PermissionDenied, "%s is not a plain file", name)
	}
	file, err := root.Open(inside)
	if err != nil {
		return nil, status.Annotate(err, "in %s", root.Name())
	}
	return file, nil
}

// Create returns a writer whose file appears, whole, when it is closed. It makes any folders that are missing.
// The writer is a vfs.Writer.
func (f *Files) Create(name string) (io.WriteCloser, error) { return f.create(name) }

func (f *Files) create(name string) (vfs.Writer, error) {
	if f.direct(name) {
		return f.createDirect(name)
	}
	root, inside, err := enter(f.granted, name, "write")
	if err != nil {
		return nil, err
	}
	w := &writer{root: root, name: inside, temporary: inside + ".tmp" + rand.Text()}
	if err = root.MkdirAll(filepath.Dir(inside), 0o777); err == nil {
		w.file, err = root.OpenFile(w.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err != nil {
		return nil, status.Annotate(errors.Join(err, root.Close()), "in %s", root.Name())
	}
	return w, nil
}

// Rename moves a file within or between granted folders, and makes any folders that are missing.
func (f *Files) Rename(from, to string) error {
	switch {
	case f.direct(from) && f.direct(to):
		return f.renameDirect(from, to)
	case f.direct(from) || f.direct(to):
		return f.carry(from, to)
	}
	root, source, err := enter(f.granted, from, "move")
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // Only a folder.
	target, inside := within(root.Name(), resolve(to))
	if !inside {
		return f.carry(from, to)
	}
	if err = root.MkdirAll(filepath.Dir(target), 0o777); err == nil {
		err = root.Rename(source, target)
	}
	return status.Annotate(err, "in %s", root.Name())
}

// Remove removes a file or an empty folder inside a granted folder.
func (f *Files) Remove(name string) error {
	if f.direct(name) {
		return f.removeDirect(name)
	}
	root, inside, err := enter(f.granted, name, "remove")
	if err != nil {
		return err
	}
	return status.Annotate(errors.Join(root.Remove(inside), root.Close()), "in %s", root.Name())
}

// within returns the path of target from a folder, and whether it lies inside.
func within(folder, target string) (string, bool) {
	inside, err := filepath.Rel(folder, target)
	return inside, err == nil && filepath.IsLocal(inside)
}

// enter opens the first of the folders that name lies in once links are followed, and returns the path within it.
// The root then keeps a link that changes meanwhile from leading outside.
func enter(folders []string, name, verb string) (root *os.Root, inside string, err error) {
	target := resolve(name)
	for _, folder := range folders {
		folder = resolve(folder)
		if inside, ok := within(folder, target); ok {
			root, err := os.OpenRoot(folder)
			return root, inside, err
		}
	}
	return nil, "", denied(verb, target)
}

func denied(verb, name string) error {
	return status.Errorf(status.PermissionDenied,
		"the model may not %s %q; grant its folder with the option for file access if you trust the model", verb, name)
}

// resolve returns an absolute path with the links followed in as much of it as exists.
func resolve(name string) string {
	absolute, err := location.Absolute(name)
	if err != nil {
		return name
	}
	for head := absolute; ; head = filepath.Dir(head) {
		if followed, err := filepath.EvalSymlinks(head); err == nil {
			return filepath.Join(followed, absolute[len(head):])
		}
		if head == filepath.Dir(head) {
			return absolute
		}
	}
}

type writer struct {
	root            *os.Root
	file            *os.File
	name, temporary string
	failed          error
}

func (w *writer) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if err != nil {
		w.failed = err
	}
	return n, err
}

// Abort does nothing after Close, which leaves no root to act in.
func (w *writer) Abort() {
	w.failed = fs.ErrClosed
	_ = w.Close() // It reports the failure that was just made up.
}

func (w *writer) Close() error {
	err := errors.Join(w.failed, w.file.Sync(), w.file.Close())
	if err == nil {
		err = w.root.Rename(w.temporary, w.name)
	}
	if err != nil {
		_ = w.root.Remove(w.temporary) // The first error is the one to report.
	}
	return errors.Join(err, w.root.Close())
}
