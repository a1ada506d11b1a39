package vfs

import (
	"context"

	"github.com/tenon-ml/tenon/status"
)

// Remove removes a file. A folder is FAILED_PRECONDITION.
func Remove(ctx context.Context, name string) error {
	return tell(ctx, "removing", name, FileSystem.Remove)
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

// note counts a failure. A folder of an object store goes by itself with the last thing in it.
func (r *removal) note(err error, count *int) {
	if err != nil && status.CodeOf(err) != status.NotFound {
		if *count++; r.first == nil {
			r.first = err
		}
	}
}
