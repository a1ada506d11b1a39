package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/collective/remote"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// GroupOptions change how a process joins its group. The zero value takes everything from TF_CONFIG.
type GroupOptions struct {
	// Config, if not nil, takes the place of TF_CONFIG.
	Config *Config
	// TLS, if not nil, takes the place of the configuration's: see [MutualTLS].
	TLS *tls.Config
	// Listener, if not nil, takes the place of this task's address. The group closes it, even if joining fails.
	Listener net.Listener
	// Timeout is how long to wait for the others, to join and then in each call. Zero means ten minutes.
	Timeout time.Duration
	// Eager says how the scopes of the group run their ops.
	Eager eager.Config
}

// Group is the processes that run one program on different data, and combine their tensors.
//
// Its calls are ops, which run at once or are traced. Each waits for the same call on all the other members, so all
// must make the same calls in the same order, on tensors of the same dtypes and shapes. Calls that differ fail.
//
// A failure is for good, and reaches every member: their calls fail from then on. So does the death of a member.
type Group struct {
	rank, size int
	task       string
	timeout    time.Duration
	context    *eager.Context
	runtime    *collective.Runtime

	close sync.Once
	host  *remote.Host // Nil for a process on its own.
}

const (
	groupKey     = 1 << 30 // Far from those that programs count from 1.
	groupTimeout = 10 * time.Minute
)

// JoinGroup waits until the tasks of the jobs chief, master and worker have all joined, or ctx ends. They may start in
// any order. Without TF_CONFIG the group is this process alone, so the same program runs with and without a cluster.
//
// A member listens on its address for the calls of collectives, and for no others. The group must be closed.
func JoinGroup(ctx context.Context, options GroupOptions) (*Group, error) {
	g := &Group{size: 1, timeout: cmp.Or(options.Timeout, groupTimeout), context: eager.NewContext(options.Eager)}
	g.runtime = (*engine.Context)(g.context).Config().Env.Collectives.(*collective.Runtime)
	err := g.join(ctx, options)
	if g.host == nil && options.Listener != nil {
		_ = options.Listener.Close() // Nothing has used it.
	}
	if err != nil {
		_ = g.Close() // The first error is the one to report.
		return nil, status.Annotate(err, "joining the group")
	}
	return g, nil
}

func (g *Group) join(ctx context.Context, options GroupOptions) error {
	if options.Timeout < 0 {
		return status.Errorf(status.InvalidArgument, "want a timeout of 0 or more, got %v", options.Timeout)
	}
	config, err := FromEnv()
	switch {
	case options.Config != nil:
		config = *options.Config
	case status.CodeOf(err) == status.NotFound:
		return nil
	case err != nil:
		return err
	}
	config.TLS = cmp.Or(options.TLS, config.TLS)
	address, err := config.address()
	if err != nil {
		return err
	}
	members := config.Cluster.trainers()
	g.task = rpc.TaskName(config.Job, config.Task)
	if g.size, g.rank = len(members), slices.Index(members, g.task); g.rank < 0 {
		return status.Errorf(status.InvalidArgument,
			"this task is of the job %q, and a group has those of chief, master and worker", config.Job)
	}

	ctx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	listener := options.Listener
	err = persist(ctx, func() (again bool, err error) {
		if listener == nil {
			listener, err = rpc.Listen(address)
		}
		_, again = errors.AsType[*net.DNSError](err) // Kubernetes names a pod only some time after it has started.
		return again, err
	})
	if err != nil {
		return err
	}
	g.host = remote.NewHost(g.runtime, listener, config.TLS, config.Cluster.def(), g.task, members[0])
	return persist(ctx, func() (bool, error) {
		_, _, err := g.runtime.Join(ctx, "", collective.Group{Key: groupKey, Size: int32(g.size)})
		// The leader may not have started, or be that of an earlier run, which is about to end.
		code := status.CodeOf(err)
		return code == status.Unavailable || code == status.FailedPrecondition, err
	})
}

// trainers returns the tasks that form a group, by rank.
func (s Spec) trainers() (tasks []string) {
	for _, job := range []string{"chief", "master", "worker"} {
		for index, address := range s[job] {
			if address != "" {
				tasks = append(tasks, rpc.TaskName(job, index))
			}
		}
	}
	return tasks
}

// persist calls try for as long as it asks for that. If ctx ends first, the error tells what was in the way.
func persist(ctx context.Context, try func() (again bool, err error)) error {
	var obstacle error
	for pause := 5 * time.Millisecond; ctx.Err() == nil || obstacle == nil; pause = min(2*pause, time.Second) {
		again, err := try()
		switch {
		case again:
			obstacle = err
		case err == nil || ctx.Err() == nil || obstacle == nil:
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return status.Errorf(status.CodeOf(ctx.Err()), "%w, after: %s", ctx.Err(), status.Message(obstacle))
}

// Rank returns the place of this process among the members, from 0. A chief or a master comes first.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of members.
func (g *Group) Size() int { return g.size }

// NewScope returns a scope whose ops fail once ctx has ended. The group's calls take only such scopes, and those that
// are derived from them.
func (g *Group) NewScope(ctx context.Context) *eager.Scope { return g.context.NewScope(ctx) }

// Close leaves the group, once the others have what they need from its finished calls. Their later calls fail with
// UNAVAILABLE, so a member that can't go on tells them by closing. Later calls do nothing.
func (g *Group) Close() error {
	g.close.Do(func() {
		g.runtime.Abort(status.Errorf(status.Unavailable, "%s has left the group", cmp.Or(g.task, "this process")))
		if g.host != nil {
			g.host.Close()
		}
	})
	return nil
}
