package cluster

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/internal/worker"
	"github.com/tenon-ml/tenon/status"
)

// ServerOption changes how a task is served.
type ServerOption struct{ apply func(*serverOptions) }

type serverOptions struct {
	listener net.Listener
	folders  []string
	threads  int
	limits   limits.Limits
	logger   *slog.Logger
}

// WithListener serves on a listener, in place of the task's address in the cluster. It is for a task that others
// reach through an address that isn't its own. The server closes it, and so does a NewServer that fails.
func WithListener(listener net.Listener) ServerOption {
	return ServerOption{func(o *serverOptions) { o.listener = listener }}
}

// WithFileAccess lets clients' ops, such as those of checkpoints, read and write files in these folders. By default
// they can use no file.
func WithFileAccess(folders ...string) ServerOption {
	folders = slices.Clone(folders)
	return ServerOption{func(o *serverOptions) { o.folders = append(o.folders, folders...) }}
}

// WithThreads limits the threads that one op uses. The default, 0, is GOMAXPROCS.
func WithThreads(n int) ServerOption { return ServerOption{func(o *serverOptions) { o.threads = n }} }

// WithLimits raises or lowers what each of the clients' ops, functions and graphs may take. No client can change them.
func WithLimits(l eager.Limits) ServerOption {
	return ServerOption{func(o *serverOptions) { o.limits = limits.Limits(l) }}
}

// WithLogger gives the server somewhere to tell of its clients, and of what print ops print. Failed calls are told
// at the debug level. Without a logger it is silent.
func WithLogger(logger *slog.Logger) ServerOption {
	return ServerOption{func(o *serverOptions) { o.logger = logger }}
}

// Server is a task that runs ops, functions and graphs for clients, which may be Tenon's or TensorFlow's. It also
// answers gRPC's health checks. It is safe for concurrent use.
type Server struct {
	address net.Addr
	rpc     *rpc.Server
	dialer  *rpc.Dialer
	worker  *worker.Worker
	close   sync.Once
	stopped chan struct{}
	err     error // Why it stopped.
}

// NewServer starts to serve the task that config names, on that task's address and no other. Anyone who can connect
// can run any op: see docs/workers.md. The server must be ended, by Shutdown or Close.
func NewServer(config Config, options ...ServerOption) (*Server, error) {
	var o serverOptions
	for _, option := range options {
		if option.apply != nil {
			option.apply(&o)
		}
	}
	if o.logger == nil {
		o.logger = slog.New(slog.DiscardHandler)
	}
	address, err := config.address()
	if err == nil {
		err = o.check()
	}
	if err == nil && o.listener == nil {
		o.listener, err = rpc.Listen(address)
	} else if err != nil && o.listener != nil {
		_ = o.listener.Close() // The first error is the one to report.
	}
	if err != nil {
		return nil, err
	}
	s := &Server{
		address: o.listener.Addr(), rpc: rpc.NewServer(config.TLS, o.logger), dialer: rpc.NewDialer(config.TLS),
		stopped: make(chan struct{}),
	}
	s.worker = worker.New(worker.Config{
		Server: config.serverDef(), Dialer: s.dialer, Files: sandbox.New(nil, "", o.folders), Threads: o.threads,
		Limits: o.limits, Log: o.logger,
	}, s.rpc)
	o.logger.Info("serving", "task", rpc.TaskName(config.Job, config.Task), "address", s.Addr(),
		"tls", config.TLS != nil, "folders", o.folders)
	go func() {
		defer close(s.stopped)
		s.err = status.Annotate(s.rpc.Serve(o.listener), "serving on %s", s.Addr())
	}()
	return s, nil
}

func (o *serverOptions) check() error {
	if o.threads < 0 {
		return status.Errorf(status.InvalidArgument, "want 0 threads or more, got %d", o.threads)
	}
	for _, folder := range o.folders {
		if folder == sandbox.Anywhere {
			continue
		}
		info, err := os.Stat(folder)
		if err != nil {
			return status.Annotate(err, "the folder for file access")
		}
		if !info.IsDir() {
			return status.Errorf(status.InvalidArgument, "want a folder for file access, and %s is a file", folder)
		}
	}
	return nil
}

// Addr returns the host:port that the server listens on.
func (s *Server) Addr() string { return s.address.String() }

// Wait blocks until the server has stopped or ctx ends. It returns an error only if the listener has failed.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-s.stopped:
		return s.err
	case <-ctx.Done():
		return nil
	}
}

// Shutdown fails health checks, turns new clients away, and closes the server once no call is in flight. If ctx
// ends first, it closes the server then, and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.worker.Refuse()
	err := status.Annotate(s.rpc.Drain(ctx), "calls were still in flight")
	return cmp.Or(err, s.Close())
}

// Close stops the server at once. Calls in flight fail with UNAVAILABLE, and clients' variables are lost. It returns
// an error only if the listener had failed.
func (s *Server) Close() error {
	s.close.Do(func() {
		s.rpc.Close()
		s.worker.Close()
		s.dialer.Close()
		<-s.stopped
	})
	return s.err
}
