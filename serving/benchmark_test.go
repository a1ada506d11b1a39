package serving_test

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/serve/servetest"
	"github.com/tenon-ml/tenon/serving"
)

var (
	benchModel = flag.String("model", "../testdata/savedmodels/keras3_exported",
		"the SavedModel for BenchmarkREST, whose one input is a matrix of floats")
	swapTime = flag.Duration("swaps", time.Minute, "how long BenchmarkSwaps runs")
)

const clients = 32

// client is a connection that costs far less than net/http's.
type client struct {
	net.Conn
	in             *bufio.Reader
	request, reply []byte
}

func newClient(server *httptest.Server, body []byte) *client {
	conn := sure(net.Dial("tcp", server.Listener.Addr().String()))
	request := fmt.Appendf(nil, "POST /v1/models/m:predict HTTP/1.1\r\nHost: localhost\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	return &client{Conn: conn, in: bufio.NewReader(conn), request: request}
}

// call leaves the body in c.reply.
func (c *client) call() (ok bool) {
	sure(c.Write(c.request))
	ok = bytes.HasPrefix(sure(c.in.ReadSlice('\n')), []byte("HTTP/1.1 200"))
	length := 0
	for line := sure(c.in.ReadSlice('\n')); len(line) > 2; line = sure(c.in.ReadSlice('\n')) {
		if digits, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length = sure(strconv.Atoi(string(bytes.TrimSpace(digits))))
		}
	}
	c.reply = append(c.reply[:0], sure(c.in.Peek(length))...)
	sure(c.in.Discard(length))
	return ok
}

// BenchmarkREST compares the rate of requests with that of a handler which reads the body and writes a fixed reply.
// The two take turns, so that a busy machine slows both. The clients share the cores with the server.
func BenchmarkREST(b *testing.B) {
	b.Run("net/http", func(b *testing.B) {
		compare(b, func(site *httptest.Server, body []byte) func() []byte {
			own := &http.Client{Transport: new(http.Transport)}
			return func() []byte {
				response := sure(own.Post(site.URL+"/v1/models/m:predict", "application/json", bytes.NewReader(body)))
				defer response.Body.Close() //nolint:errcheck // It is only read.
				return sure(io.ReadAll(response.Body))
			}
		})
	})
	b.Run("sockets", func(b *testing.B) {
		compare(b, func(site *httptest.Server, body []byte) func() []byte {
			c := newClient(site, body)
			return func() []byte {
				c.call()
				return c.reply
			}
		})
	})
}

func compare(b *testing.B, connect func(site *httptest.Server, body []byte) (call func() []byte)) {
	base := b.TempDir()
	sure(0, os.CopyFS(base+"/1", os.DirFS(*benchModel)))
	server := serving.New()
	defer server.Close() //nolint:errcheck // The work is done.
	sure(0, server.Configure(b.Context(), serving.Model{Name: "m", BasePath: base}))
	body := []byte(`{"instances": [[`)
	for range sure(sure(tenon.Load(b.Context(), base)).Signature(b.Context(), "")).Inputs()[0].Shape[1] {
		body = fmt.Appendf(body, "%v, ", float64(float32(rand.NormFloat64()))) // As Python prints a float32.
	}
	body = append(body[:len(body)-2], "]]}"...)
	fixed := httptest.NewRecorder()
	server.ServeHTTP(fixed, httptest.NewRequest("POST", "/v1/models/m:predict", bytes.NewReader(body)))
	bare := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sure(io.Copy(io.Discard, r.Body))
		w.Header().Set("Content-Type", "application/json")
		sure(w.Write(fixed.Body.Bytes()))
	})
	var connections [2][]func() []byte
	for i, handler := range []http.Handler{server, bare} {
		site := httptest.NewServer(handler)
		defer site.Close()
		for range clients {
			connections[i] = append(connections[i], connect(site, body))
		}
	}
	const each = 100
	var spent [2]time.Duration
	for b.Loop() {
		for i := range connections {
			var all sync.WaitGroup
			start := time.Now()
			for _, call := range connections[i] {
				all.Go(func() {
					for range each {
						if reply := call(); fixed.Code != 200 || !bytes.Equal(reply, fixed.Body.Bytes()) {
							b.Errorf("got %s", reply)
							return
						}
					}
				})
			}
			all.Wait()
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(b.N*clients*each)/spent[0].Seconds(), "requests/s")
	b.ReportMetric(float64(b.N*clients*each)/spent[1].Seconds(), "bare-requests/s")
	b.ReportMetric(100*spent[1].Seconds()/spent[0].Seconds(), "%-of-bare")
}

// BenchmarkSwaps has clients check every reply while ten versions of 16 MB replace each other. It fails if the live
// heap grows by as much as one of them.
func BenchmarkSwaps(b *testing.B) {
	const swaps, weights = 10, 4 << 20
	base := b.TempDir()
	folder := func(version int) string { return fmt.Sprintf("%s/%d", base, version) }
	servetest.HalfPlus(b, folder(1), 1, weights)
	server := serving.New()
	defer server.Close() //nolint:errcheck // The work is done.
	sure(0, server.Configure(b.Context(), serving.Model{Name: "m", BasePath: base}))
	site := httptest.NewServer(server)
	defer site.Close()
	var replies, wrong, seen atomic.Int64
	var done atomic.Bool
	var all sync.WaitGroup
	for id := range clients {
		all.Go(func() {
			c := newClient(site, fmt.Appendf(nil, `{"instances": [0, %d]}`, 2*id))
			answer := func(version int) string {
				return fmt.Sprintf("{\"predictions\": [%d.0, %d.0]}\n", version, version+id)
			}
			for version, want := 1, answer(1); !done.Load(); replies.Add(1) {
				if ok := c.call(); ok && string(c.reply) == want {
					continue
				} else if ok && string(c.reply) == answer(version+1) {
					version, want = version+1, answer(version+1)
					seen.Add(1)
				} else {
					wrong.Add(1)
				}
			}
		})
	}
	start, heaps := time.Now(), make([]float64, 0, swaps+1)
	for version := 1; version <= swaps+1; version++ {
		if version > 1 {
			servetest.HalfPlus(b, folder(version), float32(version), weights)
			servetest.Eventually(b, "all have seen it", func() bool {
				return seen.Load() == int64(clients*(version-1))
			})
			sure(0, os.RemoveAll(folder(version-1)))
		}
		time.Sleep(time.Until(start.Add(*swapTime * time.Duration(version) / (swaps + 1))))
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&memory)
		heaps = append(heaps, float64(memory.HeapAlloc/1e5)/10)
	}
	done.Store(true)
	all.Wait()
	b.ReportMetric(float64(replies.Load()), "replies")
	b.ReportMetric(float64(wrong.Load()), "wrong")
	b.Log("the heap in MB under each version:", heaps)
	if wrong.Load() > 0 || heaps[swaps] > heaps[0]+4*weights/1e6 {
		b.Fail()
	}
}
