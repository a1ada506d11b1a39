package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/nettest"
	"github.com/tenon-ml/tenon/internal/pb"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/serve/servetest"
	"github.com/tenon-ml/tenon/internal/wire"
)

// served is a run of tenon serve, with servetest.Zoo under base.
type served struct {
	t                *testing.T
	base, rest, grpc string
	transport        *http.Transport
	stop             context.CancelFunc
	wait             func() result
}

func noFault(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func occupy(t *testing.T) (listener net.Listener, port string) {
	listener = nettest.Listen(t)
	return listener, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func newServed(t *testing.T) *served {
	leaktest.Watch(t)
	s := &served{t: t, base: t.TempDir(), transport: new(http.Transport)}
	servetest.Zoo(t, s.base+"/1")
	return s
}

func (s *served) file(name, format string, args ...any) string {
	servetest.Write(s.t, s.base+"/."+name, fmt.Appendf(nil, format, args...))
	return s.base + "/." + name
}

func (s *served) start(flags ...string) {
	first, grpcPort := occupy(s.t)
	second, restPort := occupy(s.t)
	noFault(s.t, first.Close())
	noFault(s.t, second.Close())
	s.grpc, s.rest = first.Addr().String(), "http://"+second.Addr().String()
	ctx, stop := context.WithCancel(s.t.Context())
	s.stop, s.wait = stop, sync.OnceValue(func() result {
		return invoke(ctx, nil, append([]string{"serve", "--host=127.0.0.1", "--port=" + grpcPort,
			"--rest_api_port=" + restPort, "--model_name=m", "--model_base_path=" + s.base}, flags...)...)
	})
	go s.wait()
	s.t.Cleanup(func() {
		if s.transport.CloseIdleConnections(); s.wait().status != 0 {
			s.t.Errorf("got %+v", s.wait())
		}
	})
	servetest.Eventually(s.t, "the port opens", func() bool {
		return strings.Contains(s.ask("GET", "/healthz", ""), "0 ")
	})
}

// ask returns the status, the headers and the body of a reply, or "" if there is none.
func (s *served) ask(method, path, body string) string {
	return s.send(method, path, strings.NewReader(body))
}

func (s *served) send(method, path string, body io.Reader) string {
	request, _ := http.NewRequest(method, s.rest+path, body)
	request.Header.Set("Expect", "100-continue")
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%s %v %s", response.Status, response.Header, text)
}

func (s *served) dial(target string, secure credentials.TransportCredentials) *grpc.ClientConn {
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(secure),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<30)))
	noFault(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func predictOver(conn *grpc.ClientConn, signature, key string, x *dense.Tensor) (*spb.PredictResponse, error) {
	input, _ := wire.EncodeTensor(x)
	request := &spb.PredictRequest{
		ModelSpec: &spb.ModelSpec{Name: "m", SignatureName: signature}, Inputs: map[string]*pb.TensorProto{key: input},
	}
	response := new(spb.PredictResponse)
	return response,
		conn.Invoke(context.Background(), "/tensorflow.serving.PredictionService/Predict", request, response)
}

func TestServeTakesTensorFlowServingsFlags(t *testing.T) {
	s := newServed(t)
	socket := s.base + "/.s"
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	noFault(t, err)
	stale.SetUnlinkOnClose(false)
	noFault(t, stale.Close())
	s.start("--enable_batching=true", "--batching_parameters_file="+s.file("b", "max_enqueued_batches { value: 1 }"),
		"--monitoring_config_file="+s.file("p", "prometheus_config { enable: true }"), "--rest_api_enable_cors_support",
		"--grpc_socket_path="+socket, "--enable_grpc_healthcheck_service", "--allow_remote_reload=false",
		"--grpc_channel_arguments=grpc.max_concurrent_streams=9,grpc.so_reuseport=0", "--enable_profiler",
		"--per_process_gpu_memory_fraction=0.5")
	mustContain(t, s.ask("POST", "/v1/models/m:predict", `{"instances": [1]}`), "200 OK", "[2.5]", "Allow-Origin:[*]")
	mustContain(t, s.ask("OPTIONS", "/v1/models/m:predict", ""), "200 OK", "Allow-Methods:[POST, GET]")
	mustContain(t, s.ask("GET", "/v1/other", ""), "400 Bad Request")
	mustContain(t, s.ask("GET", "/other", ""), "404 Not Found")
	mustContain(t, s.ask("GET", "/readyz", ""), "200 OK")
	mustContain(t, s.ask("GET", "/monitoring/prometheus/metrics", ""),
		`:tensorflow:serving:request_count{model_name="m",status="OK"}`, ":tensorflow:serving:runtime_latency_bucket",
		`:tensorflow:serving:request_latency_count{API="predict",entrypoint="REST",model_name="m"}`)

	conn := s.dial("unix://"+socket, insecure.NewCredentials())
	const overFourMiB = 1<<20 + 1
	response, err := predictOver(conn, "", "x", dense.Vector(make([]float32, overFourMiB)...))
	if y := response.GetOutputs()["y"].GetFloatVal(); err != nil || len(y) != overFourMiB || y[0] != 2 {
		t.Errorf("got %d values, %v", len(y), err)
	}
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("got %v, %v", health, err)
	}
	err = conn.Invoke(t.Context(), "/tensorflow.serving.ModelService/HandleReloadConfigRequest",
		&spb.ReloadConfigRequest{},
		&spb.ReloadConfigResponse{})
	if grpcstatus.Code(err) != codes.PermissionDenied {
		t.Errorf("a reload gave %v", err)
	}
	s.stop()
	mustContain(t, s.wait().stderr, "address=127.0.0.1:",
		"--enable_profiler --per_process_gpu_memory_fraction max_enqueued_batches grpc.so_reuseport")
}

