package remote

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fanout"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Update makes a server's cluster the client's, all or nothing. A task keeps its state if it has the same address, and
// has neither been restarted nor dropped the context. Those that aren't up are waited for, until ctx ends.
func (c *Client) Update(ctx context.Context, server *pb.ServerDef) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return status.Annotate(ctx.Err(), "waiting for another update")
	}
	if c.life.Err() != nil {
		<-c.turn
		return errClosed()
	}
	u := c.newUpdate(server)
	err := u.prepare(ctx)
	if err == nil {
		defer func() { <-c.turn }()
		return u.commit(ctx)
	}
	undone := make(chan struct{})
	go func() { // The caller's time may be up, and the next update must wait for this all the same.
		u.undo()
		<-c.turn
		close(undone)
	}()
	select {
	case <-undone:
	case <-ctx.Done():
	}
	return err
}

// update is one change of a client's cluster.
type update struct {
	*Client
	old, next *membership
	view      uint64 // That of the tasks which join.

	mu       sync.Mutex
	joining  []*task
	informed []*task // Those that stay, and may have heard of the next cluster.
}

func (c *Client) newUpdate(server *pb.ServerDef) *update {
	u := &update{Client: c, old: c.current.Load(), view: c.view}
	u.next = &membership{server: proto.CloneOf(server), tasks: map[string]*task{}, devices: map[string]*Device{}}
	c.view += 2 // A task that stays may be updated, and then put back.
	return u
}

// prepare finds every task before it tells any of them, since an absent one is the usual reason for failing.
func (u *update) prepare(ctx context.Context) error {
	var candidates []*task
	for _, job := range u.next.server.GetCluster().GetJob() {
		for index, address := range job.GetTasks() {
			if rpc.TaskName(job.GetName(), int(index)) != ownTask(u.next.server) {
				candidates = append(candidates, u.newTask(job.GetName(), index, address))
			}
		}
	}
	u.joining = slices.Clone(candidates)
	if err := fanout.Each(ctx, candidates, nil, u.find); err != nil {
		return err
	}
	if err := u.checkNames(); err != nil {
		return err
	}
	u.chooseLeader()
	err := fanout.Each(ctx, u.joining, nil, func(ctx context.Context, t *task) error {
		return t.blame(t.create(ctx, u.next, u.view))
	})
	if err != nil {
		return err
	}
	u.informed = slices.DeleteFunc(slices.Collect(maps.Values(u.next.tasks)), func(t *task) bool {
		return u.old.tasks[t.name] != t
	})
	return fanout.Each(ctx, u.informed, nil, func(ctx context.Context, t *task) error {
		return t.blame(t.inform(ctx, u.next))
	})
}

