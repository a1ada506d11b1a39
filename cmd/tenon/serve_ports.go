package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // Clients may compress.
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tenon-ml/tenon/metrics/prometheus"
	"github.com/tenon-ml/tenon/serving"
	"github.com/tenon-ml/tenon/status"
)

// greetingTime is how long a client has for its handshake, and for the headers of a request.
const greetingTime = 10 * time.Second

// ports are the listeners of tenon serve.
type ports struct {
	server      *serving.Server
	rest        *http.Server
	grpc        *grpc.Server
	health      healthService
	metrics     http.Handler
	metricsPath string
	cors        bool

	failed   chan error
	draining atomic.Bool
	stop     chan struct{}
	running  sync.WaitGroup
}

func (s *serveSettings) listen(server *serving.Server) (*ports, error) {
	p := &ports{
		server: server, health: newHealthService(), metricsPath: s.metricsPath, cors: s.cors,
		failed: make(chan error, 1), stop: make(chan struct{}),
	}
	s.setUpGRPC(p)
	s.setUpREST(p)
	start := func(flag string, listener net.Listener, err error, serve func(net.Listener) error) error {
		if err != nil {
			return status.Errorf(status.Unavailable, "%s: %w", flag, err)
		}
		s.log.Info("listening", "flag", flag, "address", listener.Addr().String())
		p.running.Go(func() { p.report(flag, serve(listener)) })
		return nil
	}
	onPort := func(flag string, port int, serve func(net.Listener) error) error {
		if port == 0 {
			return nil
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(strings.Trim(s.host, "[]"), strconv.Itoa(port)))
		return start(flag, listener, err, serve)
	}
	err := onPort("--port", s.port, p.grpc.Serve)
	if err == nil && s.socket != "" {
		listener, fault := listenOnSocket(s.socket)
		err = start("--grpc_socket_path", listener, fault, p.grpc.Serve)
	}
	if err == nil {
		err = onPort("--rest_api_port", s.restPort, func(listener net.Listener) error {
			if s.restTLS {
				listener = tls.NewListener(listener, s.tls)
			}
			return p.rest.Serve(listener)
		})
	}
	if err != nil {
		p.drain(0, 0)
		return nil, err
	}
	return p, nil
}

// listenOnSocket takes over a socket that a process has left behind.
func listenOnSocket(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close() // It is in use, which Listen reports.
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // Listen reports it if it is still there.
		}
	}
	return net.Listen("unix", path)
}

func (s *serveSettings) setUpGRPC(p *ports) {
	options := append(s.channel.options(), grpc.ConnectionTimeout(greetingTime))
	if s.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.tls)))
	}
	p.grpc = grpc.NewServer(options...)
	p.server.RegisterGRPC(p.grpc)
	if !s.grpcHealth {
		return
	}
	grpc_health_v1.RegisterHealthServer(p.grpc, p.health)
	p.updateHealth()
	p.running.Go(func() {
		for ticks := time.Tick(200 * time.Millisecond); ; p.updateHealth() {
			select {
			case <-ticks:
			case <-p.stop:
				return
			}
		}
	})
}

func (p *ports) updateHealth() {
	state := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if p.server.Ready() {
		state = grpc_health_v1.HealthCheckResponse_SERVING
	}
	p.health.SetServingStatus("", state)
	for _, service := range []string{"PredictionService", "ModelService"} {
		p.health.SetServingStatus(service, state) // TensorFlow Serving uses the short name.
		p.health.SetServingStatus("tensorflow.serving."+service, state)
	}
}

func (s *serveSettings) setUpREST(p *ports) {
	// The server limits the time to an answer. These limit the rest: sending that, and the body of a refused request.
	var whole time.Duration
	if s.restMillis > 0 {
		whole = time.Duration(s.restMillis)*time.Millisecond + time.Minute
	}
	p.rest = &http.Server{
		Handler: p, ReadHeaderTimeout: greetingTime, ReadTimeout: whole, WriteTimeout: whole,
		IdleTimeout: 15 * time.Minute, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	if s.metricsPath != "" {
		p.metrics = prometheus.Handler()
	}
}

// ServeHTTP adds the probes, the metrics and CORS to the server's own paths.
func (p *ports) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.cors {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Methods", "POST, GET")
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type, Content-Encoding")
	}
	if p.draining.Load() {
		w.Header().Set("Connection", "close") // The client's next request finds another server.
	}
	switch path := r.URL.Path; {
	case p.cors && r.Method == http.MethodOptions:
	case p.metrics != nil && path == p.metricsPath:
		p.metrics.ServeHTTP(w, r)
	case path == "/readyz" && (p.draining.Load() || !p.server.Ready()):
		http.Error(w, "not ready", http.StatusServiceUnavailable)
	case path == "/healthz" || path == "/readyz":
		fmt.Fprintln(w, "ok")
	case len(path) >= 4 && strings.EqualFold(path[:4], "/v1/"):
		p.server.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (p *ports) report(flag string, err error) {
	if err != nil && !p.draining.Load() {
		select {
		case p.failed <- status.Errorf(status.Unavailable, "%s: %w", flag, err):
		default:
		}
	}
}

// drain fails the probes, takes requests for a while longer, and reports whether all were answered within the limit.
func (p *ports) drain(delay, limit time.Duration) (whole bool) {
	p.draining.Store(true)
	p.health.Shutdown()
	close(p.stop)
	time.Sleep(delay)
	p.health.endWatches()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	keep := context.AfterFunc(ctx, p.grpc.Stop)
	p.running.Go(p.grpc.GracefulStop)
	if p.rest.Shutdown(ctx) != nil {
		_ = p.rest.Close() // Its listener is closed already.
	}
	p.running.Wait()
	return keep()
}
