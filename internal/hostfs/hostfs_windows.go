package hostfs

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// Rename moves a file over any other, or a folder to a free name. Windows refuses that while either end, or a file
// inside, is open. Virus scanners and indexers open new files for a moment, so it keeps trying for two seconds.
func Rename(from, to string) error {
	for pause := time.Millisecond; ; pause *= 2 {
		err := os.Rename(from, to)
		busy := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !busy || pause > 1500*time.Millisecond {
			return err
		}
		time.Sleep(pause)
	}
}

// SyncFolder does nothing: Windows documents no such call, and NTFS journals its folders.
func SyncFolder(string) error { return nil }
