package collective

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/status"
)

// call is an Op while it runs. It waits under its instance's context, since whatever stops it fails that.
type call struct {
	task     *task
	instance *instance
	op       *Op
	me       Member

	members []Member
	rank    int
	prefix  string // Of its buffers' keys.
}

func (c *call) fail(err error) {
	if c.op.InOrder {
		c.instance.group.fail(err)
	} else {
		c.instance.fail(err)
	}
}

func (c *call) run() (err error) {
	t, in, op := c.task, c.instance, c.op
	if err := in.err(); err != nil {
		return err
	}
	c.prefix = fmt.Sprintf("%d:%d:%d:%d", op.Group.Key, in.key, op.Frame, op.Iteration)
	if !c.mark(true) {
		return invalidf("%s is running it already; give calls that overlap their own instance keys", c.me.Device)
	}
	defer c.mark(false)
	if c.members, c.rank, err = t.join(in.ctx, in.group, op.Group, c.me); err != nil {
		return err
	}
	signature := Signature{Kind: op.Kind, DType: op.Out.DType(), Shape: slices.Clone(op.Out.Shape())}
	if op.Kind == Reduce {
		signature.Merge, signature.Divide, signature.Subdivisions = op.Merge, op.Divide, c.subdivisions()
	}
	source, err := c.resolve(signature)
	if err != nil {
		return err
	}
	switch op.Kind {
	case Reduce:
		return c.reduce(signature.Subdivisions)
	case Gather:
		return c.gather()
	case Broadcast:
		return c.broadcast(source)
	default:
		return c.allToAll()
	}
}

// mark notes whether c is running, and reports whether that is a change.
func (c *call) mark(running bool) bool {
	c.task.mu.Lock()
	defer c.task.mu.Unlock()
	name := c.me.Device + c.prefix
	was := c.instance.running[name]
	if delete(c.instance.running, name); running {
		c.instance.running[name] = true
	}
	return was != running
}

// resolve has the leader check the call, unless it has checked the same before, and returns a broadcast's source.
func (c *call) resolve(signature Signature) (source int, err error) {
	t, in := c.task, c.instance
	sends := c.op.Kind == Broadcast && c.op.In != nil
	t.mu.Lock()
	before, ok := in.resolved[c.me.Device]
	t.mu.Unlock()
	switch {
	case ok && !signature.agrees(before.Signature):
		return 0, invalidf("the keys were used for a %v, and now for a %v; use another instance key",
			before.Signature, signature)
	case ok && sends != (before.source == c.rank):
		return 0, invalidf("the keys were used with %s as the sender; use another instance key",
			c.members[before.source].Device)
	case ok:
		return before.source, nil
	}

	a := Arrival{Device: c.me.Device, Group: c.op.Group, Instance: in.key, Source: sends, Signature: signature}
	if t.leads() {
		// No data would keep a leader with an empty tensor from leaving before the others have asked it.
		source, err = t.meet(in.ctx, in, a, c.op.InOrder && c.op.Out.Len() == 0)
	} else {
		source, err = c.askLeader(a)
	}
	if err == nil && !c.op.InOrder {
		t.mu.Lock()
		defer t.mu.Unlock()
		in.resolved[c.me.Device] = resolution{signature, source}
	}
	return source, err
}

func (c *call) askLeader(a Arrival) (source int, err error) {
	t := c.task
	err = t.ask(c.instance.ctx, c.instance.fate, t.Leader, func(ctx context.Context) (err error) {
		source, err = t.Peers.CompleteInstance(ctx, t.Leader, a)
		return err
	})
	switch {
	case err != nil:
		return 0, status.Annotate(err, "asking the leader %s", t.Leader)
	case a.Kind != Broadcast:
		return NoSource, nil
	case source < 0 || source >= len(c.members) || a.Source != (source == c.rank):
		return 0, status.Errorf(status.Internal, "the leader %s names the wrong sender, rank %d", t.Leader, source)
	}
	return source, nil
}

// together runs n parts of the call at once. The first that fails ends the others, and gives the error.
func (c *call) together(n int, part func(i int) error) (first error) {
	var parts sync.WaitGroup
	var once sync.Once
	run := func(i int) {
		if err := part(i); err != nil {
			once.Do(func() { first = err })
			c.fail(err)
		}
	}
	for i := 1; i < n; i++ {
		parts.Go(func() { run(i) })
	}
	if n > 0 {
		run(0)
	}
	parts.Wait()
	return first
}
