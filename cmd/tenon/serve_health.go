package main

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	grpcstatus "google.golang.org/grpc/status"
)

// healthService is gRPC's, with watches that can be ended. Its own never do, and a drain would wait for them.
type healthService struct {
	*health.Server
	watching   context.Context
	endWatches context.CancelFunc
}

func newHealthService() healthService {
	watching, end := context.WithCancel(context.Background())
	return healthService{health.NewServer(), watching, end}
}

func (h healthService) Watch(r *grpc_health_v1.HealthCheckRequest, stream grpc_health_v1.Health_WatchServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(h.watching, cancel)()
	if err := h.Server.Watch(r, endingWatch{stream, ctx}); h.watching.Err() == nil {
		return err
	}
	// The watch may have ended before it told of the change. If this fails, the client has gone.
	_ = stream.Send(&grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_NOT_SERVING})
	return grpcstatus.Error(codes.Unavailable, "the server is shutting down")
}

type endingWatch struct {
	grpc_health_v1.Health_WatchServer
	ctx context.Context
}

func (w endingWatch) Context() context.Context { return w.ctx }
