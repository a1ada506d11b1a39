package partition

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ops"
)

// cutter rewrites a placed graph.
type cutter struct {
	*placer
	arguments  map[*flat.Node]Argument
	copies     map[onDevice[*flat.Node]]*flat.Node
	received   map[onDevice[flat.Port]]*flat.Node
	pulses     map[onDevice[*flat.Frame]]*flat.Node
	conditions map[*flat.Frame]*flat.Node
	isPart     map[*flat.Node]bool // The copies of composite nodes.
	transfers  int
	err        error // The first fault.
}

type onDevice[T comparable] struct {
	item   T
	device string
}

// mostCopied is the size in bytes of the largest constant that each device has for itself.
const mostCopied = 4096

// localize removes the edges between devices that can't be cut, and some that are not worth cutting.
func (c *cutter) localize() error {
	for i, p := range c.Outputs {
		if p.Node.Device == composite {
			return ops.Invalidf("result %d is a packed handle, which a function can't return", i)
		}
		if p.IsRef() {
			c.Outputs[i] = c.Identity(p.Node, p).Out(0)
		}
	}
	for _, n := range c.Nodes {
		for _, p := range n.In {
			if flat.IsBackEdge(p.Node, n) {
				p.Node.Device = n.Device
			}
		}
		if n.Device == composite && n.Keep {
			for _, part := range c.parts[n] {
				c.copyOn(n, part)
			}
			n.Keep = false
		}
	}
	for i := 0; i < len(c.Nodes); i++ { // The copies have their turn too.
		if n := c.Nodes[i]; n.Device != composite {
			c.localizeEdges(n)
		}
	}
	return cmp.Or(c.err, c.Sort())
}

func (c *cutter) localizeEdges(n *flat.Node) {
	for i, p := range n.In {
		switch from := p.Node; {
		case from.Device == n.Device:
		case p.IsRef():
			c.Dereference(n, i)
		case from.Device == composite && !slices.Contains(c.parts[from], n.Device):
			c.err = cmp.Or(c.err, n.Blame(ops.Invalidf("it is on %s, and its packed input has parts only on %v",
				n.Device, c.parts[from])))
		case from.Device == composite || isCopied(from):
			n.In[i].Node = c.copyOn(from, n.Device)
		}
	}
	var after []*flat.Node
	for _, from := range n.After {
		switch parts := c.parts[from]; {
		case from.Is("_Arg"): // An input is there from the start, and is no node of a piece.
		case from.Device == composite && c.isPart[n] && slices.Contains(parts, n.Device),
			from.Device != composite && from.Device != n.Device && from.Is("Enter") && isCopied(from):
			after = append(after, c.copyOn(from, n.Device))
		case from.Device == composite:
			for _, part := range parts {
				after = append(after, c.copyOn(from, part))
			}
		default:
			after = append(after, from)
		}
	}
	n.After = after
}

// isCopied reports whether each device that reads n has its own. With an Enter, a tensor crosses once and not in
// each pass, and one that serves only the first pass can't cross at all.
func isCopied(n *flat.Node) bool {
	if n.Is("Const") {
		value := n.Op.Attr("value").GetTensor()
		return len(value.GetTensorContent()) <= mostCopied && len(value.GetStringVal()) <= 1
	}
	return n.Is("Enter") && n.Op.Out[0] != dense.Resource
}

func (c *cutter) copyOn(n *flat.Node, where string) *flat.Node {
	key := onDevice[*flat.Node]{n, where}
	if c.copies[key] == nil {
		twin := c.Copy(n)
		twin.Device, c.copies[key], c.isPart[twin] = where, twin, n.Device == composite
		if argument, isInput := c.arguments[n]; isInput {
			c.arguments[twin] = Argument{argument.Index, slices.Index(c.parts[n], where)}
		}
	}
	return c.copies[key]
}
