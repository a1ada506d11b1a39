package bundle

import (
	"io/fs"
	"regexp"
	"strings"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
)

// openWithoutIndex opens a V1 checkpoint, or adds to the error for the absent index which prefix may have been meant.
func openWithoutIndex(fsys fs.FS, name string, absent error) (*Reader, error) {
	meant := meantPrefixes(fsys, name)
	switch {
	case len(meant) > 0:
		return nil, status.Errorf(status.NotFound, "%s is not a checkpoint's prefix; give %s: %w",
			name, strings.Join(meant, " or "), fs.ErrNotExist)
	case isTable(fsys, legacyFiles(name)[0]):
		return openLegacy(fsys, name)
	}
	return nil, absent
}

// meantPrefixes returns the bundle that a file is part of, or a few that are in a folder or are a SavedModel's.
func meantPrefixes(fsys fs.FS, name string) (found []string) {
	const most = 8
	candidates := []string{
		regexp.MustCompile(`\.(index|meta|data-\d{5}-of-\d{5})$`).ReplaceAllString(name, ""),
		location.Join(name, "variables", "variables"),
	}
	if info, err := fs.Stat(fsys, name); err != nil {
		return nil
	} else if info.IsDir() {
		entries, _ := fs.ReadDir(fsys, name) // Without them there is only less advice.
		for _, entry := range entries {
			if base, ok := strings.CutSuffix(entry.Name(), IndexName("")); ok && len(candidates) < most {
				candidates = append(candidates, location.Join(name, base))
			}
		}
	}
	for _, prefix := range candidates {
		if _, err := fs.Stat(fsys, IndexName(prefix)); err == nil && prefix != name {
			found = append(found, prefix)
		}
	}
	return found
}
