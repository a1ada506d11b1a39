package worker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fanout"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// cut is what some feeds, fetches and targets need of a session's graph, registered on the tasks.
type cut struct {
	partition.Request
	graph *pb.GraphDef
	parts []*part
}

type part struct {
	partition.TaskGraph
	handle string
}

// exchange is what one call gives a step and wants of it, by the places in the cut's request.
type exchange struct {
	step    int64
	feeds   map[int]*pb.TensorProto
	fetches map[int]int // To the places among the results.
	partial bool
	last    bool
}

type callable struct {
	*cut
	options *pb.RunOptions
}

// prepare returns the cut for a request. Nodes never change once added, so it serves as the graph grows.
func (s *masterSession) prepare(ctx context.Context, r partition.Request) (*cut, error) {
	return s.cuts.find(ctx, fmt.Sprintf("%q", r), func() (*cut, error) {
		s.mu.Lock()
		c := &cut{Request: r, graph: s.graph}
		s.mu.Unlock()
		graphs, err := partition.Graph(c.graph, nil, r, s.view.placement(s.options))
		if err != nil {
			return nil, err
		}
		for _, graph := range graphs {
			c.parts = append(c.parts, &part{TaskGraph: graph})
		}
		return c, fanout.Each(ctx, c.parts, nil, func(ctx context.Context, p *part) error {
			response, err := callTask(ctx, s.view, p.Task, rpc.RegisterGraph, s.worker.registerGraph,
				&cpb.RegisterGraphRequest{SessionHandle: s.handle, CreateWorkerSessionCalled: true, GraphDef: p.Graph})
			p.handle = response.GetGraphHandle()
			return err
		})
	})
}

// limited runs a call within the session's life, and within its time limit or the session's.
func (s *masterSession) limited(ctx context.Context, options *pb.RunOptions, call func(context.Context) error) error {
	limit := min(cmp.Or(options.GetTimeoutInMs(), s.options.GetOperationTimeoutInMs()), math.MaxInt32)
	if limit <= 0 {
		return s.host(ctx, call)
	}
	allowed := time.Duration(limit) * time.Millisecond
	if last, ok := ctx.Deadline(); ok {
		// At a call's deadline gRPC resets its stream, which TensorFlow's client may report as CANCELLED.
		const headStart = 50 * time.Millisecond
		allowed = min(allowed, time.Until(last)-min(allowed/10, headStart))
	}
	ctx, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	deadline, _ := ctx.Deadline()
	err := s.host(ctx, call)
	if err != nil && !time.Now().Before(deadline) { // Another task may have been the first to give up.
		return status.Errorf(status.DeadlineExceeded, "the run took more than its %d ms", limit)
	}
	return err
}

// runWhole runs a step in one call.
func (s *masterSession) runWhole(ctx context.Context, c *cut, feeds []*pb.TensorProto) ([]*pb.TensorProto, error) {
	if len(feeds) != len(c.Feeds) {
		return nil, ops.Invalidf("want %d feeds, got %d", len(c.Feeds), len(feeds))
	}
	x := exchange{step: newStep(), feeds: maps.Collect(slices.All(feeds)), fetches: map[int]int{}, last: true}
	for i := range c.Fetches {
		x.fetches[i] = i
	}
	return s.run(ctx, c, x)
}

// newStep returns an id that TensorFlow's workers don't take for one of a sequence of collectives.
func newStep() int64 { return rpc.NewID()&(1<<56-1) | 1<<56 }

// run makes one call of a step on all its tasks. The step ends if that fails or is the last.
func (s *masterSession) run(ctx context.Context, c *cut, x exchange) ([]*pb.TensorProto, error) {
	results := make([]*pb.TensorProto, len(x.fetches))
	err := fanout.Each(ctx, c.parts, nil, func(ctx context.Context, p *part) error {
		request := &cpb.RunGraphRequest{
			SessionHandle: s.handle, CreateWorkerSessionCalled: true, GraphHandle: p.handle, StepId: x.step,
			IsPartial: x.partial, IsLastPartialRun: x.partial && x.last, RequestId: rpc.NewID(),
		}
		for _, feed := range p.Feeds {
			t, given := x.feeds[feed.Index]
			if !given {
				continue
			}
			if got := dense.BaseType(t.GetDtype()); got != feed.DType {
				return ops.Invalidf("the feed %q must be %v, and is %v", c.Feeds[feed.Index], feed.DType, got)
			}
			request.Send = append(request.Send, &cpb.NamedTensorProto{Name: feed.Key.String(), Tensor: t})
		}
		places := map[string]int{}
		for _, fetch := range p.Fetches {
			if place, wanted := x.fetches[fetch.Index]; wanted {
				places[fetch.Key.String()], request.RecvKey = place, append(request.RecvKey, fetch.Key.String())
			}
		}
		response, err := callTask(ctx, s.view, p.Task, rpc.RunGraph, s.worker.runGraph, request)
		for _, fetched := range response.GetRecv() {
			if place, wanted := places[fetched.GetName()]; wanted {
				results[place] = fetched.GetTensor()
			}
		}
		return err
	})
	if err == nil && slices.Contains(results, nil) {
		err = status.Errorf(status.Internal, "a task has left out a fetch")
	}
	if err != nil || x.last {
		s.endStep(c, x.step)
	}
	return results, err
}

