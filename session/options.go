package session

import (
	"log/slog"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/sessions"
)

// Option changes how a session runs. Later ones override earlier ones.
type Option sessions.Option

func option(apply func(o *sessions.Options) error) Option { return Option(sessions.NewOption(apply)) }

func collect(options []Option) (sessions.Options, error) {
	o := sessions.Options{Config: new(pb.ConfigProto)}
	for _, each := range options {
		if err := sessions.Option(each).Apply(&o); err != nil {
			return o, err
		}
	}
	return o, nil
}

// WithConfig takes a serialized ConfigProto. A local session heeds device_count["CPU"], allow_soft_placement,
// intra_op_parallelism_threads and operation_timeout_in_ms, and accepts the rest. A server is given all of it.
func WithConfig(configProto []byte) Option {
	config := new(pb.ConfigProto)
	err := graphdef.Unmarshal(configProto, config)
	return option(func(o *sessions.Options) error {
		proto.Merge(o.Config, config)
		return err
	})
}

func withCount(what string, n int, config func(n int32) *pb.ConfigProto) Option {
	return option(func(o *sessions.Options) error {
		if n < 0 || n > math.MaxInt32 {
			return ops.Invalidf("there can't be %d %s", n, what)
		}
		proto.Merge(o.Config, config(int32(n)))
		return nil
	})
}

// WithCPUs gives the session the devices CPU:0 to CPU:n-1, in place of one. They share the machine's cores.
func WithCPUs(n int) Option {
	return withCount("CPUs", n, func(n int32) *pb.ConfigProto {
		return &pb.ConfigProto{DeviceCount: map[string]int32{"CPU": n}}
	})
}

// WithThreads limits the threads that one op uses. The default is GOMAXPROCS.
func WithThreads(n int) Option {
	return withCount("threads", n, func(n int32) *pb.ConfigProto { return &pb.ConfigProto{IntraOpParallelismThreads: n} })
}

// WithSoftPlacement runs a node that asks for an absent device on a CPU. Otherwise that is INVALID_ARGUMENT.
func WithSoftPlacement() Option {
	return option(func(o *sessions.Options) error {
		o.Config.AllowSoftPlacement = true
		return nil
	})
}

// WithFileAccess lets the ops of a local session read and write files in these folders. By default they can only read
// the folder of a loaded model.
func WithFileAccess(folders ...string) Option {
	folders = slices.Clone(folders)
	return option(func(o *sessions.Options) error {
		o.Folders = append(o.Folders, folders...)
		return nil
	})
}

// WithLimits raises or lowers what a run of a local session may take. A server has limits of its own.
func WithLimits(l eager.Limits) Option {
	return option(func(o *sessions.Options) error {
		o.Limits = limits.Limits(l)
		return nil
	})
}

// WithLogger takes what the print ops of a local session print, which is otherwise dropped.
func WithLogger(logger *slog.Logger) Option {
	return option(func(o *sessions.Options) error {
		if o.Print = nil; logger != nil {
			o.Print = func(text string) { logger.Info(text) }
		}
		return nil
	})
}
