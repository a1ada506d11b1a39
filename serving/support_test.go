package serving_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/serve/servetest"
	"github.com/tenon-ml/tenon/serving"
)

func TestMain(m *testing.M) { os.Exit(leaktest.Run(m)) }

const forever = `{"signature_name": "spin", "inputs": 2000000000}`

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a server that polls quickly, with a folder for the model "m".
type fixture struct {
	*serving.Server
	t    *testing.T
	base string

	mu  sync.Mutex
	log strings.Builder
}

func newFixture(t *testing.T, opts ...serving.Option) *fixture {
	f := &fixture{t: t, base: t.TempDir()}
	usual := []serving.Option{
		serving.WithPolling(2 * time.Millisecond), serving.WithLogger(slog.New(slog.NewTextHandler(f, nil))),
	}
	f.Server = serving.New(append(usual, opts...)...)
	t.Cleanup(func() { sure(0, f.Close()) })
	return f
}

// newZoo serves servetest.Zoo as version 123 of "m".
func newZoo(t *testing.T, opts ...serving.Option) *fixture {
	f := newFixture(t, opts...)
	servetest.Zoo(t, f.base+"/00000123")
	f.serve(serving.Model{Labels: map[string]int64{"a/b": 123}})
	return f
}

func (f *fixture) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(p)
}

func (f *fixture) logged(text string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Count(f.log.String(), text)
}

func (f *fixture) folder(version int) string { return fmt.Sprintf("%s/%d", f.base, version) }

// save writes versions that add their number to x/2.
func (f *fixture) save(versions ...int) {
	for _, version := range versions {
		servetest.HalfPlus(f.t, f.folder(version), float32(version), 1)
	}
}

func (f *fixture) configure(m serving.Model) error {
	m.Name, m.BasePath = "m", f.base
	return f.Configure(f.t.Context(), m)
}

func (f *fixture) serve(m serving.Model) {
	f.t.Helper()
	if err := f.configure(m); err != nil {
		f.t.Fatal(err)
	}
}

// ask sends a body, or with none gets a path under /v1/models/.
func (f *fixture) ask(ctx context.Context, path, body string) (int, string) {
	method, w := "POST", httptest.NewRecorder()
	if body == "" {
		method = "GET"
	}
	f.ServeHTTP(w, httptest.NewRequestWithContext(ctx, method, "/v1/models/"+path, strings.NewReader(body)))
	return w.Code, strings.TrimSpace(w.Body.String())
}

func (f *fixture) want(path, body, want string) {
	f.t.Helper()
	if code, got := f.ask(f.t.Context(), path, body); code != 200 || got != want {
		f.t.Errorf("%s %s: got %d %s, want %s", path, body, code, got, want)
	}
}

func (f *fixture) wantError(path, body string, want int, part string) {
	f.t.Helper()
	code, got := f.ask(f.t.Context(), path, body)
	var reply struct{ Error string }
	if err := json.Unmarshal([]byte(got), &reply); err != nil || code != want || !strings.Contains(reply.Error, part) {
		f.t.Errorf("%s %.200s: got %d %s, want %d with %q", path, body, code, got, want, part)
	}
}

// wantVersion checks which saved version answers for a path.
func (f *fixture) wantVersion(path string, version int) {
	f.t.Helper()
	f.want(path+":predict", `{"instances": [0]}`, fmt.Sprintf(`{"predictions": [%d.0]}`, version))
}

// states gives such as "2:END:DATA_LOSS 1:AVAILABLE".
func (f *fixture) states() string {
	var reply struct {
		Versions []struct {
			Version, State string
			Status         struct {
				Code string `json:"error_code"`
			}
		} `json:"model_version_status"`
	}
	_, text := f.ask(f.t.Context(), "m", "")
	if err := json.Unmarshal([]byte(text), &reply); err != nil {
		f.t.Fatal(err)
	}
	var states []string
	for _, v := range reply.Versions {
		states = append(states, strings.TrimSuffix(v.Version+":"+v.State+":"+v.Status.Code, ":OK"))
	}
	return strings.Join(states, " ")
}

func (f *fixture) await(states string) {
	f.t.Helper()
	defer func() {
		if f.t.Failed() {
			f.t.Log("the states are", f.states())
		}
	}()
	servetest.Eventually(f.t, states, func() bool { return f.states() == states })
}

func (f *fixture) dial(opts ...grpc.ServerOption) *grpc.ClientConn {
	server, listener := grpc.NewServer(opts...), sure(net.Listen("tcp", "127.0.0.1:0"))
	f.RegisterGRPC(server)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	conn := sure(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	f.t.Cleanup(func() {
		_ = conn.Close()
		server.Stop()
		serving.Wait()
	})
	return conn
}
