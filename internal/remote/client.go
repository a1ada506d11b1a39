// Package remote makes the devices of a cluster's tasks, Tenon's or TensorFlow's, devices of an eager context.
//
// The client serves nothing: it sends tensors with its requests, fetches them in responses, and leaves a function that
// spans tasks to one of them. Each task has a queue, whose requests are streamed in order without waiting for answers.
package remote

import (
	"context"
	"crypto/tls"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// Config is how a client talks to its tasks.
type Config struct {
	TLS *tls.Config // Nil for plain text.
	// KeepAlive is how long a task keeps the client's state without hearing from it. It must be whole seconds,
	// and zero is for ever.
	KeepAlive time.Duration
	// Evict has each task drop the state of its other clients.
	Evict bool
}

// Client ties an eager context to a cluster. It is safe for concurrent use.
type Client struct {
	config  Config
	context *engine.Context
	id      uint64
	lastOp  atomic.Int64
	current atomic.Pointer[membership]
	life    context.Context
	end     context.CancelFunc

	turn chan struct{} // Holds a token during an update, and while a failed one is undone. It guards view.
	view uint64        // Above that of every task.
}

// membership is the cluster at one time. It never changes.
type membership struct {
	server  *pb.ServerDef
	tasks   map[string]*task
	devices map[string]*Device
}

// Connect adds to c the devices of the tasks in a server's cluster. If the server names a job, c is that task, and its
// CPUs take the name.
func Connect(ctx context.Context, c *engine.Context, server *pb.ServerDef, config Config) (*Client, error) {
	client := &Client{config: config, context: c, id: uint64(rpc.NewID()), turn: make(chan struct{}, 1)}
	client.life, client.end = context.WithCancel(context.Background())
	client.current.Store(new(membership))
	if err := client.Update(ctx, server); err != nil {
		return nil, err
	}
	return client, nil
}

// Server returns the definition that is in force, which must not be modified.
func (c *Client) Server() *pb.ServerDef { return c.current.Load().server }

func errClosed() error {
	return status.Errorf(status.Cancelled, "the cluster's client has been closed")
}

// Alive reports whether the task of a name such as /job:worker/task:1 answers before ctx ends.
func (c *Client) Alive(ctx context.Context, name string) (bool, error) {
	parsed, err := device.ParseName(name)
	if err != nil {
		return false, err
	}
	if c.life.Err() != nil {
		return false, errClosed()
	}
	m := c.current.Load()
	index, numbered := parsed.Task()
	replica, _ := parsed.Replica()
	full := rpc.TaskName(parsed.Job(), index)
	t := m.tasks[full]
	switch {
	case !numbered || replica != 0 || t == nil && full != ownTask(m.server):
		return false, ops.Invalidf("want the name of one of the tasks %v, got %q", slices.Sorted(maps.Keys(m.tasks)), name)
	case t == nil:
		return true, nil
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	_, err = rpc.GetStatus.Call(ctx, t.peer, new(cpb.GetStatusRequest))
	if code := status.CodeOf(err); code == status.Unavailable || code == status.DeadlineExceeded {
		return false, nil
	}
	return err == nil, status.Annotate(err, "asking %s", full)
}

// ownTask returns the name of the task that the context is, or "".
func ownTask(server *pb.ServerDef) string {
	if server.GetJobName() == "" {
		return ""
	}
	return rpc.TaskName(server.GetJobName(), int(server.GetTaskIndex()))
}

// bounded gives a context that has no deadline one of a minute, so that an absent task hangs nobody.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Minute)
}

// Close fails the calls in flight, has the tasks drop the client's state, and takes their devices from the context.
func (c *Client) Close() {
	c.end()
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	old := c.current.Swap(new(membership))
	c.dismiss(context.Background(), slices.Collect(maps.Values(old.tasks)), errClosed())
	if ownTask(old.server) != "" {
		c.context.SetProcess(device.Name{})
	}
}

// dismiss ends tasks with a cause, and removes their devices.
func (c *Client) dismiss(ctx context.Context, tasks []*task, cause error) {
	var wg sync.WaitGroup
	for _, t := range tasks {
		wg.Go(func() { t.close(ctx, cause) })
	}
	wg.Wait()
	for _, t := range tasks {
		for _, d := range t.devices {
			if d.added.Load() {
				_ = c.context.RemoveDevice(d.Name()) // It fails only if the context's owner has just done it.
			}
		}
	}
}
