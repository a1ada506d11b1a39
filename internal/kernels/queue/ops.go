// Package queue has the ops on first-in, first-out queues. One that has to wait does so until its run is cancelled,
// and lets other runs of its model write state meanwhile.
package queue

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("FIFOQueue FIFOQueueV2 PaddingFIFOQueue PaddingFIFOQueueV2", create)
	r.Add("QueueEnqueue QueueEnqueueV2", enqueue(single), ops.Blocking)
	r.Add("QueueEnqueueMany QueueEnqueueManyV2", enqueue(split), ops.Blocking)
	r.Add("QueueDequeue QueueDequeueV2", dequeue, ops.Blocking)
	r.Add("QueueDequeueMany QueueDequeueManyV2", dequeueBatch(false), ops.Blocking)
	r.Add("QueueDequeueUpTo QueueDequeueUpToV2", dequeueBatch(true), ops.Blocking)
	r.Add("QueueClose QueueCloseV2", closeQueue)
	r.Add("QueueSize QueueSizeV2 QueueIsClosed QueueIsClosedV2", inspect)
}

func create(n *ops.Node) ops.Kernel {
	name := resource.Name{Container: n.String("container"), Shared: n.String("shared_name")}
	d := declaration{
		name: cmp.Or(name.Shared, n.Name), dtypes: n.Types("component_types"), shapes: n.Shapes("shapes"),
		capacity: n.Int("capacity"), pads: strings.HasPrefix(n.Op(), "Padding"),
	}
	if d.capacity < 0 {
		d.capacity = math.MaxInt32
	}
	if (d.pads || len(d.shapes) > 0) && len(d.shapes) != len(d.dtypes) {
		n.Invalidf("there are %d components, and %d shapes", len(d.dtypes), len(d.shapes))
	}
	for _, shape := range d.shapes {
		if !shape.HasRank() || !d.pads && !shape.Known() {
			n.Invalidf("the queue's items can't have the open shape %v", shape)
		}
	}
	construct := func() *queue { return &queue{declaration: d} }
	if name.Shared == resource.Anonymous {
		return ops.Kernel{State: ops.Effect, Shape: ops.Scalars, Run: func(c *ops.Call) error {
			dense.Data[any](c.Out[0])[0] = construct()
			return nil
		}}
	}
	if name.Shared == "" { // The queue is the node's own.
		name.Shared = fmt.Sprint(d)
	}
	return ops.Kernel{State: ops.Handle, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		q, err := resource.Find(c.Env.Resources, name, construct)
		if err != nil {
			return err
		}
		if !slices.Equal(q.dtypes, d.dtypes) || !slices.EqualFunc(q.shapes, d.shapes, dense.Shape.Equal) ||
			q.capacity != d.capacity || q.pads != d.pads {
			return ops.Invalidf("queue %q exists with other attributes", d.name)
		}
		dense.Data[any](c.Out[0])[0] = q
		return nil
	}}
}

// onQueue returns the kernel of an op whose first input is a queue, which must hold these dtypes unless they are nil.
func onQueue(n *ops.Node, dtypes []dense.DType, run func(c *ops.Call, q *queue) error) ops.Kernel {
	if n.Has("timeout_ms") && n.Int("timeout_ms") != -1 {
		n.Invalidf("timeout_ms must be -1, as in TensorFlow; give the run a deadline instead")
	}
	return ops.Kernel{State: ops.Effect, Run: func(c *ops.Call) error {
		q, ok := c.In[0].Boxed().(*queue)
		if !ok {
			return ops.Invalidf("the handle is not that of a queue")
		}
		if dtypes != nil && !slices.Equal(dtypes, q.dtypes) {
			return ops.Invalidf("queue %q holds %v, not %v", q.name, q.dtypes, dtypes)
		}
		return run(c, q)
	}}
}

func enqueue(divide func(q *queue, components []*dense.Tensor) ([]item, error)) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		return onQueue(n, n.In[1:], func(c *ops.Call, q *queue) error {
			items, err := divide(q, c.In[1:])
			if err != nil {
				return err
			}
			return q.enqueue(c.Env.Context, items)
		})
	}
}

func dequeue(n *ops.Node) ops.Kernel {
	return onQueue(n, n.Out, func(c *ops.Call, q *queue) error {
		return q.dequeue(c.Env.Context, 1, false, func(items []item) error {
			for i, t := range items[0] {
				if err := c.Set(i, t); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func dequeueBatch(fewer bool) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		return onQueue(n, n.Out, func(c *ops.Call, q *queue) error {
			if c.In[1].Len() != 1 || c.In[1].Int(0) < 0 {
				return ops.Invalidf("n must be one number that is not negative")
			}
			if len(q.shapes) == 0 {
				return ops.Invalidf("queue %q was made without shapes, so its items can't be batched", q.name)
			}
			return q.dequeue(c.Env.Context, c.In[1].Int(0), fewer, func(items []item) error { return join(c, q, items) })
		})
	}
}

func closeQueue(n *ops.Node) ops.Kernel {
	abort := n.Bool("cancel_pending_enqueues")
	return onQueue(n, nil, func(_ *ops.Call, q *queue) error {
		q.close(abort)
		return nil
	})
}

func inspect(n *ops.Node) ops.Kernel {
	k := onQueue(n, nil, func(c *ops.Call, q *queue) error {
		if size, closed := q.state(); n.Out[0] == dense.Bool {
			dense.Data[bool](c.Out[0])[0] = closed
		} else {
			c.Out[0].SetInt(0, size)
		}
		return nil
	})
	k.State, k.AnyRank, k.Shape = ops.ReadOnly, true, ops.Scalars
	return k
}
