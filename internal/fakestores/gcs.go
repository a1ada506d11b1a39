// Package fakestores has stand-ins for Google Cloud Storage and S3, a proxy that injects faults, and the tests of
// vfs/gcs and vfs/s3. It is a module of its own, so that Tenon's users don't inherit the stand-ins' dependencies.
package fakestores

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// GCS is fake-gcs-server, with what it lacks of a resumable upload: a part may be repeated, and the last one's
// checksum is checked.
type GCS struct {
	Server *fakestorage.Server

	mu      sync.Mutex
	uploads map[string]*resumable
}

type resumable struct {
	data    []byte
	replies map[string]*httptest.ResponseRecorder // By range.
}

// NewGCS returns a store with an empty bucket.
func NewGCS(bucket string) (*GCS, error) {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, Scheme: "http"})
	if err != nil {
		return nil, err
	}
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: bucket})
	return &GCS{Server: server, uploads: map[string]*resumable{}}, nil
}

func (g *GCS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, span := r.URL.Query().Get("upload_id"), r.Header.Get("Content-Range")
	if id == "" {
		g.Server.HTTPHandler().ServeHTTP(w, r)
		return
	}
	part := takeBody(r)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.uploads[id] == nil {
		g.uploads[id] = &resumable{replies: map[string]*httptest.ResponseRecorder{}}
	}
	upload := g.uploads[id]
	if upload.replies[span] == nil {
		upload.data = append(upload.data, part...)
		if sum := r.Header.Get("X-Goog-Hash"); sum != "" && sum != "crc32c="+crc32c(upload.data) {
			refuse(w, r, http.StatusBadRequest, "", "Provided CRC32C doesn't match calculated CRC32C.")
			return
		}
		upload.replies[span] = record(g.Server.HTTPHandler(), r)
	}
	replay(w, upload.replies[span])
}

func crc32c(pieces ...[]byte) string {
	sum := crc32.Checksum(bytes.Join(pieces, nil), crc32.MakeTable(crc32.Castagnoli))
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
}
