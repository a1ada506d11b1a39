package worker

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/rpc"
)

// view is the cluster as one client describes it. It may name this task otherwise than other clients do. It never
// changes.
type view struct {
	serial  int64 // Tells it from other views.
	task    string
	device  string
	server  *pb.ServerDef
	peers   rpc.Tasks
	limits  limits.Limits
	devices []*pb.DeviceAttributes // Those that functions may use. The first is this task's.
}

func (w *Worker) newView(server *pb.ServerDef, devices []*pb.DeviceAttributes) *view {
	named, listed := server, server
	if server.GetJobName() == "" {
		named = w.config.Server
	}
	if len(server.GetCluster().GetJob()) == 0 {
		listed = w.config.Server
	}
	v := &view{
		serial: rpc.NewID(), task: rpc.TaskName(named.GetJobName(), int(named.GetTaskIndex())), server: server,
		peers: w.config.Dialer.Tasks(listed.GetCluster()), limits: w.config.Limits,
	}
	v.device = v.task + "/device:CPU:0"
	own := &pb.DeviceAttributes{Name: v.device, DeviceType: "CPU", Incarnation: w.incarnation, XlaGlobalId: -1}
	others := slices.DeleteFunc(slices.Clone(devices), func(d *pb.DeviceAttributes) bool { return v.has(d.GetName()) })
	v.devices = append([]*pb.DeviceAttributes{own}, others...)
	return v
}

func (v *view) own() []*pb.DeviceAttributes { return v.devices[:1] }

// has reports whether a device with this full name is on this task.
func (v *view) has(name string) bool { return rpc.TaskOf(name) == v.task }

// admit returns an error unless a name, which may be partial, fits this task's device.
func (v *view) admit(requested string) error {
	if requested == v.device {
		return nil
	}
	wanted, err := device.ParseName(requested)
	if own, _ := device.ParseName(v.device); err == nil && !wanted.Matches(own) {
		return ops.Invalidf("an op for %s has come to a task whose only device is %s", requested, v.device)
	}
	return err
}

// placement says where the nodes of a call with a config may go.
func (v *view) placement(config *pb.ConfigProto) partition.Options {
	o := partition.Options{
		Soft:   config.GetAllowSoftPlacement() || v.server.GetDefaultSessionConfig().GetAllowSoftPlacement(),
		Limits: v.limits,
	}
	for _, d := range v.devices {
		o.Devices = append(o.Devices, partition.Device{Name: d.GetName(), Incarnation: d.GetIncarnation()})
	}
	return o
}

// reach returns a step's rendezvous, extended to what other tasks send.
func (v *view) reach(step int64, local rendezvous.Rendezvous) rendezvous.Rendezvous {
	pull := func(ctx context.Context, key rendezvous.Key) (*dense.Tensor, error) {
		peer, err := v.peers.Of(key.Sender)
		if err != nil {
			return nil, err
		}
		return peer.Pull(ctx, step, key.String())
	}
	return rendezvous.Remote{Rendezvous: local, IsLocal: v.has, Pull: pull}
}
