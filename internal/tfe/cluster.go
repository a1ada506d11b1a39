package tfe

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/collective"
	peers "github.com/tenon-ml/tenon/internal/collective/remote"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/remote"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// membership is a context's place in a cluster.
type membership struct {
	client atomic.Pointer[remote.Client] // Nil unless ops can go to other tasks.

	mu   sync.Mutex  // Held while anything changes.
	host *peers.Host // Nil unless collectives can reach other tasks.
	task string
}

// Joining is how a context ties itself to a cluster.
type Joining struct {
	remote.Config
	Timeout time.Duration // For each try. Zero is the client's default.
	Retries int
}

// Task returns the name of the task that c is, or "" outside a cluster.
func (c *Context) Task() string {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	return c.cluster.task
}

// ownAddress checks that a server is one of its cluster's tasks.
func ownAddress(server *pb.ServerDef) (task, address string, err error) {
	task = rpc.TaskName(server.GetJobName(), int(server.GetTaskIndex()))
	if protocol := server.GetProtocol(); protocol != "grpc" && protocol != "" {
		return "", "", status.Errorf(status.NotFound, "the ServerDef has the protocol %q, and only grpc is known", protocol)
	}
	for _, job := range server.GetCluster().GetJob() {
		if address, ok := job.GetTasks()[server.GetTaskIndex()]; ok && job.GetName() == server.GetJobName() {
			return task, address, nil
		}
	}
	return "", "", ops.Invalidf("the ServerDef is that of %s, which is not in its cluster", task)
}

func within(timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(context.Background())
	}
	return context.WithTimeout(context.Background(), timeout)
}

// Join makes c a task of a cluster, in place of any that it was in, and adds the other tasks' devices. It listens on
// its address only if the server names a leader for collectives.
func (c *Context) Join(server *pb.ServerDef, j Joining) error {
	task, _, err := ownAddress(server)
	if err != nil {
		return err
	}
	m := &c.cluster
	m.mu.Lock()
	defer m.mu.Unlock()
	c.disconnect()
	var client *remote.Client
	for try := 0; client == nil && try <= max(j.Retries, 0); try++ {
		ctx, cancel := within(j.Timeout)
		client, err = remote.Connect(ctx, c.Engine, server, j.Config)
		cancel()
	}
	if err != nil {
		return err
	}
	m.client.Store(client)
	if m.task = task; leaderOf(server) != "" {
		if err = c.serveCollectives(server); err != nil {
			c.disconnect()
		}
	}
	return err
}

func leaderOf(server *pb.ServerDef) string {
	return server.GetDefaultSessionConfig().GetExperimental().GetCollectiveGroupLeader()
}

func (c *Context) connected() (*remote.Client, error) {
	if client := c.cluster.client.Load(); client != nil {
		return client, nil
	}
	return nil, ops.Invalidf("the context is in no cluster; give it a ServerDef first")
}

// Update adds and removes tasks. If it fails, the old cluster goes on working.
func (c *Context) Update(server *pb.ServerDef, timeout time.Duration) error {
	task, _, err := ownAddress(server)
	if err != nil {
		return err
	}
	m := &c.cluster
	m.mu.Lock()
	defer m.mu.Unlock()
	client, err := c.connected()
	if err != nil {
		return err
	}
	if task != m.task {
		return ops.Invalidf("the context is %s, and an update can't make it %s", m.task, task)
	}
	ctx, cancel := within(timeout)
	defer cancel()
	if err := client.Update(ctx, server); err != nil || m.host == nil {
		return err
	}
	return c.serveCollectives(server)
}

// Alive reports whether a task of c's cluster answers.
func (c *Context) Alive(task string) (bool, error) {
	client, err := c.connected()
	if err != nil {
		return false, err
	}
	return client.Alive(context.Background(), task)
}

// EnableCollectives makes c a task whose collectives reach the others, afresh, without adding their devices.
func (c *Context) EnableCollectives(server *pb.ServerDef) error {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	return c.serveCollectives(server)
}

// serveCollectives needs the lock.
func (c *Context) serveCollectives(server *pb.ServerDef) error {
	task, address, err := ownAddress(server)
	if err != nil {
		return err
	}
	process, err := device.ParseName(task)
	if err != nil {
		return err
	}
	c.stopCollectives()
	listener, err := rpc.Listen(address)
	if err != nil {
		return err
	}
	c.Engine.SetProcess(process)
	c.cluster.task = task
	c.cluster.host = peers.NewHost(&c.collectives, listener, nil, server.GetCluster(), task, leaderOf(server))
	return nil
}

func (c *Context) stopCollectives() {
	if m := &c.cluster; m.host != nil {
		c.collectives.Abort(status.Errorf(status.Unavailable, "%s has left its cluster", m.task))
		m.host.Close()
		m.host = nil
		c.collectives.Connect(collective.Cluster{})
	}
}

// AbortCollectives fails those that are running, and later ones, with an error.
func (c *Context) AbortCollectives(cause error) { c.collectives.Abort(cause) }

// CheckPeer returns an error unless a task that collectives can reach answers in time. Zero sets no limit.
func (c *Context) CheckPeer(task string, timeout time.Duration) error {
	return c.collectives.CheckHealth(context.Background(), task, max(timeout, 0))
}

// disconnect needs the lock.
func (c *Context) disconnect() {
	if client := c.cluster.client.Swap(nil); client != nil {
		client.Close()
	}
	c.stopCollectives()
	c.Engine.SetProcess(device.Name{})
	c.cluster.task = ""
}

func (c *Context) leave() {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	c.disconnect()
}
