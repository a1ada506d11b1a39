package rpc

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/nettest"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve starts a server at an address, and returns it with a peer that calls it.
func serve(t testing.TB, address string, register func(*Server)) (*Server, Peer) {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	server, dialer := NewServer(nil, nil), NewDialer(nil)
	register(server)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Close)
	t.Cleanup(dialer.Close)
	return server, dialer.Peer(listener.Addr().String())
}

const anyPort = "127.0.0.1:0"

func giving(t *dense.Tensor, err error) func(*Server) {
	return func(s *Server) {
		RecvTensor.Handle(s, func(context.Context, *cpb.RecvTensorRequest) (*cpb.RecvTensorResponse, error) {
			if err != nil {
				return nil, err
			}
			p, err := EncodeTensor(t)
			return &cpb.RecvTensorResponse{Tensor: p}, err
		})
	}
}

func TestATensorBeyondTheUsualLimit(t *testing.T) {
	values := make([]int32, 2<<20)
	values[len(values)-1] = 7
	_, peer := serve(t, anyPort, giving(dense.Of(values, 2, 1<<20), nil))
	got, err := peer.Pull(t.Context(), 1, "key")
	if err != nil || got.String() != "int32 [2,1048576]" || dense.Data[int32](got)[len(values)-1] != 7 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestCompressedCallsAreAnswered(t *testing.T) {
	want := dense.Of(make([]int32, large), large)
	_, peer := serve(t, anyPort, giving(want, nil))
	c, err := peer.acquire()
	if err != nil {
		t.Fatal(err)
	}
	defer peer.release(c)
	for _, name := range []string{"gzip", "deflate"} {
		request, response := &cpb.RecvTensorRequest{RendezvousKey: "key"}, new(cpb.RecvTensorResponse)
		if err := c.Invoke(t.Context(), string(RecvTensor), request, response, grpc.UseCompressor(name)); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, err := DecodeTensor(response.GetTensor()); err != nil || !dense.Identical(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestErrorsKeepTheirCodeAndMessage(t *testing.T) {
	for _, want := range []error{
		status.Errorf(status.OutOfRange, "100%% of \"ü\"\nand more"), status.Errorf(status.Internal, "plain"),
	} {
		_, peer := serve(t, anyPort, giving(nil, want))
		if _, err := peer.Pull(t.Context(), 1, ""); err == nil || err.Error() != want.Error() {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	_, peer := serve(t, anyPort, giving(nil, status.Errorf(status.Aborted, "a%sz", strings.Repeat("é", 1<<16))))
	_, err := peer.Pull(t.Context(), 1, "")
	if text := status.Message(err); len(text) > 2700 || text[0] != 'a' || text[len(text)-1] != 'z' {
		t.Errorf("a long message became %d bytes", len(text))
	}
}

func TestAnErrorWithTensorFlowsDetails(t *testing.T) {
	_, peer := serve(t, anyPort, func(s *Server) {
		service, name := s.service(string(RecvTensor))
		service.Methods = []grpc.MethodDesc{{MethodName: name,
			Handler: func(_ any, ctx context.Context, _ func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
				_ = grpc.SetTrailer(ctx, metadata.Pairs("grpc-status-details-bin", "\n\x06\n\x01k\x12\x01v"))
				return nil, grpcstatus.Error(codes.NotFound, "no \"op\",\n grpc-message=")
			},
		}}
	})
	_, err := peer.Pull(t.Context(), 1, "")
	if err == nil || err.Error() != "NOT_FOUND: no \"op\",\n grpc-message=" {
		t.Errorf("got %v", err)
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	_, peer := serve(t, anyPort, giving(nil, nil))
	if _, err := peer.Pull(t.Context(), 1, ""); status.CodeOf(err) != status.Internal {
		t.Errorf("got %v", err)
	}
}

func TestARestartedTaskIsFoundAtOnce(t *testing.T) {
	port := nettest.Listen(t)
	statustest.Want(t, port.Close(), status.OK)
	server, peer := serve(t, port.Addr().String(), giving(dense.Scalar(true), nil))
	if _, err := peer.Pull(t.Context(), 1, ""); err != nil {
		t.Fatal(err)
	}
	server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := RecvTensor.CallWhenUp(ctx, peer, &cpb.RecvTensorRequest{}); status.CodeOf(err) != status.Unavailable {
		t.Fatalf("got %v from a task that is down", err)
	}
	if _, err := peer.Pull(t.Context(), 1, ""); status.CodeOf(err) != status.Unavailable {
		t.Fatalf("got %v from a task that is down", err)
	}
	serve(t, peer.Address(), giving(dense.Scalar(true), nil))
	if _, err := peer.Pull(t.Context(), 1, ""); err != nil {
		t.Error(err)
	}
}

func TestRecentIDs(t *testing.T) {
	var ids recentIDs
	for id := range int64(2*remembered + 2) {
		statustest.Want(t, ids.add(id), status.OK)
	}
	statustest.Want(t, ids.add(0), status.OK)
	statustest.Want(t, ids.add(1), status.OK)
	statustest.Want(t, ids.add(remembered+2), status.Aborted)
}

func BenchmarkPull(b *testing.B) {
	for name, size := range map[string]int{"4B": 4, "64MB": 64 << 20} {
		b.Run(name, func(b *testing.B) {
			_, peer := serve(b, anyPort, giving(dense.Vector(make([]uint8, size)...), nil))
			b.SetBytes(int64(size))
			for b.Loop() {
				if _, err := peer.Pull(b.Context(), 1, ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
