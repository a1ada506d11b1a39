// Package sessions runs the parts of a graph that callers ask for, as the graph grows, here or on a server. The
// package session is its public face.
package sessions

import (
	"context"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Request names the part of a graph to run.
type Request struct {
	Feeds, Fetches []string // Tensors.
	Targets        []string // Nodes.
}

// Runtime is where a session's state is, and its graph runs. It is safe for concurrent use.
type Runtime interface {
	// Update gives it the graph as that is now, which begins with the nodes that it had. Calls come one at a time.
	Update(ctx context.Context, graph *pb.GraphDef) error
	Prepare(ctx context.Context, r Request) (Step, error)
	// Start begins a partial run, which lasts at most as long as life.
	Start(ctx, life context.Context, r Request) (Stages, error)
	Devices(ctx context.Context) ([]*pb.DeviceAttributes, error)
	// Close is called once, when nothing is running.
	Close() error
}

// Step is a run that is ready. It only borrows the inputs, and its results are the caller's. The options may be nil.
// It fills in the metadata unless that is nil.
type Step func(ctx context.Context, inputs []*dense.Tensor, options *pb.RunOptions, metadata *pb.RunMetadata) (
	[]*dense.Tensor, error)

// Stages is a partial run, whose inputs and results are given by their places in its request.
type Stages interface {
	Run(ctx context.Context, inputs map[int]*dense.Tensor, fetches []int) ([]*dense.Tensor, error)
	Close()
}

// Options say how a session runs.
type Options struct {
	Config  *pb.ConfigProto // May be nil.
	Folders []string        // Those that ops may read and write.
	Print   func(text string)
	Limits  limits.Limits
	// Connect makes the runtime, and is nil for one in this process.
	Connect func(config *pb.ConfigProto) Runtime
}

// Option changes Options. Packages above the public one make theirs with NewOption.
type Option struct{ apply func(*Options) error }

// NewOption returns an option.
func NewOption(apply func(*Options) error) Option { return Option{apply} }

// Apply changes o. The zero Option leaves it.
func (option Option) Apply(o *Options) error {
	if option.apply == nil {
		return nil
	}
	return option.apply(o)
}
