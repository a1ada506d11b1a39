package vfs

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
)

// ask calls a method of a name's file system.
func ask[T any](ctx context.Context, verb, name string, method func(FileSystem, context.Context, string) (T, error)) (
	result T, err error,
) {
	p, err := find(ctx, name)
	if err == nil {
		result, err = method(p.FileSystem, ctx, p.name)
	}
	return result, fault(err, verb, name)
}

// tell is ask for a method without a result.
func tell(ctx context.Context, verb, name string, method func(FileSystem, context.Context, string) error) error {
	p, err := find(ctx, name)
	if err == nil {
		err = method(p.FileSystem, ctx, p.name)
	}
	return fault(err, verb, name)
}

func baseName(name string) string { return path.Base(location.Slashed(name)) }

// Stat describes a file or a folder.
func Stat(ctx context.Context, name string) (Info, error) {
	info, err := ask(ctx, "looking for", name, FileSystem.Stat)
	if err == nil {
		info.Name = baseName(name)
	}
	return info, err
}

// List describes all that is directly in a folder, sorted by name. It leaves out objects that no name can reach,
// such as one called "..".
func List(ctx context.Context, folder string) ([]Info, error) {
	entries, err := ask(ctx, "listing", folder, FileSystem.List)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e Info) bool {
		return e.Name == "" || e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/")
	})
	slices.SortStableFunc(entries, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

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

// Remove removes a file. A folder is FAILED_PRECONDITION.
func Remove(ctx context.Context, name string) error {
	return tell(ctx, "removing", name, FileSystem.Remove)
}

// MakeFolder makes a folder. One that is there is ALREADY_EXISTS. A local one needs its parent.
func MakeFolder(ctx context.Context, name string) error {
	return tell(ctx, "making the folder", name, FileSystem.MakeFolder)
}

// MakeFolders makes a folder, unless it is there, and any that it needs above it.
func MakeFolders(ctx context.Context, name string) error {
	if path, ok := location.Local(name); ok && ctx.Err() == nil {
		return fault(os.MkdirAll(path, 0o777), "making the folder", name)
	}
	err := MakeFolder(ctx, name)
	if parent := location.Dir(name); status.CodeOf(err) == status.NotFound && parent != Join(name) {
		if err = MakeFolders(ctx, parent); err == nil {
			err = MakeFolder(ctx, name)
		}
	}
	if status.CodeOf(err) != status.AlreadyExists {
		return err
	}
	info, err := Stat(ctx, name)
	if err == nil && !info.Folder {
		return fault(notAFolder(), "making the folder", name)
	}
	return err
}

// RemoveFolder removes an empty folder. Any other is FAILED_PRECONDITION.
func RemoveFolder(ctx context.Context, name string) error {
	return tell(ctx, "removing the folder", name, FileSystem.RemoveFolder)
}

// Left counts what [RemoveTree] could not remove.
type Left struct{ Files, Folders int }

// RemoveTree removes a file, or a folder with all that is in it. It follows no links. It goes on after a failure, and
// returns the first. A missing name is NOT_FOUND, and counts as a folder that is left.
func RemoveTree(ctx context.Context, name string) (Left, error) {
	info, err := Stat(ctx, name)
	if isLink(name) {
		info, err = Info{}, nil
	}
	if err != nil {
		return Left{Folders: 1}, err
	}
	var r removal
	r.remove(ctx, name, info.Folder)
	return r.left, r.first
}

type removal struct {
	left  Left
	first error
}

func (r *removal) remove(ctx context.Context, name string, folder bool) {
	if !folder || isLink(name) {
		r.note(Remove(ctx, name), &r.left.Files)
		return
	}
	entries, err := List(ctx, name)
	for _, entry := range entries {
		r.remove(ctx, child(name, entry.Name), entry.Folder)
	}
	if err == nil {
		err = RemoveFolder(ctx, name)
	}
	r.note(err, &r.left.Folders)
}

// child doesn't clean the name, since a ".." after a link would then lead elsewhere.
func child(folder, name string) string {
	if len(folder) == len("C:") && filepath.VolumeName(folder) == folder { // Its working folder, and not its root.
		return folder + name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}

// note counts a failure. A folder of an object store goes by itself with the last thing in it.
func (r *removal) note(err error, count *int) {
	if err != nil && status.CodeOf(err) != status.NotFound {
		if *count++; r.first == nil {
			r.first = err
		}
	}
}

// ends finds the two ends of a copy or a move, and refuses folders.
func ends(ctx context.Context, from, to string) (source, target place, err error) {
	if source, err = find(ctx, from); err != nil {
		return source, target, err
	}
	if target, err = find(ctx, to); err != nil {
		return source, target, err
	}
	info, err := source.Stat(ctx, source.name)
	if err == nil && info.Folder {
		err = status.Errorf(status.FailedPrecondition, "the source is a folder")
	}
	if err == nil {
		if info, absent := target.Stat(ctx, target.name); absent == nil && info.Folder {
			err = status.Errorf(status.FailedPrecondition, "the target is a folder")
		}
	}
	return source, target, err
}

// Copy copies a file over any other, within a file system or between two. The copy appears whole or not at all.
// A folder at either end is FAILED_PRECONDITION.
func Copy(ctx context.Context, from, to string) error {
	source, target, err := ends(ctx, from, to)
	if err == nil {
		err = copyFile(ctx, source, target)
	}
	return fault(err, "copying", from+" to "+to)
}

func copyFile(ctx context.Context, source, target place) error {
	if source.name == target.name {
		return nil
	}
	if copier, ok := source.FileSystem.(Copier); ok && source.scheme == target.scheme {
		if err := copier.Copy(ctx, source.name, target.name); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	file, err := Open(ctx, source.name)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	w, err := Create(ctx, target.name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := io.Copy(w, file); err != nil {
		return err
	}
	return w.Close()
}

// Rename moves a file over any other. Where that takes a copy, as between file systems and in most object stores, the
// source goes last. A folder at either end is FAILED_PRECONDITION.
func Rename(ctx context.Context, from, to string) error {
	source, target, err := ends(ctx, from, to)
	if err == nil && source.name != target.name {
		err = moveFile(ctx, source, target)
	}
	return fault(err, "moving", from+" to "+to)
}

func moveFile(ctx context.Context, source, target place) error {
	if renamer, ok := source.FileSystem.(Renamer); ok && source.scheme == target.scheme {
		if err := renamer.Rename(ctx, source.name, target.name); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if err := copyFile(ctx, source, target); err != nil {
		return err
	}
	return source.Remove(ctx, source.name)
}

// RenameFolder moves a folder to a name that is free, or else is ALREADY_EXISTS. That is one step between local
// names, and otherwise goes file by file.
func RenameFolder(ctx context.Context, from, to string) error {
	return fault(renameFolder(ctx, from, to), "moving the folder", from+" to "+to)
}

func renameFolder(ctx context.Context, from, to string) error {
	switch info, err := Stat(ctx, from); {
	case err != nil:
		return err
	case !info.Folder:
		return notAFolder()
	}
	switch _, err := Stat(ctx, to); {
	case err == nil:
		return status.Errorf(status.AlreadyExists, "the target is there already")
	case status.CodeOf(err) != status.NotFound:
		return err
	case strings.HasPrefix(Join(to), Join(from)+"/"):
		return status.Errorf(status.InvalidArgument, "the target is inside the source")
	}
	source, sourceIsLocal := location.Local(from)
	if target, targetIsLocal := location.Local(to); sourceIsLocal && targetIsLocal {
		return local{}.Rename(ctx, source, target)
	}
	if err := copyTree(ctx, from, to); err != nil {
		return err
	}
	_, err := RemoveTree(ctx, from)
	return err
}

func copyTree(ctx context.Context, from, to string) error {
	entries, err := List(ctx, from)
	if err == nil {
		err = MakeFolder(ctx, to)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		copyOne := Copy
		if entries[i].Folder {
			copyOne = copyTree
		}
		err = copyOne(ctx, child(from, entries[i].Name), child(to, entries[i].Name))
	}
	return err
}
