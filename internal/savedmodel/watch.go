package savedmodel

import (
	"errors"
	"io/fs"
	"os"
)

// Watch tells whether a model has been replaced since its graph was read, in which case the weights and assets that
// were read after the graph may be another model's. The zero value is ready to use.
type Watch struct {
	fsys fs.FS
	file string
	seen fs.FileInfo
}

// Read is like the function [Read], and begins to watch the model.
func (w *Watch) Read(fsys fs.FS, name string, tags []string) (*Model, error) {
	file, version, err := locate(fsys, name)
	if err != nil {
		return nil, err
	}
	if info, err := fs.Stat(fsys, file); err == nil && info.Mode().IsRegular() {
		*w = Watch{fsys, file, info}
		os.SameFile(info, info) // Windows looks up a file's identity at the first comparison.
	}
	return readFile(fsys, file, version, tags)
}

// Replaced looks only at the graph's file, which a save replaces together with the others, or removes before them.
func (w *Watch) Replaced() bool {
	if w.seen == nil {
		return false
	}
	now, err := fs.Stat(w.fsys, w.file)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	hasIdentity := os.SameFile(w.seen, w.seen)
	return now.Size() != w.seen.Size() || !now.ModTime().Equal(w.seen.ModTime()) ||
		hasIdentity && !os.SameFile(now, w.seen)
}
