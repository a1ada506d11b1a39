package sandbox

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// staysInside reports whether the links of fsys, if it has any, keep the path name inside the folder home.
func staysInside(fsys fs.FS, home, name string) bool {
	const mostLinks = 40
	links, hasLinks := fsys.(fs.ReadLinkFS)
	if !hasLinks {
		return true
	}
	reached, rest := ".", strings.Split(name, "/")
	for followed := 0; len(rest) > 0; {
		next := path.Join(reached, rest[0])
		if rest = rest[1:]; !fs.ValidPath(next) {
			return false
		}
		target, err := links.ReadLink(path.Join(home, next))
		if err != nil || next == "." { // It is no link. If it is absent, opening it says so.
			reached = next
			continue
		}
		target = filepath.ToSlash(target)
		if followed++; followed > mostLinks || path.IsAbs(target) || filepath.VolumeName(target) != "" {
			return false
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return true
}