// find puts a candidate into the next cluster, or else the task that it turns out to be.
func (u *update) find(ctx context.Context, t *task) error {
	if err := t.discover(ctx); err != nil {
		return t.blame(err)
	}
	chosen, known := t, u.old.tasks[t.name]
	if known != nil && known.sameProcess(t) && known.life.Err() == nil {
		_, err := rpc.KeepAlive.Call(ctx, t.peer, &cpb.KeepAliveRequest{ContextId: u.id})
		switch code := status.CodeOf(err); {
		case err == nil:
			chosen = known
			t.close(ctx, errClosed())
		case code != status.Aborted && code != status.InvalidArgument: // Those say that the context has expired.
			return t.blame(err)
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if chosen == known {
		u.joining = slices.DeleteFunc(u.joining, func(other *task) bool { return other == t })
	}
	u.next.tasks[t.name] = chosen
	for _, d := range chosen.devices {
		u.next.devices[d.Name()] = d
	}
	return nil
}

// checkNames sees to it that the context will take the new devices.
func (u *update) checkNames() error {
	if u.old.server != nil && ownTask(u.old.server) != ownTask(u.next.server) {
		return ops.Invalidf("the context is the task %q, and an update can't make it %q", ownTask(u.old.server),
			ownTask(u.next.server))
	}
	for name := range u.next.devices {
		if _, _, err := u.context.Device(name); err == nil && u.old.devices[name] == nil {
			return status.Errorf(status.AlreadyExists,
				"the context has a device %s already; use another context, or another name for the job", name)
		}
	}
	return nil
}

// chooseLeader names the task at which collectives meet. It is the same for as long as it is in the cluster.
func (u *update) chooseLeader() {
	server := u.next.server
	if server.DefaultSessionConfig == nil {
		server.DefaultSessionConfig = new(pb.ConfigProto)
	}
	config := server.GetDefaultSessionConfig()
	if config.Experimental == nil {
		config.Experimental = new(pb.ConfigProto_Experimental)
	}
	leader := u.old.server.GetDefaultSessionConfig().GetExperimental().GetCollectiveGroupLeader()
	if u.next.tasks[leader] == nil && len(u.next.tasks) > 0 {
		leader = slices.Min(slices.Collect(maps.Keys(u.next.tasks)))
	}
	config.Experimental.CollectiveGroupLeader = cmp.Or(config.GetExperimental().GetCollectiveGroupLeader(), leader)
	// An op in a function goes to its resources, whatever device it asks for, as one outside does.
	config.AllowSoftPlacement = true
}

func (u *update) undo() {
	ctx, cancel := context.WithTimeout(u.life, farewell)
	defer cancel()
	var wg sync.WaitGroup
	for _, t := range u.informed {
		wg.Go(func() { _ = t.inform(ctx, u.old) }) // The update's own error has told of a task that fails.
	}
	u.dismiss(context.Background(), u.joining, errClosed())
	wg.Wait()
}

// commit fails only if the context has been closed, or given a device of the cluster, meanwhile.
func (u *update) commit(ctx context.Context) (err error) {
	var leaving []*task
	for name, t := range u.old.tasks {
		if u.next.tasks[name] != t {
			leaving = append(leaving, t)
		}
	}
	for _, t := range leaving {
		// The context that is now at its address is that of its successor.
		if slices.ContainsFunc(u.joining, func(next *task) bool { return next.peer.Address() == t.peer.Address() }) {
			t.hasContext.Store(false)
		}
	}
	u.current.Store(u.next)
	u.dismiss(ctx, leaving, ops.Invalidf("the task has been restarted or removed from the cluster, and its state is gone"))
	if own, _ := device.ParseName(ownTask(u.next.server)); own != (device.Name{}) && u.old.server == nil {
		u.context.SetProcess(own)
	}
	slices.SortFunc(u.joining, func(a, b *task) int { return cmp.Or(cmp.Compare(a.job, b.job), int(a.index-b.index)) })
	for _, t := range u.joining {
		t.start()
		for _, d := range t.devices {
			d.added.Store(true)
			err = cmp.Or(err, u.context.AddDevice(d))
		}
	}
	for _, t := range u.joining {
		if u.old.tasks[t.name] != nil {
			u.reintroduce(ctx, t)
		}
	}
	return err
}

// reintroduce waits a little for the tasks that stay to reach one that is back. TensorFlow's refuse to call an address
// that has just been down, for a second or so, which would fail the first ops after the update.
func (u *update) reintroduce(ctx context.Context, back *task) {
	ctx, cancel := context.WithTimeout(ctx, 2*farewell)
	defer cancel()
	probe, err := back.devices[0].CopyIn(ctx, (*tensor.Tensor)(dense.Scalar(true)))
	if err != nil {
		return
	}
	// An op will report what is still wrong.
	_ = fanout.Each(ctx, u.informed, nil, func(ctx context.Context, t *task) error {
		for {
			copied, err := t.devices[0].pull(ctx, probe.(*value))
			if err == nil {
				copied.(*value).Release()
			}
			if status.CodeOf(err) != status.Unavailable || !t.pause(50*time.Millisecond) {
				return nil
			}
		}
	})
}
