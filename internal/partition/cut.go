package partition

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ops"
)

// control is the index of the port that stands for a node's control edges.
const control = -1

// cutEdges replaces each edge between devices with a transfer.
func (c *cutter) cutEdges() error {
	c.conditions = map[*flat.Frame]*flat.Node{}
	for _, n := range c.Nodes {
		if n.Is("LoopCond") {
			c.conditions[n.Frame] = n
		}
	}
	for _, n := range c.Nodes {
		for i, p := range n.In {
			if n.In[i] = c.bring(p, n.Frame, n.Device); n.In[i] != p && p.DType() == dense.Resource {
				return n.Blame(ops.Invalidf("it is on %s, and its resource %q is on %s", n.Device, p, p.Node.Device))
			}
		}
		var after []*flat.Node
		for rest := n.After; len(rest) > 0; {
			there := rest[0].Device
			elsewhere := func(from *flat.Node) bool { return from.Device != there }
			together := slices.DeleteFunc(slices.Clone(rest), elsewhere)
			rest = slices.DeleteFunc(rest, func(from *flat.Node) bool { return from.Device == there })
			if there != n.Device {
				together = []*flat.Node{c.signal(together, n.Frame, n.Device)}
			}
			after = append(after, together...)
		}
		n.After = after
	}
	return cmp.Or(c.err, c.Sort())
}

// bring returns a tensor of a frame as a device has it.
func (c *cutter) bring(p flat.Port, in *flat.Frame, to string) flat.Port {
	if p.Node.Device == to {
		return p
	}
	key := onDevice[flat.Port]{p, to}
	if c.received[key] == nil {
		c.transfers++
		attrs := c.transferAttrs(fmt.Sprintf("edge_%d_%s", c.transfers, p.Node.Name), p.Node.Device, to)
		send := c.Add(p.Node, "_Send", attrs, p)
		attrs["tensor_type"] = p.DType()
		receive := c.Add(p.Node, "_Recv", attrs)
		send.Keep, receive.Device, c.received[key] = true, to, receive
		if in != nil {
			send.After, receive.After = []*flat.Node{c.pulse(in, p.Node.Device)}, []*flat.Node{c.pulse(in, to)}
		}
	}
	return c.received[key].Out(0)
}

func (c *cutter) transferAttrs(name, from, to string) ops.Attrs {
	return ops.Attrs{
		"tensor_name": name, "send_device": from, "recv_device": to,
		"send_device_incarnation": int64(c.incarnations[from]),
	}
}

// signal returns a node on a device that runs after some nodes of one other, and is dead if any of them is.
func (c *cutter) signal(after []*flat.Node, in *flat.Frame, to string) *flat.Node {
	key := onDevice[flat.Port]{after[0].Out(control), to}
	if arrived := c.received[key]; arrived != nil && len(after) == 1 {
		return arrived
	}
	empty := c.bring(c.Constant(after[0], dense.Vector[float32](), after...).Out(0), in, to)
	arrived := c.Identity(empty.Node, empty) // A receive's own control edges are never dead.
	if len(after) == 1 {
		c.received[key] = arrived
	}
	return arrived
}

// pulse returns a node on a device that runs in every pass of a loop: the head of a loop variable of its own, which
// follows the loop's condition. Without it a receive would be in no frame, and the device would not know when to stop.
func (c *cutter) pulse(loop *flat.Frame, where string) *flat.Node {
	key, condition := onDevice[*flat.Frame]{loop, where}, c.conditions[loop]
	if head := c.pulses[key]; head != nil {
		return head
	}
	beside := &flat.Node{Name: "pulse", Device: where}
	if condition == nil {
		c.err = cmp.Or(c.err, ops.Invalidf("the loop %q spans devices, and has no LoopCond", loop.Name))
		return c.Join(beside)
	}
	var start *flat.Node
	if loop.Parent == nil {
		start = c.Constant(beside, dense.Scalar(true))
	} else {
		start = c.pulse(loop.Parent, where)
	}
	head := c.Head(beside, loop, start.Out(0))
	c.pulses[key] = head
	c.Repeat(head, c.Add(beside, "Switch", nil, head.Out(0), c.bring(condition.Out(0), loop, where)).Out(1))
	return head
}