func TestServeHasTheLimitsOfItsFlag(t *testing.T) {
	s := newServed(t)
	s.start("--limit", "memory=64KiB")
	conn := s.dial(s.grpc, insecure.NewCredentials())
	for length, want := range map[int]codes.Code{1 << 10: codes.OK, 1 << 16: codes.ResourceExhausted} {
		if _, err := predictOver(conn, "", "x", dense.Vector(make([]float32, length)...)); grpcstatus.Code(err) != want {
			t.Errorf("%d floats gave %v", length, err)
		}
	}
}

func TestServePollsItsFileOfModels(t *testing.T) {
	const list = `model_config_list { config { name: %q base_path: %q } }`
	s := newServed(t)
	s.start("--model_config_file="+s.file("c", list, "a", s.base+"/absent"), "--model_config_file_poll_wait_seconds=1")
	mustContain(t, s.ask("GET", "/readyz", ""), "503")
	mustContain(t, s.ask("GET", "/v1/models/m", ""), "404")
	s.file("c", list, "b", s.base)
	servetest.Eventually(t, "it is served", func() bool { return strings.Contains(s.ask("GET", "/readyz", ""), "200") })
	s.file("c", "")
	time.Sleep(1200 * time.Millisecond)
	mustContain(t, s.ask("GET", "/v1/models/b", ""), `"state": "AVAILABLE"`)
}

func TestServeDrains(t *testing.T) {
	s := newServed(t)
	s.transport.ExpectContinueTimeout = time.Minute // So a body is sent only once the server is reading it.
	s.start()
	body, sender := io.Pipe()
	reply := make(chan string)
	go func() { reply <- s.send("POST", "/v1/models/m:predict", body) }()
	_, err := io.WriteString(sender, `{"instances": `)
	noFault(t, err)
	s.stop()
	servetest.Eventually(t, "the port closes", func() bool { return s.ask("GET", "/readyz", "") == "" })
	_, err = io.WriteString(sender, `[1]}`)
	noFault(t, err)
	noFault(t, sender.Close())
	mustContain(t, <-reply, "200 OK", "[2.5]")
}

