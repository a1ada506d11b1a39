package sessions

import (
	"context"
	"strings"
	"time"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/passes"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
)

// placement says where the nodes of a run are.
type placement struct {
	first   string
	devices map[string]string // By node.
	graphs  []*pb.GraphDef    // One for each device that is used.
}

func (l *local) place(item passes.Item) (*placement, error) {
	options := partition.Options{Soft: true, Limits: l.envs[0].Limits}
	for _, d := range l.devices {
		options.Devices = append(options.Devices, partition.Device{Name: d.GetName(), Incarnation: d.GetIncarnation()})
	}
	// The compiler has settled on devices already, also for names that fit no task here.
	def := &pb.GraphDef{Library: item.Graph.GetLibrary(), Versions: item.Graph.GetVersions()}
	for _, n := range item.Graph.GetNode() {
		placed := &pb.NodeDef{Name: n.GetName(), Op: n.GetOp(), Input: n.GetInput(), Attr: n.GetAttr()}
		if env, err := l.env(n.GetDevice()); err == nil && n.GetDevice() != "" {
			placed.Device = env.Device
		}
		def.Node = append(def.Node, placed)
	}
	request := partition.Request{Feeds: item.Feeds, Fetches: item.Fetches, Targets: item.Targets}
	tasks, err := partition.Graph(def, nil, request, options)
	if err != nil {
		return nil, err
	}
	p := &placement{first: l.envs[0].Device, devices: map[string]string{}}
	byDevice := map[string]*pb.GraphDef{}
	for _, task := range tasks {
		for _, n := range task.Graph.GetNode() {
			on := n.GetDevice()
			if byDevice[on] == nil {
				byDevice[on] = &pb.GraphDef{Library: task.Graph.GetLibrary(), Versions: def.GetVersions()}
				p.graphs = append(p.graphs, byDevice[on])
			}
			p.devices[n.GetName()], byDevice[on].Node = on, append(byDevice[on].Node, n)
		}
	}
	return p, nil
}

// deviceOf also places the nodes of a loop's or a branch's function, which are named after their caller.
func (p *placement) deviceOf(node string) string {
	for p.devices[node] == "" {
		at := strings.LastIndexByte(node, '/')
		if at < 0 {
			return p.first
		}
		node = node[:at]
	}
	return p.devices[node]
}

// report returns a context whose run fills in what the options ask for.
func (p *placement) report(ctx context.Context, options *pb.RunOptions, metadata *pb.RunMetadata) context.Context {
	if options.GetOutputPartitionGraphs() {
		metadata.PartitionGraphs = p.graphs
	}
	if options.GetTraceLevel() == pb.RunOptions_NO_TRACE {
		return ctx
	}
	metadata.StepStats = new(pb.StepStats)
	byDevice := map[string]*pb.DeviceStepStats{}
	return plan.Observe(ctx, func(n *ir.Node, start time.Time, took time.Duration) {
		on := p.deviceOf(n.Name)
		if byDevice[on] == nil {
			byDevice[on] = &pb.DeviceStepStats{Device: on}
			metadata.StepStats.DevStats = append(metadata.StepStats.DevStats, byDevice[on])
		}
		byDevice[on].NodeStats = append(byDevice[on].NodeStats, &pb.NodeExecStats{
			NodeName: n.Name, TimelineLabel: n.Name + " = " + n.Op + "()",
			AllStartMicros: start.UnixMicro(), OpEndRelMicros: took.Microseconds(), AllEndRelMicros: took.Microseconds(),
			AllStartNanos: start.UnixNano(), OpEndRelNanos: took.Nanoseconds(), AllEndRelNanos: took.Nanoseconds(),
		})
	})
}