func (s *masterSession) endStep(c *cut, step int64) {
	for _, p := range c.parts {
		s.worker.tidy(func(ctx context.Context) error {
			_, err := callTask(ctx, s.view, p.Task, rpc.CleanupGraph, s.worker.cleanupGraph,
				&cpb.CleanupGraphRequest{StepId: step})
			return err
		})
	}
}

func (c *cut) metadata(options *pb.RunOptions) *pb.RunMetadata {
	metadata := new(pb.RunMetadata)
	if options.GetOutputPartitionGraphs() {
		for _, p := range c.parts {
			metadata.PartitionGraphs = append(metadata.PartitionGraphs, p.Graph)
		}
	}
	return metadata
}

func (w *Worker) runStep(ctx context.Context, r *cpb.RunStepRequest) (*cpb.RunStepResponse, error) {
	response := new(cpb.RunStepResponse)
	s, err := w.masterSession(r.GetSessionHandle())
	if err == nil {
		err = s.limited(ctx, r.GetOptions(), func(ctx context.Context) error { return s.runStep(ctx, r, response) })
	}
	if err != nil && r.GetStoreErrorsInResponseBody() {
		return &cpb.RunStepResponse{StatusCode: int32(status.CodeOf(err)), StatusErrorMessage: rpc.Brief(err)}, nil
	}
	return response, err
}

func (s *masterSession) runStep(ctx context.Context, r *cpb.RunStepRequest, response *cpb.RunStepResponse) (err error) {
	var results []*pb.TensorProto
	if r.GetPartialRunHandle() != "" {
		results, err = s.runPartly(ctx, r)
	} else {
		request, feeds := partition.Request{Fetches: r.GetFetch(), Targets: r.GetTarget()}, []*pb.TensorProto(nil)
		for _, feed := range r.GetFeed() {
			request.Feeds, feeds = append(request.Feeds, feed.GetName()), append(feeds, feed.GetTensor())
		}
		var c *cut
		if c, err = s.prepare(ctx, request); err != nil {
			return err
		}
		response.Metadata = c.metadata(r.GetOptions())
		results, err = s.runWhole(ctx, c, feeds)
	}
	for i, t := range results {
		response.Tensor = append(response.Tensor, &cpb.NamedTensorProto{Name: r.GetFetch()[i], Tensor: t})
	}
	return err
}

func (w *Worker) makeCallable(ctx context.Context, r *cpb.MakeCallableRequest) (*cpb.MakeCallableResponse, error) {
	s, err := w.masterSession(r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	o := r.GetOptions()
	if len(o.GetTensorConnection())+len(o.GetFeedDevices())+len(o.GetFetchDevices()) > 0 {
		return nil, status.Errorf(status.Unimplemented,
			"a callable can't connect tensors, or keep its feeds and fetches on devices")
	}
	c, err := s.prepare(ctx, partition.Request{Feeds: o.GetFeed(), Fetches: o.GetFetch(), Targets: o.GetTarget()})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	handle := newStep()
	s.callables[handle] = &callable{c, o.GetRunOptions()}
	return &cpb.MakeCallableResponse{Handle: handle}, nil
}

func (w *Worker) runCallable(ctx context.Context, r *cpb.RunCallableRequest) (*cpb.RunCallableResponse, error) {
	s, err := w.masterSession(r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	c := s.callables[r.GetHandle()]
	s.mu.Unlock()
	if c == nil {
		return nil, ops.Invalidf("the session has no callable %d; it may have been released", r.GetHandle())
	}
	response := &cpb.RunCallableResponse{Metadata: c.metadata(c.options)}
	return response, s.limited(ctx, c.options, func(ctx context.Context) (err error) {
		response.Fetch, err = s.runWhole(ctx, c.cut, r.GetFeed())
		return err
	})
}

func (w *Worker) releaseCallable(_ context.Context, r *cpb.ReleaseCallableRequest) (
	*cpb.ReleaseCallableResponse, error,
) {
	s, err := w.masterSession(r.GetSessionHandle())
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.callables, r.GetHandle())
	return new(cpb.ReleaseCallableResponse), nil
}
