package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"math"
	"net"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"github.com/tenon-ml/tenon/status"
)

// warmHandlers is how many goroutines are kept for calls, to save growing a stack for each. It is no limit: calls
// wait for one another, so every further one gets a goroutine of its own.
const warmHandlers = 16

// Server answers the methods that it has been given handlers for, and gRPC's health checks. It refuses a request
// whose id it has seen.
type Server struct {
	grpc     *grpc.Server
	health   *health.Server
	log      *slog.Logger
	services map[string]*grpc.ServiceDesc
	requests recentIDs
	busy     atomic.Int64
}

// NewServer returns a server that speaks TLS, or plain text if config is nil. The logger may be nil. The server
// must be closed, even if it never serves.
func NewServer(config *tls.Config, log *slog.Logger) *Server {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	s := &Server{health: health.NewServer(), log: log, services: map[string]*grpc.ServiceDesc{}}
	s.grpc = grpc.NewServer(grpc.Creds(transport(config)), grpc.ForceServerCodecV2(codec{}),
		grpc.MaxRecvMsgSize(math.MaxInt32), grpc.NumStreamWorkers(warmHandlers), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
		grpc.ReadBufferSize(socketBuffer), grpc.WriteBufferSize(socketBuffer), grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 1, PermitWithoutStream: true}))
	grpc_health_v1.RegisterHealthServer(s.grpc, s.health)
	return s
}

// Handler answers a call. It must return soon after ctx is done.
type Handler[Request, Response any] func(context.Context, *Request) (*Response, error)

// Handle makes s answer the method. It must come before Serve.
func (m Method[Request, Response]) Handle(s *Server, handler Handler[Request, Response]) {
	service, name := s.service(string(m))
	service.Methods = append(service.Methods, grpc.MethodDesc{
		MethodName: name,
		Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			request := new(Request)
			if err := decode(request); err != nil {
				return nil, err
			}
			return handler.run(ctx, s, string(m), request)
		},
	})
}

func (h Handler[Request, Response]) run(ctx context.Context, s *Server, path string, request *Request) (
	response *Response, err error) {
	s.busy.Add(1)
	defer func() {
		s.busy.Add(-1)
		if fault := recover(); fault != nil {
			s.log.Error("a call met a bug", "method", path, "fault", fault, "stack", string(debug.Stack()))
			err = status.Errorf(status.Internal, "%s met a bug in Tenon: %v", path, fault)
		} else if err != nil {
			s.log.Debug("a call failed", "method", path, "error", err)
		}
		err = toWire(err)
	}()
	if numbered, ok := any(request).(interface{ GetRequestId() int64 }); ok && path != string(MarkRecvFinished) {
		if err := s.requests.add(numbered.GetRequestId()); err != nil {
			return nil, err
		}
	}
	return h(ctx, request)
}

func (s *Server) service(path string) (service *grpc.ServiceDesc, method string) {
	name, method, _ := strings.Cut(path[1:], "/")
	if s.services[name] == nil {
		s.services[name] = &grpc.ServiceDesc{ServiceName: name}
		s.health.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	return s.services[name], method
}

// Serve answers calls until Close, and closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	for _, service := range s.services {
		s.grpc.RegisterService(service, nil)
	}
	if err := s.grpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Drain fails health checks from now on, and waits until no call is being answered or ctx is done. Calls are still
// accepted, since those in flight may depend on them.
func (s *Server) Drain(ctx context.Context) error {
	s.health.Shutdown()
	// Being idle at several looks in a row gives the last responses time to leave, and their results to be fetched.
	const looks, interval = 5, 10 * time.Millisecond
	for idle := 0; idle < looks; idle++ {
		if s.busy.Load() > 0 {
			idle = 0
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interval):
		}
	}
	return nil
}

// Finish refuses new calls, and closes the server once the responses to the others have left, or after a while.
func (s *Server) Finish(limit time.Duration) {
	defer time.AfterFunc(limit, s.Close).Stop()
	s.grpc.GracefulStop()
}

// Close ends the connections, cancels the calls in flight and waits for their handlers.
func (s *Server) Close() { s.grpc.Stop() }
