package rpc

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/status"
)

// Stream is a call of StreamingEnqueue. Requests run in order and each has a response, until one fails, which ends
// the stream. One goroutine may send while another receives.
type Stream struct{ call grpc.ClientStream }

// OpenStream starts a stream, which holds its resources until ctx is cancelled or Recv fails.
func (p Peer) OpenStream(ctx context.Context) (*Stream, error) {
	c, err := p.acquire()
	if err != nil {
		return nil, err
	}
	call, err := c.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, streamingEnqueue)
	if err != nil {
		p.release(c)
		return nil, fromWire(err)
	}
	context.AfterFunc(call.Context(), func() { p.release(c) })
	return &Stream{call}, nil
}

// Send queues a request. It returns io.EOF if the stream has ended, for a reason that Recv gives.
func (s *Stream) Send(request *cpb.EnqueueRequest) error {
	err := s.call.SendMsg(request)
	if errors.Is(err, io.EOF) {
		return err
	}
	return fromWire(err)
}

// Recv waits for the response to the oldest request that has had none.
func (s *Stream) Recv() (*cpb.EnqueueResponse, error) {
	response := new(cpb.EnqueueResponse)
	if err := s.call.RecvMsg(response); errors.Is(err, io.EOF) {
		return nil, status.Errorf(status.Unavailable, "the task has ended the stream")
	} else if err != nil {
		return nil, fromWire(err)
	}
	return response, nil
}

// HandleStream makes s serve StreamingEnqueue, by calling handler for one request after another.
func HandleStream(s *Server, handler Handler[cpb.EnqueueRequest, cpb.EnqueueResponse]) {
	service, name := s.service(streamingEnqueue)
	service.Streams = append(service.Streams, grpc.StreamDesc{
		StreamName: name, ClientStreams: true, ServerStreams: true,
		Handler: func(_ any, call grpc.ServerStream) error {
			for {
				request := new(cpb.EnqueueRequest)
				if err := call.RecvMsg(request); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				response, err := handler.run(call.Context(), s, streamingEnqueue, request)
				if err == nil {
					err = call.SendMsg(response)
				}
				if err != nil {
					return err
				}
			}
		},
	})
}
