package vfs

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
)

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
