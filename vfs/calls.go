package vfs

import (
	"context"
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

// child doesn't clean the name, since a ".." after a link would then lead elsewhere.
func child(folder, name string) string {
	if len(folder) == len("C:") && filepath.VolumeName(folder) == folder { // Its working folder, and not its root.
		return folder + name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}
