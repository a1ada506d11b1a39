package collective

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/status"
)

func TestMain(m *testing.M) { os.Exit(leaktest.Run(m)) }

// network is a cluster in one process, whose tasks can be killed and frozen.
type network struct {
	nodes   map[string]*node
	devices []device // By rank.

	mu    sync.Mutex
	taken []string // The keys and lengths of the buffers that have crossed it.
}

type node struct {
	Runtime
	alive, awake fate
}

type device struct {
	*node
	name string
	rank int
}

func taskName(i int) string { return fmt.Sprintf("/job:worker/replica:0/task:%d", i) }

// newNetwork returns tasks with the given numbers of devices. The first leads.
func newNetwork(devices ...int) *network {
	n := &network{nodes: map[string]*node{}}
	for i, count := range devices {
		node := n.start(i, 1)
		for k := range count {
			n.devices = append(n.devices, device{node, fmt.Sprintf("/device:CPU:%d", k), len(n.devices)})
		}
	}
	return n
}

func (n *network) start(task int, incarnation uint64) *node {
	node := &node{alive: newFate(context.Background()), awake: newFate(context.Background())}
	node.Connect(Cluster{
		Task: taskName(task), Leader: taskName(0), Peers: n, Incarnation: func(string) uint64 { return incarnation },
	})
	node.task().quiet = time.Duration(1+task*task) * time.Millisecond // Many tasks would do little but watch.
	n.nodes[taskName(task)] = node
	return node
}

func (n *node) kill() { n.alive.fail(status.Errorf(status.Unavailable, "the connection is lost")) }

func (n *network) call(ctx context.Context, task string, handle func(context.Context, *Runtime) error) error {
	node := n.nodes[task]
	switch {
	case node.alive.err() != nil:
		return node.alive.err()
	case node.awake.err() != nil:
		<-ctx.Done()
		return ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(node.alive.ctx, func() { cancel(node.alive.err()) })()
	return handle(ctx, &node.Runtime)
}

func (n *network) CompleteGroup(ctx context.Context, leader string, g Group, m Member) (members []Member, err error) {
	err = n.call(ctx, leader, func(ctx context.Context, r *Runtime) error {
		members, err = r.CompleteGroup(ctx, g, m)
		return err
	})
	return members, err
}

func (n *network) CompleteInstance(ctx context.Context, leader string, a Arrival) (source int, err error) {
	err = n.call(ctx, leader, func(ctx context.Context, r *Runtime) error {
		source, err = r.CompleteInstance(ctx, a)
		return err
	})
	return source, err
}

func (n *network) Take(ctx context.Context, from, _ Member, key string, into []byte) error {
	return n.call(ctx, from.Task(), func(ctx context.Context, r *Runtime) error {
		return r.Take(ctx, from, key, len(into), func(data []byte) {
			copy(into, data)
			n.mu.Lock()
			defer n.mu.Unlock()
			n.taken = append(n.taken, fmt.Sprintf("%s/%d", key, len(data)))
		})
	})
}

func (n *network) Ping(ctx context.Context, task string) error {
	return n.call(ctx, task, func(context.Context, *Runtime) error { return nil })
}

// each runs body on every device at once, and returns the errors.
func (n *network) each(body func(d device) error) []error {
	errs := make([]error, len(n.devices))
	var all sync.WaitGroup
	for i, d := range n.devices {
		all.Go(func() { errs[i] = body(d) })
	}
	all.Wait()
	return errs
}

// op returns a device's part in a collective of all, under the group key 7. Its input counts from 1000 times its rank.
func (n *network) op(d device, kind Kind, instance int32, length int) *Op {
	op := &Op{Kind: kind, Device: d.name, Group: Group{7, int32(len(n.devices))}, Instance: instance}
	op.In, op.Out = dense.Vector(counting(1000*d.rank, length)...), dense.Vector(make([]float32, length)...)
	switch kind {
	case Reduce:
		op.Merge = Add
	case Gather:
		op.Out = dense.Vector(make([]float32, length*len(n.devices))...)
	}
	return op
}

func (n *network) broadcast(d device, instance int32, length, source int) *Op {
	op := n.op(d, Broadcast, instance, length)
	if d.rank != source {
		op.In = nil
	}
	return op
}

func counting(from, length int) []float32 {
	values := make([]float32, length)
	for i := range values {
		values[i] = float32(from + i%1000)
	}
	return values
}

// expect runs an op, and checks that element i of its result is want(i).
func (d device) expect(op *Op, want func(i int) int) error {
	if err := d.Run(context.Background(), op); err != nil {
		return err
	}
	for i, got := range dense.Data[float32](op.Out) {
		if got != float32(want(i)) {
			return fmt.Errorf("element %d of the %v is %v, want %d", i, op.Kind, got, want(i))
		}
	}
	return nil
}

func (n *network) sum(i int) int {
	size := len(n.devices)
	return size*(i%1000) + 1000*size*(size-1)/2
}

// succeed fails the test unless body returns nil on every device.
func (n *network) succeed(t *testing.T, body func(d device) error) {
	t.Helper()
	if errs := n.each(body); slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		t.Fatal(errs)
	}
}

// reduceAll checks a reduction under some keys.
func (n *network) reduceAll(t *testing.T, group, instance int32) {
	t.Helper()
	n.succeed(t, func(d device) error {
		op := n.op(d, Reduce, instance, 100)
		op.Group.Key = group
		return d.expect(op, n.sum)
	})
}
