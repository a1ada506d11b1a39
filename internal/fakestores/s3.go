package fakestores

import (
	"bytes"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

const checksumHeader = "X-Amz-Checksum-Crc32c"

// S3 is gofakes3, with what it lacks: CRC32C checksums, and listings whose names are escaped.
type S3 struct {
	Backend *s3mem.Backend
	// Plain is gofakes3 alone, which is like an older server that knows only MD5.
	Plain http.Handler

	mu    sync.Mutex
	parts map[string]map[int][]byte // By upload and number.
}

// NewS3 returns a store with an empty bucket.
func NewS3(bucket string) (*S3, error) {
	backend := s3mem.New()
	s := &S3{Backend: backend, Plain: gofakes3.New(backend).Server(), parts: map[string]map[int][]byte{}}
	return s, backend.CreateBucket(bucket)
}

var listedName = regexp.MustCompile(`<(Key|Prefix)>[^<]*`)

func (s *S3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if sum := r.Header.Get(checksumHeader); sum != "" && sum != crc32c(s.covered(r)...) {
		refuse(w, r, http.StatusBadRequest, "BadDigest", "The CRC32C you specified did not match.")
		return
	}
	r.Header.Del(checksumHeader) // It would be kept as metadata, and outlive the content.
	reply := record(s.Plain, r)
	if reply.Code == http.StatusOK && r.Header.Get("X-Amz-Checksum-Mode") == "ENABLED" {
		bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
		if object, err := s.Backend.GetObject(bucket, key, nil); err == nil {
			data, _ := io.ReadAll(object.Contents) // It is in memory.
			reply.Header().Set(checksumHeader, crc32c(data))
		}
	}
	if reply.Code == http.StatusOK && r.URL.Query().Get("encoding-type") == "url" {
		page := listedName.ReplaceAllStringFunc(reply.Body.String(), func(element string) string {
			tag, name, _ := strings.Cut(element, ">")
			return tag + ">" + url.QueryEscape(html.UnescapeString(name))
		})
		reply.Body = bytes.NewBufferString(strings.Replace(page, "<Name>", "<EncodingType>url</EncodingType><Name>", 1))
	}
	replay(w, reply)
}

// covered returns what a request's checksum is of: its body, or all the parts of the upload that it completes.
func (s *S3) covered(r *http.Request) (pieces [][]byte) {
	body, id := takeBody(r), r.URL.Query().Get("uploadId")
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method == http.MethodPost {
		for number := range len(s.parts[id]) {
			pieces = append(pieces, s.parts[id][number+1])
		}
		return pieces
	}
	if number, err := strconv.Atoi(r.URL.Query().Get("partNumber")); err == nil {
		if s.parts[id] == nil {
			s.parts[id] = map[int][]byte{}
		}
		s.parts[id][number] = body
	}
	return [][]byte{body}
}
