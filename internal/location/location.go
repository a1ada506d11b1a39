// Package location takes apart and puts together the names of files, which are local paths or URLs.
//
// A URL is scheme://host/path. Nothing in it is escaped, and it has no query or fragment.
package location

import (
	"path"
	"path/filepath"
	"strings"
)

// IsScheme reports whether a text can be a URL's scheme. A single letter can't, since it may be a drive.
func IsScheme(text string) bool {
	for i, c := range text {
		letter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789+-.", c)) {
			return false
		}
	}
	return len(text) > 1
}

// Split returns a URL's scheme in lower case, its host, and its path, which is empty or begins with a slash.
// Anything else is all path.
func Split(name string) (scheme, host, rest string) {
	scheme, rest, found := strings.Cut(name, "://")
	if !found || !IsScheme(scheme) {
		return "", "", name
	}
	host, _, _ = strings.Cut(rest, "/")
	return strings.ToLower(scheme), host, rest[len(host):]
}

// Local returns the path on this machine that a name stands for, if it is a plain path or a file:// URL.
func Local(name string) (local string, ok bool) {
	scheme, host, rest := Split(name)
	if scheme != "" && (scheme != "file" || host != "" && host != "localhost") {
		return "", false
	}
	if scheme != "" && len(rest) > 1 && filepath.VolumeName(rest[1:]) != "" {
		rest = rest[1:]
	}
	return filepath.FromSlash(rest), true
}

// IsLocal reports whether a name stands for a path on this machine.
func IsLocal(name string) bool {
	_, ok := Local(name)
	return ok
}

// Join is path.Join, except that it keeps a URL's scheme and host, which ".." can't leave. A path follows the host's
// rules for drives, shares and separators, and comes back with slashes.
func Join(name string, more ...string) string {
	scheme, host, rest := Split(name)
	if scheme == "" {
		return filepath.ToSlash(filepath.Join(name, filepath.Join(more...)))
	}
	return scheme + "://" + host + strings.TrimSuffix(path.Join("/", rest, path.Join(more...)), "/")
}

// Dir is path.Dir for paths and URLs. The root of a URL's host, a drive or a share is its own folder.
func Dir(name string) string {
	if scheme, _, _ := Split(name); scheme != "" {
		return Join(name, "..")
	}
	return filepath.ToSlash(filepath.Dir(name))
}

// Slashed returns a name with slashes for the host's separators. A backslash in an object's URL is part of its key.
func Slashed(name string) string {
	if IsLocal(name) {
		return filepath.ToSlash(name)
	}
	return name
}

// Absolute returns a clean form of a name that doesn't depend on the working folder.
func Absolute(name string) (string, error) {
	if local, ok := Local(name); ok {
		return filepath.Abs(local)
	}
	return Join(name), nil
}
