package sandbox

import (
	"context"
	"io/fs"
	"os"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/vfs"
)

// Host is all the files that the process can reach. Unlike other file systems it takes any path or URL, with slashes
// between its parts.
type Host struct {
	// Context governs the calls for URLs. It may be nil.
	Context context.Context
}

func (h Host) context() context.Context {
	if h.Context == nil {
		return context.Background()
	}
	return h.Context
}

// Open implements fs.FS.
func (h Host) Open(name string) (fs.File, error) {
	local, ok := location.Local(name)
	if !ok {
		return asFile(vfs.Open(h.context(), name))
	}
	return asFile(os.Open(local))
}

func asFile[F fs.File](file F, err error) (fs.File, error) {
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat implements fs.StatFS.
func (h Host) Stat(name string) (fs.FileInfo, error) {
	if local, ok := location.Local(name); ok {
		return os.Stat(local)
	}
	info, err := fs.Stat(vfs.FS(h.context(), name), ".")
	return info, cause(err)
}

// ReadDir implements fs.ReadDirFS.
func (h Host) ReadDir(name string) ([]fs.DirEntry, error) {
	if local, ok := location.Local(name); ok {
		return os.ReadDir(local)
	}
	entries, err := fs.ReadDir(vfs.FS(h.context(), name), ".")
	return entries, cause(err)
}

// cause drops the "." of a tree's root from an error that has the whole URL.
func cause(err error) error {
	if wrapper, ok := err.(*fs.PathError); ok { //nolint:errorlint // Only the outermost is the tree's.
		return wrapper.Err
	}
	return err
}

// Within returns a Host or Files whose calls a context governs, and any other file system as it is.
func Within[F fs.FS](ctx context.Context, fsys F) F {
	switch original := any(fsys).(type) {
	case Host:
		return any(Host{ctx}).(F)
	case *Files:
		bound := *original
		bound.host.Context = ctx
		return any(&bound).(F)
	}
	return fsys
}
