package cluster

import (
	"context"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/remote"
	"github.com/tenon-ml/tenon/status"
)

// ClientOption changes how a client talks to its tasks.
type ClientOption struct{ apply func(*remote.Config) }

// WithKeepAlive sets how long a task keeps the state of a client that has fallen silent, such as one that was killed.
// It is rounded up to seconds, and is ten minutes by default. A client that is running is never silent.
func WithKeepAlive(d time.Duration) ClientOption {
	return ClientOption{func(c *remote.Config) { c.KeepAlive = (d + time.Second - 1).Truncate(time.Second) }}
}

// Client is the tie of an eager context to a cluster. It is safe for concurrent use.
type Client struct {
	remote *remote.Client
	config Config
}

// Connect adds the devices of a cluster's tasks to a context, whose scopes can then send ops, variables and functions
// to them with On. The tasks may be Tenon's or TensorFlow's.
//
// The client listens on no port, so config needs no Job. If it has one, the context is that task, which is not called.
//
// Connect waits for tasks that aren't up until ctx ends, or for a minute if that has no deadline, and then gives
// UNAVAILABLE. The client outlives ctx, and must be closed.
func Connect(ctx context.Context, to *eager.Context, config Config, options ...ClientOption) (*Client, error) {
	settings := remote.Config{TLS: config.TLS, KeepAlive: 10 * time.Minute}
	for _, option := range options {
		if option.apply != nil {
			option.apply(&settings)
		}
	}
	err := config.Cluster.check()
	switch {
	case to == nil:
		err = status.Errorf(status.InvalidArgument, "the context is nil; make one with eager.NewContext")
	case settings.KeepAlive <= 0:
		err = status.Errorf(status.InvalidArgument, "want a keep-alive time above 0, got %v", settings.KeepAlive)
	case config.Job != "":
		_, err = config.address()
	}
	if err != nil {
		return nil, err
	}
	connected, err := remote.Connect(ctx, (*engine.Context)(to), config.clientDef(), settings)
	if err != nil {
		return nil, status.Annotate(err, "connecting")
	}
	return &Client{connected, config}, nil
}

// clientDef keeps named resources to the context, as they are without a cluster.
func (c Config) clientDef() *pb.ServerDef {
	def := c.serverDef()
	def.DefaultSessionConfig = &pb.ConfigProto{IsolateSessionState: true}
	return def
}

// Update changes the cluster. Tasks that stay keep their variables and tensors. Those of a task that is left out, or
// has been restarted, are INVALID_ARGUMENT from then on. Update with the same tasks to take a restarted one back.
//
// It waits for tasks as Connect does. If it fails, the old cluster goes on working.
func (c *Client) Update(ctx context.Context, tasks Spec) error {
	if err := tasks.check(); err != nil {
		return err
	}
	config := c.config
	config.Cluster = tasks
	return status.Annotate(c.remote.Update(ctx, config.clientDef()), "updating the cluster")
}

// Alive reports whether a task, such as "/job:worker/task:1", answers. One that is silent until ctx's deadline, or for
// a minute if there is none, is not alive. A name that isn't in the cluster is INVALID_ARGUMENT.
func (c *Client) Alive(ctx context.Context, task string) (bool, error) {
	return c.remote.Alive(ctx, task)
}

// Close takes the cluster's devices from the context, and has the tasks drop what the client has there. Ops in flight
// fail with CANCELLED, so wait for those that matter with the context's Sync. A task that can't be reached is no
// error, since it drops the state by itself after the keep-alive time.
func (c *Client) Close() error {
	c.remote.Close()
	return nil
}