func TestAHealthWatchDoesNotHoldUpTheDrain(t *testing.T) {
	s := newServed(t)
	s.start("--enable_grpc_healthcheck_service")
	client := grpc_health_v1.NewHealthClient(s.dial(s.grpc, insecure.NewCredentials()))
	watch, err := client.Watch(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	noFault(t, err)
	var states []string
	for err == nil {
		var reply *grpc_health_v1.HealthCheckResponse
		if reply, err = watch.Recv(); err == nil {
			states = append(states, reply.GetStatus().String())
		}
		s.stop()
	}
	mustContain(t, fmt.Sprint(slices.Compact(states), err), "[SERVING NOT_SERVING]", "shutting down")
	if log := s.wait().stderr; strings.Contains(log, "ended the requests") {
		t.Errorf("the drain ran to its limit:\n%s", log)
	}
}

func TestServeEndsWhatOutlastsTheDrain(t *testing.T) {
	s := newServed(t)
	s.start("--drain=10ms", "--max_running_requests=1", "--max_waiting_requests=0")
	conn, ended := s.dial(s.grpc, insecure.NewCredentials()), make(chan error)
	for range 2 {
		go func() {
			_, err := predictOver(conn, "spin", "n", dense.Scalar[int32](2e9))
			ended <- err
		}()
	}
	if err := <-ended; grpcstatus.Code(err) != codes.ResourceExhausted {
		t.Errorf("the second call gave %v", err)
	}
	mustContain(t, s.ask("POST", "/v1/models/m:predict", `{"instances": [1]}`), "429", "Retry-After")
	if s.stop(); <-ended == nil {
		t.Error("the endless call succeeded")
	}
	mustContain(t, s.wait().stderr, "ended the requests")
}

func TestServeSpeaksTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	noFault(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	noFault(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	noFault(t, err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	stranger := &tls.Config{RootCAs: x509.NewCertPool()}
	stranger.RootCAs.AppendCertsFromPEM(cert)
	member := stranger.Clone()
	member.Certificates = []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}

	s := newServed(t)
	s.start("--rest_api_tls", "--ssl_config_file="+s.file("s", "server_key: %q server_cert: %q custom_ca: %[2]q "+
		"client_verify: true", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), cert))
	s.rest = strings.Replace(s.rest, "http", "https", 1)
	for config, allowed := range map[*tls.Config]bool{member: true, stranger: false} {
		_, err := predictOver(s.dial(s.grpc, credentials.NewTLS(config)), "", "x", dense.Vector[float32](1))
		s.transport = &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}
		if reply := s.ask("GET", "/v1/models/m", ""); (err == nil) != allowed || (reply != "") != allowed {
			t.Errorf("a client that is allowed (%v) got %v and %q", allowed, err, reply)
		}
	}
}

func TestServeRefusesFaultyFlags(t *testing.T) {
	s := newServed(t)
	t.Setenv("MODEL_BASE_PATH", "")
	fail(t, exitUsage, []string{"serve"}, "--model_base_path")
	taken, port := occupy(t)
	defer taken.Close() //nolint:errcheck // It never accepts.
	usual := []string{"serve", "--host=127.0.0.1", "--port=" + port, "--log_level=error", "--model_base_path=" + s.base}
	for flag, part := range map[string]string{
		"true": "--FLAG=true", "--port=70000": "--port is 70000", "--port=0": "nowhere",
		"--rest_api_port=" + port:      "both",
		"--batching_parameters_file=b": "--enable_batching", "--rest_api_tls": "--ssl_config_file",
		"--use_alts_credentials": "not supported", "--unheard_of": "unknown flag",
	} {
		fail(t, exitUsage, append(usual, flag), part)
	}
	for flag, part := range map[string]string{
		"--model_config_file=" + s.base + "/absent":               "NOT_FOUND: --model_config_file",
		"--ssl_config_file=" + os.DevNull:                         "INVALID_ARGUMENT: --ssl_config_file",
		"--grpc_channel_arguments=grpc.max_send_message_length=x": "want NAME=NUMBER",
		"--enable_batching":                                       "UNAVAILABLE: --port",
	} {
		fail(t, exitFailure, append(usual, flag), part)
	}
	mustContain(t, succeed(t, "serve", "--version"), "tenon ")
}
