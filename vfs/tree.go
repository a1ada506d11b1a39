package vfs

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/tenon-ml/tenon/status"
)

// FS returns the tree under a folder as an [fs.FS], whose calls the context governs.
func FS(ctx context.Context, root string) fs.FS { return tree{ctx, root} }

type tree struct {
	ctx  context.Context
	root string
}

// inTree calls a function of this package on a name in a tree.
func inTree[T any](t tree, op, name string, call func(context.Context, string) (T, error)) (result T, err error) {
	switch {
	case !fs.ValidPath(name) || os.PathSeparator == '\\' && slices.Contains([]byte(name), '\\'):
		err = fs.ErrInvalid
	case t.root == "":
		result, err = call(t.ctx, name)
	default:
		result, err = call(t.ctx, Join(t.root, name))
	}
	if err != nil {
		return result, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, nil
}

func (t tree) Open(name string) (fs.File, error) {
	file, err := inTree(t, "open", name, Open)
	if err == nil {
		return file, nil
	}
	if status.CodeOf(err) == status.FailedPrecondition {
		if info, absent := t.Stat(name); absent == nil && info.IsDir() {
			return &openFolder{tree: t, name: name, info: info}, nil
		}
	}
	return nil, err
}

func (t tree) ReadFile(name string) ([]byte, error) { return inTree(t, "read", name, ReadFile) }

func (t tree) Stat(name string) (fs.FileInfo, error) {
	info, err := inTree(t, "stat", name, Stat)
	if err != nil {
		return nil, err
	}
	return fileInfo{info}, nil
}

func (t tree) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := inTree(t, "readdir", name, List)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(fileInfo{info})
	}
	return entries, err
}

type openFolder struct {
	tree tree
	name string
	info fs.FileInfo
	rest []fs.DirEntry // Nil until it has been listed.
}

func (f *openFolder) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFolder) Close() error               { return nil }

func (f *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.name, Err: notAFile()}
}

func (f *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	if f.rest == nil {
		all, err := f.tree.ReadDir(f.name)
		if err != nil {
			return nil, err
		}
		f.rest = all
	}
	if n > 0 && len(f.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.rest) {
		n = len(f.rest)
	}
	next := f.rest[:n:n]
	f.rest = f.rest[n:]
	return next, nil
}

// fileInfo is an Info as an fs.FileInfo.
type fileInfo struct{ info Info }

func (i fileInfo) Name() string       { return i.info.Name }
func (i fileInfo) Size() int64        { return i.info.Size }
func (i fileInfo) ModTime() time.Time { return i.info.Modified }
func (i fileInfo) IsDir() bool        { return i.info.Folder }
func (i fileInfo) Sys() any           { return nil }

func (i fileInfo) Mode() fs.FileMode {
	if i.info.Folder {
		return fs.ModeDir | 0o555
	}
	return 0o444
}
