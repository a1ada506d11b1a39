// Package objects makes a file system of an object store. It holds all that the stores have in common: folders,
// paging, retries, resumed reads and checksums.
package objects

import (
	"context"
	"io"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/location"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Service is a store's API. A call makes one attempt, and its error has a code: see [Retry] for those that bring
// another.
type Service interface {
	Head(ctx context.Context, name Name) (Object, error)
	// List returns a page of what is directly under a prefix. A folder's key ends in a slash. The token is empty for
	// the first page and after the last.
	List(ctx context.Context, prefix Name, token string, most int) (page []Object, next string, err error)
	// Get reads a range of that very version. If it is gone, that is NOT_FOUND or ABORTED.
	Get(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error)
	// Put sends the data with its checksum. If the object had to be new and is not, that is ABORTED.
	Put(ctx context.Context, name Name, data []byte, onlyIfNew bool) error
	// Upload begins an object of more than PartSize bytes. The writer does its own retries.
	Upload(ctx context.Context, name Name, retry Retry) (vfs.Writer, error)
	// Copy is UNIMPLEMENTED for an object that the server can't copy.
	Copy(ctx context.Context, from Object, to Name) error
	Delete(ctx context.Context, object Object) error
}

// Name names an object, or with an empty key a bucket.
type Name struct{ Bucket, Key string }

// Object describes one version of an object.
type Object struct {
	Name
	Size     int64
	Modified time.Time
	// Version is a generation or an ETag.
	Version string
	// Checksum is zero if the store has none that can be used.
	Checksum Checksum
	// Unreadable, if not nil, says why the object can't be opened.
	Unreadable error
}

func (o Object) info() vfs.Info { return vfs.Info{Size: o.Size, Modified: o.Modified} }

// parse refuses a bucket's name that could change the meaning of a request, since it may become part of a host's.
func parse(address string) (Name, error) {
	const longestKey = 1024
	_, bucket, path := location.Split(address)
	name := Name{bucket, strings.TrimPrefix(path, "/")}
	foreign := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && !strings.ContainsRune("0123456789.-_", c)
	}
	switch {
	case strings.Trim(bucket, ".") == "" || strings.ContainsFunc(bucket, foreign):
		return name, status.Errorf(status.InvalidArgument,
			"a bucket's name has letters, digits, dots, dashes and underscores, and %q is not one", bucket)
	case len(name.Key) > longestKey || !utf8.ValidString(name.Key):
		return name, status.Errorf(status.InvalidArgument, "an object's name is at most %d bytes of UTF-8", longestKey)
	}
	return name, nil
}

// inside returns the prefix of what is in a folder, which is also the name of its marker.
func (n Name) inside() Name {
	if n.Key != "" {
		n.Key += "/"
	}
	return n
}

// ParseEndpoint checks the URL of a server.
func ParseEndpoint(endpoint string) (*url.URL, error) {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, status.Errorf(status.InvalidArgument,
			"want an endpoint such as https://HOST:PORT, got %q", endpoint)
	}
	return parsed, nil
}
