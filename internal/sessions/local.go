package sessions

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/passes"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/resource"
)

const (
	mostCPUs = 1024
	// nominalMemory is what TensorFlow too reports for a CPU. It limits nothing.
	nominalMemory = 256 << 20
)

// CPU describes a device of this process.
func CPU(name string) *pb.DeviceAttributes {
	return &pb.DeviceAttributes{Name: name, DeviceType: "CPU", MemoryLimit: nominalMemory, Incarnation: rand.Uint64() | 1}
}

// local is the runtime in this process. Each of its CPUs has resources of its own.
type local struct {
	config  dataflow.Config
	soft    bool
	devices []*pb.DeviceAttributes
	envs    []*ops.Env
	current atomic.Pointer[edition]
}

// edition is the graph at one time.
type edition struct {
	def    *pb.GraphDef
	source func() (*dataflow.Source, error)
}

func newLocal(o Options, files ops.Files) (*local, error) {
	cpus, given := o.Config.GetDeviceCount()["CPU"]
	if !given {
		cpus = 1
	}
	if cpus < 1 || cpus > mostCPUs {
		return nil, ops.Invalidf("want from 1 to %d CPU devices, got %d", mostCPUs, cpus)
	}
	l := &local{soft: o.Config.GetAllowSoftPlacement()}
	config := plan.Config{
		Env:     ops.Env{Files: files, Print: o.Print, Limits: o.Limits, Collectives: new(collective.Runtime)},
		Threads: max(int(o.Config.GetIntraOpParallelismThreads()), 0),
	}.WithCompiler()
	for i := range cpus {
		env := config.Env
		env.Device, env.Resources = fmt.Sprint("/job:localhost/replica:0/task:0/device:CPU:", i), new(resource.Manager)
		l.devices, l.envs = append(l.devices, CPU(env.Device)), append(l.envs, &env)
	}
	l.config = dataflow.Config{Config: config, Device: l.env}
	return l, nil
}

// env returns the environment of the first device that a name fits.
func (l *local) env(requested string) (*ops.Env, error) {
	if requested == "" {
		return l.envs[0], nil
	}
	wanted, err := device.ParseName(requested)
	if err != nil {
		return nil, err
	}
	for _, env := range l.envs {
		if name, _ := device.ParseName(env.Device); wanted.Matches(name) {
			return env, nil
		}
	}
	if l.soft {
		return l.envs[0], nil
	}
	return nil, ops.Invalidf("there is no device %q among the session's %d CPUs; allow soft placement to run on a CPU",
		requested, len(l.envs))
}

func (l *local) newEdition(def *pb.GraphDef) *edition {
	return &edition{def, sync.OnceValues(func() (*dataflow.Source, error) {
		return dataflow.NewSource(def, nil, l.config)
	})}
}

func (l *local) Update(_ context.Context, def *pb.GraphDef) error {
	l.current.Store(l.newEdition(def))
	return nil
}

// compile also returns what it has compiled, which users' passes may have rewritten.
func (l *local) compile(ctx context.Context, r Request, partial bool) (*dataflow.Executable, passes.Item, error) {
	e := l.current.Load()
	item := passes.Item{Graph: e.def, Feeds: r.Feeds, Fetches: r.Fetches, Targets: r.Targets}
	if passes.Any() {
		var err error
		if item, err = passes.Graph(ctx, item); err != nil {
			return nil, item, err
		}
		e = l.newEdition(item.Graph)
	}
	source, err := e.source()
	if err != nil {
		return nil, item, err
	}
	executable, err := source.Compile(ctx,
		dataflow.Request{Feeds: item.Feeds, Fetches: item.Fetches, Targets: item.Targets, Partial: partial})
	return executable, item, err
}

func (l *local) Prepare(ctx context.Context, r Request) (Step, error) {
	executable, item, err := l.compile(ctx, r, false)
	if err != nil {
		return nil, err
	}
	placement := sync.OnceValues(func() (*placement, error) { return l.place(item) })
	return func(ctx context.Context, inputs []*dense.Tensor, options *pb.RunOptions, metadata *pb.RunMetadata) (
		[]*dense.Tensor, error,
	) {
		if metadata != nil && (options.GetTraceLevel() != pb.RunOptions_NO_TRACE || options.GetOutputPartitionGraphs()) {
			p, err := placement()
			if err != nil {
				return nil, err
			}
			ctx = p.report(ctx, options, metadata)
		}
		results, err := executable.Run(ctx, nil, inputs)
		if err == nil && !executable.IsOnePlan() {
			unshare(results)
		}
		return results, err
	}, nil
}

// unshare copies results of the scheduler, which may be its constants or the inputs, since callers may write theirs.
func unshare(results []*dense.Tensor) {
	for i, t := range results {
		results[i] = t.Clone()
	}
}

type localStages struct{ *dataflow.Partial }

func (s localStages) Run(ctx context.Context, inputs map[int]*dense.Tensor, fetches []int) ([]*dense.Tensor, error) {
	results, err := s.Partial.Run(ctx, inputs, fetches)
	unshare(results)
	return results, err
}

func (l *local) Start(ctx, life context.Context, r Request) (Stages, error) {
	executable, _, err := l.compile(ctx, r, true)
	if err != nil {
		return nil, err
	}
	partial, err := executable.Start(life, nil)
	return localStages{partial}, err
}

func (l *local) Devices(context.Context) ([]*pb.DeviceAttributes, error) { return l.devices, nil }

func (l *local) Close() error {
	l.current.Store(nil)
	for _, env := range l.envs {
		env.Resources.Close()
	}
	return nil
}
