// Package target runs a session on a server, through TensorFlow's MasterService.
package target

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/sessions"
	"github.com/tenon-ml/tenon/status"
)

// Server is where sessions can run.
type Server struct {
	target, address string
	tls             *tls.Config
}

// Parse reads a target of the form grpc://host:port. With a nil config, calls are in plain text.
func Parse(target string, config *tls.Config) (Server, error) {
	address, ok := strings.CutPrefix(target, "grpc://")
	if !ok {
		return Server{}, status.Errorf(status.NotFound, "there is no kind of session for the target %q; want "+
			"grpc://host:port", target)
	}
	if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
		return Server{}, status.Errorf(status.InvalidArgument, "want the target grpc://host:port, got %q", target)
	}
	return Server{target, address, config}, nil
}

// Connect returns the runtime of a session, which the server hears of when it is first used.
func (s Server) Connect(config *pb.ConfigProto) sessions.Runtime {
	dialer := rpc.NewDialer(s.tls)
	return &remote{target: s.target, config: config, dialer: dialer, peer: dialer.Peer(s.address)}
}

// Reset drops the resources in some containers of the cluster, or for none those in the default one.
func (s Server) Reset(ctx context.Context, config *pb.ConfigProto, containers []string) error {
	dialer := rpc.NewDialer(s.tls)
	defer dialer.Close()
	request := &cpb.ResetRequest{Container: containers, DeviceFilters: config.GetDeviceFilters()}
	_, err := rpc.Reset.Call(ctx, dialer.Peer(s.address), request)
	return err
}

type remote struct {
	target string
	config *pb.ConfigProto
	dialer *rpc.Dialer
	peer   rpc.Peer
	handle atomic.Value // A string, once the server has made the session.

	sent    *pb.GraphDef
	version int64
}

func (r *remote) session() string {
	handle, _ := r.handle.Load().(string)
	return handle
}

func (r *remote) Update(ctx context.Context, graph *pb.GraphDef) error {
	if r.sent == nil {
		request := &cpb.CreateSessionRequest{GraphDef: graph, Config: r.config, Target: r.target}
		response, err := rpc.CreateSession.Call(ctx, r.peer, request)
		if err != nil {
			return err
		}
		r.sent, r.version = graph, response.GetGraphVersion()
		r.handle.Store(response.GetSessionHandle())
		return nil
	}
	for i, n := range r.sent.GetNode() {
		if n != graph.GetNode()[i] {
			return status.Errorf(status.FailedPrecondition,
				"node %q was edited after the server was given it; make a new session", n.GetName())
		}
	}
	// A server refuses an extension in other versions than the graph began with.
	graph = &pb.GraphDef{Node: graph.GetNode(), Library: graph.GetLibrary(), Versions: r.sent.GetVersions()}
	added := &pb.GraphDef{
		Node: graph.GetNode()[len(r.sent.GetNode()):], Versions: graph.GetVersions(),
		Library: &pb.FunctionDefLibrary{Gradient: graph.GetLibrary().GetGradient()},
	}
	for _, f := range graph.GetLibrary().GetFunction() {
		if !slices.Contains(r.sent.GetLibrary().GetFunction(), f) {
			added.Library.Function = append(added.Library.Function, f)
		}
	}
	request := &cpb.ExtendSessionRequest{SessionHandle: r.session(), GraphDef: added, CurrentGraphVersion: r.version}
	response, err := rpc.ExtendSession.Call(ctx, r.peer, request)
	if err == nil {
		r.sent, r.version = graph, response.GetNewGraphVersion()
	}
	return err
}

func (r *remote) Prepare(_ context.Context, ends sessions.Request) (sessions.Step, error) {
	return func(ctx context.Context, inputs []*dense.Tensor, options *pb.RunOptions, metadata *pb.RunMetadata) (
		[]*dense.Tensor, error,
	) {
		return r.step(ctx, &cpb.RunStepRequest{Target: ends.Targets, Options: options}, ends, inputs, metadata)
	}, nil
}

