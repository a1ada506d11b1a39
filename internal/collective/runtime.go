package collective

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-ml/tenon/status"
)

// Runtime runs the collectives of one task's devices. The zero value serves a process on its own. It is safe for
// concurrent use, and has no goroutine between calls.
type Runtime struct{ state atomic.Pointer[task] }

// task is the state of a runtime from one Connect to the next.
type task struct {
	Cluster
	fate
	patience

	mu     sync.Mutex // Also guards the groups and their instances.
	groups map[int32]*group
}

// fate is the life of something that can fail once, and with it whatever was derived from it.
type fate struct {
	ctx  context.Context
	fail context.CancelCauseFunc
}

func newFate(parent context.Context) fate {
	ctx, fail := context.WithCancelCause(parent)
	return fate{ctx, fail}
}

func (f fate) err() error { return context.Cause(f.ctx) }

func newTask(c Cluster) *task {
	c.Task = cmp.Or(c.Task, "/job:localhost/replica:0/task:0")
	c.Leader = cmp.Or(c.Leader, c.Task)
	return &task{Cluster: c, fate: newFate(context.Background()), patience: usualPatience, groups: map[int32]*group{}}
}

func (r *Runtime) task() *task {
	if r.state.Load() == nil {
		r.state.CompareAndSwap(nil, newTask(Cluster{}))
	}
	return r.state.Load()
}

// Connect makes r a task of a cluster. It starts afresh: collectives end, and groups and failures are forgotten.
func (r *Runtime) Connect(c Cluster) {
	if old := r.state.Swap(newTask(c)); old != nil {
		old.fail(status.Errorf(status.Aborted, "the task has joined another cluster"))
	}
}

// Abort makes the running collectives fail with err, which is not nil, and all later ones until Connect.
func (r *Runtime) Abort(err error) { r.task().fail(err) }

// CheckHealth returns an error unless a task answers within the timeout. Zero leaves the limit to ctx.
func (r *Runtime) CheckHealth(ctx context.Context, task string, timeout time.Duration) error {
	return r.task().ping(ctx, task, timeout)
}

// Join waits until a group is complete, and returns its members, which must not be modified, and the device's rank.
// Run joins by itself.
func (r *Runtime) Join(ctx context.Context, device string, g Group) (members []Member, rank int, err error) {
	t := r.task()
	members, rank, err = t.join(ctx, t.group(g.Key), g, t.member(device))
	return members, rank, status.Annotate(err, "group %d", g.Key)
}

// Run does a member's part of a collective, and returns when it has its result and has passed on what others need.
func (r *Runtime) Run(ctx context.Context, op *Op) error {
	t := r.task()
	c := &call{task: t, op: op, me: t.member(op.Device)}
	key := op.Instance
	if op.InOrder {
		key = t.nextKey(op.Group.Key, c.me)
	}
	c.instance = t.enter(op.Group.Key, key)
	defer t.leave(c.instance)

	stop := func() { c.fail(status.Annotate(ctx.Err(), "%s was stopped", c.me.Device)) }
	if ctx.Err() != nil {
		stop()
	}
	defer context.AfterFunc(ctx, stop)()
	if op.Timeout > 0 {
		defer time.AfterFunc(op.Timeout, func() {
			c.fail(status.Errorf(status.DeadlineExceeded, "%s gave up after %v", c.me.Device, op.Timeout))
		}).Stop()
	}
	err := c.run()
	if err != nil {
		c.fail(err)
	}
	return status.Annotate(err, "the %v with group key %d and instance key %d", op.Kind, op.Group.Key, key)
}

func (t *task) member(device string) Member {
	_, local, _ := strings.Cut(device, "/device:")
	m := Member{Device: t.Task + "/device:" + cmp.Or(local, "CPU:0")}
	if t.Incarnation != nil {
		m.Incarnation = t.Incarnation(m.Device)
	}
	return m
}

func (t *task) leads() bool { return t.Leader == t.Task }

// leading returns the runtime's task, or an error unless it is the leader.
func (r *Runtime) leading() (*task, error) {
	t := r.task()
	if !t.leads() {
		return nil, invalidf("%s was asked to lead, and follows %s; give all tasks one leader", t.Task, t.Leader)
	}
	return t, nil
}

// await waits for done, and returns an error if ctx or f ends before that.
func await(ctx context.Context, f fate, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	case <-f.ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return reason(ctx, f)
	}
}

// reason returns why f or else ctx has ended, or nil.
func reason(ctx context.Context, f fate) error {
	if err := f.err(); err != nil {
		return err
	}
	if cause := context.Cause(ctx); status.CodeOf(cause) != status.Unknown {
		return cause
	}
	return ctx.Err()
}
