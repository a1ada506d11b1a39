package remote

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// farewell is how long a task has to answer a call that only tidies up. Its context expires anyway.
var farewell = 2 * time.Second

// task is one run of one process, with the client's context on it. A restart makes another.
type task struct {
	client *Client
	name   string
	job    string
	index  int32
	dialer *rpc.Dialer
	peer   rpc.Peer

	devices    []*Device
	hasContext atomic.Bool
	view       atomic.Uint64

	queue     queue
	lanes     chan lane // The idle ones.
	litter    litter
	functions functions

	life    context.Context
	end     context.CancelCauseFunc
	closing sync.Once
	running sync.WaitGroup
}

func (c *Client) newTask(job string, index int32, address string) *task {
	t := &task{client: c, name: rpc.TaskName(job, int(index)), job: job, index: index, dialer: rpc.NewDialer(c.config.TLS)}
	t.peer = t.dialer.Peer(address)
	t.life, t.end = context.WithCancelCause(context.Background())
	t.queue.init(t)
	t.lanes, t.litter.wake = make(chan lane, mostIdleLanes), make(chan struct{}, 1)
	return t
}

func (t *task) blame(err error) error {
	return status.Annotate(err, "%s at %s", t.name, t.peer.Address())
}

// discover waits for the process, and learns its devices.
func (t *task) discover(ctx context.Context) error {
	response, err := rpc.GetStatus.CallWhenUp(ctx, t.peer, new(cpb.GetStatusRequest))
	if status.CodeOf(err) == status.DeadlineExceeded {
		return status.Errorf(status.Unavailable, "it did not answer in time")
	}
	for _, attributes := range response.GetDeviceAttributes() {
		name, _ := device.ParseName(attributes.GetName())
		if !name.Full() || name.String() != attributes.GetName() || rpc.TaskOf(name.String()) != t.name {
			return ops.Invalidf("the process there has the device %q; start it with the job and the index that the "+
				"cluster gives it", attributes.GetName())
		}
		t.devices = append(t.devices, &Device{task: t, attributes: attributes})
	}
	if err == nil && len(t.devices) == 0 {
		return status.Errorf(status.FailedPrecondition, "it has no devices")
	}
	return err
}

func (t *task) sameProcess(other *task) bool {
	return t.peer.Address() == other.peer.Address() &&
		t.devices[0].attributes.GetIncarnation() == other.devices[0].attributes.GetIncarnation()
}

// describe returns a cluster as t is to see it.
func (t *task) describe(m *membership) (server *pb.ServerDef, devices []*pb.DeviceAttributes) {
	server = proto.CloneOf(m.server)
	server.JobName, server.TaskIndex, server.Protocol, server.Port = t.job, t.index, "grpc", 0
	for _, name := range slices.Sorted(maps.Keys(m.devices)) {
		devices = append(devices, m.devices[name].attributes)
	}
	return server, devices
}

func (t *task) create(ctx context.Context, m *membership, view uint64) error {
	request := &cpb.CreateContextRequest{
		ContextId: t.client.id, ContextViewId: view, KeepAliveSecs: int64(t.client.config.KeepAlive / time.Second),
		LazyCopyRemoteFunctionInputs: true, ClearExistingContexts: t.client.config.Evict,
	}
	request.ServerDef, request.ClusterDeviceAttributes = t.describe(m)
	t.hasContext.Store(true) // A call that fails may have arrived.
	t.view.Store(view)
	_, err := rpc.CreateContext.Call(ctx, t.peer, request)
	return err
}

// inform tells a task that has the context of another cluster. It asks for the view, since an earlier update may or
// may not have arrived.
func (t *task) inform(ctx context.Context, m *membership) error {
	alive, err := rpc.KeepAlive.Call(ctx, t.peer, &cpb.KeepAliveRequest{ContextId: t.client.id})
	if err != nil {
		return err
	}
	request := &cpb.UpdateContextRequest{ContextId: t.client.id, ContextViewId: alive.GetContextViewId() + 1}
	request.ServerDef, request.ClusterDeviceAttributes = t.describe(m)
	t.view.Store(request.GetContextViewId())
	_, err = rpc.UpdateContext.Call(ctx, t.peer, request)
	return err
}

func (t *task) start() {
	t.running.Go(t.queue.serve)
	t.running.Go(t.keepAlive)
	t.running.Go(t.sweep)
}

// keepAlive ignores failures: the next op reports them, to someone who can act.
func (t *task) keepAlive() {
	period := t.client.config.KeepAlive / 3
	for period > 0 && t.pause(period) {
		ctx, cancel := context.WithTimeout(t.life, period)
		_, _ = rpc.KeepAlive.Call(ctx, t.peer, &cpb.KeepAliveRequest{ContextId: t.client.id})
		cancel()
	}
}

// pause reports whether the task is still open after a while.
func (t *task) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-t.life.Done():
		return false
	}
}

// close fails what is in flight, and all that follows, with a cause.
func (t *task) close(ctx context.Context, cause error) {
	t.closing.Do(func() {
		t.end(cause)
		t.running.Wait()
		t.queue.abandon()
		if t.hasContext.Load() {
			ctx, cancel := context.WithTimeout(ctx, farewell)
			defer cancel()
			request := &cpb.CloseContextRequest{ContextId: t.client.id, ContextViewId: t.view.Load()}
			_, _ = rpc.CloseContext.Call(ctx, t.peer, request) // It may well be down.
		}
		t.dialer.Close()
	})
}