// step completes a request with the feeds and the fetches, and sends it.
func (r *remote) step(ctx context.Context, request *cpb.RunStepRequest, ends sessions.Request, inputs []*dense.Tensor,
	metadata *pb.RunMetadata,
) ([]*dense.Tensor, error) {
	request.SessionHandle, request.RequestId, request.StoreErrorsInResponseBody = r.session(), rpc.NewID(), true
	request.Fetch = slices.Compact(slices.Sorted(slices.Values(ends.Fetches)))
	for i, t := range inputs {
		value, err := rpc.EncodeTensor(t.Clone()) // It may be sent after the call, when the caller has it back.
		if err != nil {
			return nil, status.Annotate(err, "feed %q", ends.Feeds[i])
		}
		request.Feed = append(request.Feed, &cpb.NamedTensorProto{Name: ends.Feeds[i], Tensor: value})
	}
	response, err := rpc.RunStep.Call(ctx, r.peer, request)
	if err == nil {
		err = status.Errorf(status.Code(response.GetStatusCode()), "%s", response.GetStatusErrorMessage())
	}
	if err != nil {
		return nil, err
	}
	if metadata != nil {
		proto.Merge(metadata, response.GetMetadata())
	}
	return resultsOf(response, ends.Fetches)
}

func resultsOf(response *cpb.RunStepResponse, fetches []string) (_ []*dense.Tensor, err error) {
	results := make([]*dense.Tensor, len(fetches))
	for i, name := range fetches {
		at := slices.IndexFunc(response.GetTensor(), func(t *cpb.NamedTensorProto) bool { return t.GetName() == name })
		switch first := slices.Index(fetches, name); {
		case at < 0:
			err = status.Errorf(status.Internal, "the server has left it out")
		case first < i:
			results[i] = results[first].Clone()
		default:
			results[i], err = rpc.DecodeTensor(response.GetTensor()[at].GetTensor())
		}
		if err != nil {
			return nil, status.Annotate(err, "fetch %q", name)
		}
	}
	return results, nil
}

type stages struct {
	*remote
	ends    sessions.Request
	partial string
	closed  atomic.Bool
}

func (r *remote) Start(ctx, _ context.Context, ends sessions.Request) (sessions.Stages, error) {
	response, err := rpc.PartialRunSetup.Call(ctx, r.peer, &cpb.PartialRunSetupRequest{
		SessionHandle: r.session(), Feed: ends.Feeds, Fetch: ends.Fetches, Target: ends.Targets, RequestId: rpc.NewID(),
	})
	return &stages{remote: r, ends: ends, partial: response.GetPartialRunHandle()}, err
}

func (s *stages) Run(ctx context.Context, inputs map[int]*dense.Tensor, fetches []int) ([]*dense.Tensor, error) {
	if s.closed.Load() {
		return nil, status.Errorf(status.InvalidArgument, "the partial run has ended; set up another")
	}
	var ends sessions.Request
	var values []*dense.Tensor
	for at, t := range inputs {
		ends.Feeds, values = append(ends.Feeds, s.ends.Feeds[at]), append(values, t)
	}
	for _, at := range fetches {
		ends.Fetches = append(ends.Fetches, s.ends.Fetches[at])
	}
	return s.step(ctx, &cpb.RunStepRequest{PartialRunHandle: s.partial}, ends, values, nil)
}

// Close can't tell the server, which has no call for that, and drops the run with the session.
func (s *stages) Close() { s.closed.Store(true) }

func (r *remote) Devices(ctx context.Context) ([]*pb.DeviceAttributes, error) {
	response, err := rpc.ListDevices.Call(ctx, r.peer, &cpb.ListDevicesRequest{SessionHandle: r.session()})
	return slices.Concat(response.GetLocalDevice(), response.GetRemoteDevice()), err
}

// closeTime is how long a server gets to answer that it has closed a session.
const closeTime = 10 * time.Second

func (r *remote) Close() error {
	defer r.dialer.Close()
	if r.session() == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	_, err := rpc.CloseSession.Call(ctx, r.peer, &cpb.CloseSessionRequest{SessionHandle: r.session()})
	return err
}
