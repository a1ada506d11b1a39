package repository

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// folder is a version's folder.
type folder struct {
	number int64
	path   string
}

// folders lists the versions from the highest, and says what it skips.
func (p *pass[T]) folders() ([]folder, error) {
	base := p.wanted.BasePath
	entries, err := vfs.List(p.ctx, base)
	if err != nil {
		return nil, err
	}
	var found []folder
	var skipped []string
	seen, isModel := map[int64]bool{}, false
	for _, e := range entries {
		number, err := strconv.ParseInt(e.Name, 10, 64)
		if err == nil && e.Folder && !seen[number] {
			found, seen[number] = append(found, folder{number, vfs.Join(base, e.Name)}), true
		} else if !strings.HasPrefix(e.Name, ".") {
			skipped, isModel = append(skipped, e.Name), isModel || strings.HasPrefix(e.Name, "saved_model.pb")
		}
	}
	if isModel && found == nil {
		return nil, status.Errorf(status.FailedPrecondition,
			"the base path %s is itself a model; move its files into a folder named by a version number, such as %s",
			base, vfs.Join(base, "1"))
	}
	for _, name := range skipped {
		p.note("skipped what is not a folder with a number of its own", "name", name, "base_path", base)
	}
	slices.SortFunc(found, func(a, b folder) int { return cmp.Compare(b.number, a.number) })
	return found, nil
}

// stamp is a digest of the names, sizes and times of the files in a folder.
type stamp [sha256.Size]byte

func stampOf(ctx context.Context, path string) stamp {
	const deepest = 3 // It also ends a loop of links.
	digest := sha256.New()
	describe(ctx, digest, path, deepest)
	return stamp(digest.Sum(nil))
}

func describe(ctx context.Context, w io.Writer, path string, depth int) {
	entries, err := vfs.List(ctx, path)
	fmt.Fprintf(w, "%q %v\n", path, status.CodeOf(err))
	for _, e := range entries {
		if !e.Folder {
			fmt.Fprintf(w, "%q %d %d\n", e.Name, e.Size, e.Modified.UnixNano())
		} else if depth > 1 {
			describe(ctx, w, vfs.Join(path, e.Name), depth-1)
		}
	}
}
