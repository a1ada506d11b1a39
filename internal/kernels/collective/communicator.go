package collective

import (
	"cmp"
	"slices"
	"time"

	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// communicator is a device's place in a group, whose ops are numbered in the order of their calls.
type communicator struct {
	group   collective.Group
	ranks   []int // What each member has given as its rank.
	timeout time.Duration
}

func initializeCommunicator(n *ops.Node) ops.Kernel {
	limit := timeout(n)
	shape := func(s *ops.Shapes) error { return cmp.Or(s.Ranks(0, 0, 0), ops.Scalars(s)) }
	return blocking(shape, func(c *ops.Call) error {
		g, rank := collective.Group{Key: int32(c.In[0].Int(0)), Size: int32(c.In[2].Int(0))}, c.In[1].Int(0)
		if rank < 0 || rank >= int(g.Size) {
			return ops.Invalidf("rank %d is not in a group of %d", rank, g.Size)
		}
		// The members tell one another their ranks, which the protocol's own messages don't carry.
		ranks, err := dense.New(dense.Int32, dense.Shape{int(g.Size)})
		if err != nil {
			return err
		}
		op := collective.Op{
			Kind: collective.Gather, Group: g, InOrder: true, Timeout: limit, In: dense.Vector(int32(rank)),
		}
		if err := run(c.Env, op, ranks); err != nil {
			return err
		}
		for i, rank := range slices.Sorted(slices.Values(ranks.Ints())) {
			if rank != i {
				return ops.Invalidf("each member needs a rank of its own, and they have %v", ranks.Ints())
			}
		}
		dense.Data[any](c.Out[0])[0] = &communicator{g, ranks.Ints(), limit}
		return nil
	})
}

func viaCommunicator(n *ops.Node, op collective.Op) ops.Kernel {
	limit := timeout(n)
	return blocking(ops.SameShape, func(c *ops.Call) error {
		via, ok := c.In[1].Boxed().(*communicator)
		switch {
		case !ok:
			return ops.Invalidf("the handle is not that of a communicator")
		case c.In[2].Len() > 0:
			return status.Errorf(status.Unimplemented, "group_assignment must be empty, as in TensorFlow")
		}
		op := op
		op.Group, op.InOrder, op.Timeout, op.In = via.group, true, cmp.Or(limit, via.timeout), c.In[0]
		if op.Kind == collective.AllToAll {
			if err := checkRows(op.In.Shape(), len(via.ranks)); err != nil {
				return err
			}
			op.Rows = via.ranks
		}
		return run(c.Env, op, c.Out[0])
	})
}

func reduceV3(n *ops.Node) ops.Kernel {
	return viaCommunicator(n, collective.Op{Kind: collective.Reduce, Merge: collective.Merge(n.String("reduction"))})
}

func allToAllV3(n *ops.Node) ops.Kernel {
	return viaCommunicator(n, collective.Op{Kind: collective.AllToAll})
}
