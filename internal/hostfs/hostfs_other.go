//go:build !windows

package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Rename moves a file over any other, or a folder to a free name.
func Rename(from, to string) error { return os.Rename(from, to) }

// SyncFolder returns once the names in a folder are on the disk, as far as its file system lets that be asked for.
func SyncFolder(name string) error {
	folder, err := os.Open(name)
	if errors.Is(err, fs.ErrPermission) { // A drop box may be written and not read.
		return nil
	} else if err != nil {
		return err
	}
	err = folder.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EBADF) {
		err = nil
	}
	return errors.Join(err, folder.Close())
}
