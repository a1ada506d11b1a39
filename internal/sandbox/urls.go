package sandbox

import (
	"io"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/vfs"
)

// direct reports whether a name is left to package vfs, once admit has passed it. Any other is local and may have
// links in it, so it is reached through the root of a folder.
func (f *Files) direct(name string) bool { return f.anywhere || !location.IsLocal(name) }

// admit returns an error unless a URL is under one of the folders.
func (f *Files) admit(folders []string, name, verb string) error {
	if f.anywhere {
		return nil
	}
	// Package vfs takes these as plain text, but a server behind a plugin might take them as steps upward.
	unescape := strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/")
	for _, folder := range folders {
		inside, ok := strings.CutPrefix(location.Join(name), folder+"/")
		if ok && !slices.Contains(strings.Split(unescape.Replace(strings.ToLower(inside)), "/"), "..") {
			return nil
		}
	}
	return denied(verb, name)
}

// prepare admits the name of a new file, and makes the folders that it needs.
func (f *Files) prepare(name string) error {
	if err := f.admit(f.grantedURLs, name, "write"); err != nil {
		return err
	}
	// A store needs none, and may not let the caller make any. If that matters, the write fails and says so.
	_ = vfs.MakeFolders(f.host.context(), location.Dir(name))
	return nil
}

func (f *Files) createDirect(name string) (vfs.Writer, error) {
	if err := f.prepare(name); err != nil {
		return nil, err
	}
	return vfs.Create(f.host.context(), name)
}

func (f *Files) renameDirect(from, to string) error {
	if err := f.admit(f.grantedURLs, from, "move"); err != nil {
		return err
	}
	if err := f.prepare(to); err != nil {
		return err
	}
	return vfs.Rename(f.host.context(), from, to)
}

func (f *Files) removeDirect(name string) error {
	if err := f.admit(f.grantedURLs, name, "remove"); err != nil {
		return err
	}
	if info, err := vfs.Stat(f.host.context(), name); err == nil && info.Folder {
		return vfs.RemoveFolder(f.host.context(), name)
	}
	return vfs.Remove(f.host.context(), name)
}

// carry moves a file to where no rename reaches.
func (f *Files) carry(from, to string) error {
	if err := f.mayMove(from); err != nil {
		return err
	}
	source, err := f.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // It was only read.
	w, err := f.create(to)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := io.Copy(w, source); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return f.Remove(from)
}

func (f *Files) mayMove(name string) error {
	if f.direct(name) {
		return f.admit(f.grantedURLs, name, "move")
	}
	root, _, err := enter(f.granted, name, "move")
	if err != nil {
		return err
	}
	return root.Close()
}
