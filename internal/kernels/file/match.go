package file

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func matchingFiles(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, Run: func(c *ops.Call) error {
		if c.In[0].Rank() > 1 {
			return ops.Invalidf("want a pattern or a vector of them, got the shape %v", c.In[0].Shape())
		}
		var names []string
		for _, pattern := range dense.Data[string](c.In[0]) {
			if c.Env.Files == nil {
				return status.Errorf(status.PermissionDenied, "the graph lists %q, and has no access to files", pattern)
			}
			found, err := match(c.Env.Files, "", location.Slashed(pattern))
			if err != nil {
				return status.Annotate(err, "listing %q", pattern)
			}
			names = append(names, found...)
		}
		slices.Sort(names)
		return c.Set(0, dense.Vector(names...))
	}}
}

// match returns the paths that are a folder followed by what fits a pattern. Unlike fs.Glob, it leaves a URL's
// slashes alone, and tells a folder that is forbidden from one that is empty.
func match(files fs.FS, folder, pattern string) (found []string, err error) {
	wild := strings.IndexAny(pattern, `*?[\`)
	if wild < 0 {
		if _, err := fs.Stat(files, folder+pattern); err != nil {
			return nil, unlessAbsent(err)
		}
		return []string{folder + pattern}, nil
	}
	start := strings.LastIndexByte(pattern[:wild], '/') + 1
	folder += pattern[:start]
	first, rest, deeper := strings.Cut(pattern[start:], "/")
	entries, err := fs.ReadDir(files, cmp.Or(folder, "."))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	for _, entry := range entries {
		switch fits, err := path.Match(strings.ReplaceAll(first, "[!", "[^"), entry.Name()); {
		case err != nil:
			return nil, ops.Invalidf("%q is not a pattern", first)
		case fits && !deeper:
			found = append(found, folder+entry.Name())
		case fits && !entry.Type().IsRegular():
			below, err := match(files, folder+entry.Name()+"/", rest)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
	}
	return found, nil
}

func unlessAbsent(err error) error {
	if status.CodeOf(err) == status.NotFound {
		return nil
	}
	return err
}
