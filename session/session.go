// Package session runs graphs, as TensorFlow's sessions do. To call a saved model, the root package is simpler.
//
//	s, err := session.New(g)
//	defer s.Close()
//	results, err := s.Run(ctx, session.Feeds{x: input}, []graph.Output{y})
//
// A session follows its graph as that grows, and has variables, tables and queues of its own. It compiles each kind of
// run once, with the same compiler as a model's signatures.
package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/sessions"
	"github.com/tenon-ml/tenon/tensor"
)

// Session is a graph with state. It is safe for concurrent use, also while the graph is being built.
type Session sessions.Session

// Feeds are values for any of a graph's tensors. Their dtypes are checked, and their shapes are not.
type Feeds map[graph.Output]*tensor.Tensor

// New returns a session on a graph. It runs in this process, unless cluster.OnServer is among the options.
func New(g *graph.Graph, options ...Option) (*Session, error) {
	o, err := collect(options)
	if err != nil {
		return nil, err
	}
	s, err := sessions.New((*graphdef.Graph)(g), o)
	return (*Session)(s), err
}

func (s *Session) core() *sessions.Session { return (*sessions.Session)(s) }

// Graph returns the session's graph.
func (s *Session) Graph() *graph.Graph { return (*graph.Graph)(s.core().Graph()) }

// Run executes only what the fetches and the targets need, and returns a new tensor for each fetch. It never writes a
// feed. It stops when ctx ends, or with CANCELLED when the session is closed. After a failure the session still works.
func (s *Session) Run(ctx context.Context, feeds Feeds, fetches []graph.Output, targets ...*graph.Node) (
	[]*tensor.Tensor, error,
) {
	return s.run(ctx, feeds, fetches, targets, nil, nil)
}

// RunWith is Run under a serialized RunOptions, of which it heeds trace_level, timeout_in_ms and
// output_partition_graphs. It also returns a serialized RunMetadata.
func (s *Session) RunWith(ctx context.Context, runOptions []byte, feeds Feeds, fetches []graph.Output,
	targets ...*graph.Node,
) (results []*tensor.Tensor, runMetadata []byte, err error) {
	options, metadata := new(pb.RunOptions), new(pb.RunMetadata)
	if err = graphdef.Unmarshal(runOptions, options); err == nil {
		results, err = s.run(ctx, feeds, fetches, targets, options, metadata)
	}
	if err == nil {
		runMetadata, err = graphdef.Marshal(metadata)
	}
	return results, runMetadata, err
}

// Timing tells when a node ran. Nodes that the compiler has fused have one between them, and folded ones none.
type Timing struct {
	Device, Node string
	Start        time.Time
	Duration     time.Duration
}

// Profile is Run, and also times the nodes.
func (s *Session) Profile(ctx context.Context, feeds Feeds, fetches []graph.Output, targets ...*graph.Node) (
	results []*tensor.Tensor, timings []Timing, err error,
) {
	metadata := new(pb.RunMetadata)
	results, err = s.run(ctx, feeds, fetches, targets, &pb.RunOptions{TraceLevel: pb.RunOptions_FULL_TRACE}, metadata)
	for _, device := range metadata.GetStepStats().GetDevStats() {
		for _, n := range device.GetNodeStats() {
			start := cmp.Or(n.GetAllStartNanos(), n.GetAllStartMicros()*int64(time.Microsecond))
			took := cmp.Or(n.GetAllEndRelNanos(), n.GetAllEndRelMicros()*int64(time.Microsecond))
			timings = append(timings, Timing{device.GetDevice(), n.GetNodeName(), time.Unix(0, start), time.Duration(took)})
		}
	}
	return results, timings, err
}

func (s *Session) run(ctx context.Context, feeds Feeds, fetches []graph.Output, targets []*graph.Node,
	options *pb.RunOptions, metadata *pb.RunMetadata,
) ([]*tensor.Tensor, error) {
	fed, values, err := feeds.inOrder()
	if err != nil {
		return nil, err
	}
	ends := sessions.Ends{Feeds: fed, Fetches: coreOutputs(fetches), Targets: coreNodes(targets)}
	return publicTensors(s.core().Run(ctx, ends, values, options, metadata))
}

// Extend takes in the graph as it is now. From then on runs no longer do so by themselves, so nodes can be added and
// edited out of their sight.
func (s *Session) Extend(ctx context.Context) error { return s.core().Extend(ctx) }

// Devices returns the full names of the devices that nodes can ask for.
func (s *Session) Devices(ctx context.Context) (names []string, err error) {
	devices, err := s.core().Devices(ctx)
	for _, d := range devices {
		names = append(names, d.GetName())
	}
	return names, err
}

// Close cancels the runs in progress, waits for them, and drops the session's state. Later calls do nothing.
func (s *Session) Close() error { return s.core().Close() }

// inOrder lists the feeds in the order of the graph, so that runs with the same ones share a plan.
func (f Feeds) inOrder() ([]graphdef.Output, []*dense.Tensor, error) {
	outputs, values := make([]graphdef.Output, 0, len(f)), make([]*dense.Tensor, len(f))
	for o := range f {
		if err := o.Node.Err(); err != nil {
			return nil, nil, err
		}
		outputs = append(outputs, coreOutput(o))
	}
	slices.SortFunc(outputs, func(a, b graphdef.Output) int { return cmp.Or(a.Node.ID()-b.Node.ID(), a.Index-b.Index) })
	for i, o := range outputs {
		values[i] = (*dense.Tensor)(f[(*graph.Node)(o.Node).Output(o.Index)])
	}
	return outputs, values, nil
}

func coreOutput(o graph.Output) graphdef.Output {
	return graphdef.Output{Node: (*graphdef.Node)(o.Node), Index: o.Index}
}

func coreOutputs(outputs []graph.Output) []graphdef.Output {
	converted := make([]graphdef.Output, len(outputs))
	for i, o := range outputs {
		converted[i] = coreOutput(o)
	}
	return converted
}

func coreNodes(nodes []*graph.Node) (converted []*graphdef.Node) {
	for _, n := range nodes {
		converted = append(converted, (*graphdef.Node)(n))
	}
	return converted
}

func publicTensors(results []*dense.Tensor, err error) ([]*tensor.Tensor, error) {
	if err != nil {
		return nil, err
	}
	converted := make([]*tensor.Tensor, len(results))
	for i, t := range results {
		converted[i] = (*tensor.Tensor)(t)
	}
	return converted, nil
}
