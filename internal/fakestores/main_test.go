package fakestores

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/tenon-ml/tenon/internal/objects/objectstest"
	"github.com/tenon-ml/tenon/vfs"
	"github.com/tenon-ml/tenon/vfs/gcs"
	"github.com/tenon-ml/tenon/vfs/s3"
)

func TestMain(m *testing.M) { os.Exit(objectstest.Run(m)) }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func sure[T any](value T, err error) T {
	must(err)
	return value
}

func second[T any](_ T, err error) error { return err }

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	sure(rand.NewChaCha8([32]byte{byte(size)}).Read(data))
	return data
}

const (
	small    = 10_000
	large    = 9 << 20 // Two parts, and three ranges.
	attempts = 5
)

// store is a stand-in behind a proxy.
type store struct {
	*Proxy
	root string // The URL of its bucket.
	url  string
}

func (s *store) at(name string) string { return s.root + "/" + name }

var schemes atomic.Int64

// start gives a file system for a server a scheme of its own.
func start(t *testing.T, handler http.Handler, system func(url string) vfs.FileSystem) *store {
	proxy := &Proxy{Store: handler}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	scheme := fmt.Sprint("store", schemes.Add(1))
	ok(t, vfs.Register(scheme, system(server.URL)))
	return &store{proxy, scheme + "://bucket", server.URL}
}

func newGCS(t *testing.T) *store {
	return start(t, sure(NewGCS("bucket")), func(url string) vfs.FileSystem {
		return gcs.New(gcs.WithEndpoint(url), gcs.WithoutCredentials(), gcs.WithAttempts(attempts))
	})
}

func s3At(url string) vfs.FileSystem { return s3.New(s3.WithEndpoint(url), s3.WithAttempts(attempts)) }

func newS3(t *testing.T) *store { return start(t, sure(NewS3("bucket")), s3At) }

func onBoth(t *testing.T, test func(t *testing.T, s *store)) {
	t.Parallel()
	for name, newStore := range map[string]func(*testing.T) *store{"gcs": newGCS, "s3": newS3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newStore(t))
		})
	}
}

// on injects a fault into the first so many requests of a kind, or with -1 into all. It counts those of the kind.
func (s *store) on(kind func(*http.Request) bool, times int, fault Fault) *atomic.Int64 {
	seen := new(atomic.Int64)
	s.Inject(func(r *http.Request) Fault {
		if kind(r) && (seen.Add(1) <= int64(times) || times < 0) {
			return fault
		}
		return nil
	})
	return seen
}

func anything(*http.Request) bool    { return true }
func downloads(r *http.Request) bool { return r.Header.Get("Range") != "" }
func listings(r *http.Request) bool  { return r.URL.Query().Has("delimiter") }
func changes(r *http.Request) bool   { return r.Method != http.MethodGet && r.Method != http.MethodHead }

func uploads(r *http.Request) bool { return len(takeBody(r)) >= small }
