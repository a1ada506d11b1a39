package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
)

// rewriter is what the passes over one specialised graph share.
type rewriter struct {
	graph *ir.Graph
	uses  []int // By the ID of a value, as of the start of the pass.
	// activations are the functions of the nodes that passes have made of several elementwise ops.
	activations map[*ir.Node]func(dst, src []float32)
	fusions     map[*ir.Node]fusion // Of the products and convolutions that have been given epilogues.
	// replaced gives the values that take the place of others in all their uses, when the pass ends.
	replaced map[*ir.Value]*ir.Value
	changed  bool
	// unsettled says that the pass has made flags constant, so that inference has more to drop, and the pass
	// must then run again.
	unsettled bool
	options   Options
}

// pass rewrites one list of nodes: the graph's, or a loop's body. It leaves what becomes unused to be pruned.
type pass struct {
	name    string
	rewrite func(r *rewriter, block []*ir.Node) []*ir.Node
}

func (r *rewriter) run(p pass) {
	r.uses, r.changed = make([]int, r.graph.NumValues), false
	r.graph.Uses(func(use **ir.Value) {
		if v := *use; v.Const == nil {
			r.uses[v.ID]++
		}
	})
	r.graph.Nodes = r.apply(p, r.graph.Nodes)
	if len(r.replaced) > 0 {
		r.graph.Uses(func(use **ir.Value) { *use = ir.Follow(r.replaced, *use) })
		clear(r.replaced)
		r.changed = true
	}
	if r.unsettled {
		r.graph, r.unsettled = infer(r.graph, inputInfos(r.graph), nil, r.options), false
		r.run(p)
	} else if r.changed {
		r.graph.Prune()
	}
}

func (r *rewriter) apply(p pass, block []*ir.Node) []*ir.Node {
	for _, n := range block {
		if n.Kind == ir.Loop {
			n.Body = r.apply(p, n.Body)
		}
	}
	return p.rewrite(r, block)
}

// each makes a pass of a function that returns nil, or the nodes that take the place of one with a float32 result.
func each(replace func(r *rewriter, n *ir.Node) []*ir.Node) func(*rewriter, []*ir.Node) []*ir.Node {
	return func(r *rewriter, block []*ir.Node) []*ir.Node {
		rewritten := make([]*ir.Node, 0, len(block))
		for _, n := range block {
			var nodes []*ir.Node
			if isFloat32(n) {
				nodes = replace(r, n)
			}
			if nodes == nil {
				rewritten = append(rewritten, n)
			} else {
				rewritten, r.changed = append(rewritten, nodes...), true
			}
		}
		return rewritten
	}
}

func isFloat32(n *ir.Node) bool {
	return n.Kind == ir.Compute && len(n.Out) > 0 && n.Out[0].DType == dense.Float32 && n.Out[0].Shape.HasRank()
}

// private reports whether v is computed, and has one use.
func (r *rewriter) private(v *ir.Value) bool {
	return v.Node != nil && v.ID < len(r.uses) && r.uses[v.ID] == 1
}

// onlyFirstUsed reports whether nothing reads n's other outputs.
func (r *rewriter) onlyFirstUsed(n *ir.Node) bool {
	return !slices.ContainsFunc(n.Out[1:], func(v *ir.Value) bool { return r.uses[v.ID] > 0 })
}

// producer returns the node whose first output v is, if it runs one of the ops, and otherwise nil.
func producer(v *ir.Value, anyOf ...string) *ir.Node {
	if n := v.Node; n != nil && n.Kind == ir.Compute && v.Index == 0 && slices.Contains(anyOf, n.Op) {
		return n
	}
	return nil
}

// makeNode returns a node like place, which computes out with a kernel that only the compiler knows.
func makeNode(place *ir.Node, op string, k ops.Kernel, out *ir.Value, in ...*ir.Value) *ir.Node {
	dtypes := make([]dense.DType, len(in))
	for i, v := range in {
		dtypes[i] = v.DType
	}
	k.Node, k.State = ops.Synthetic(place.Name, op, dtypes, []dense.DType{out.DType}), ops.Pure
	n := &ir.Node{Name: place.Name, Op: op, Guard: place.Guard, Kernel: &k, In: in, Out: []*ir.Value{out}}
	out.Node, out.Index = n, 0
	return n
}

// addOutputs gives more results to a node from makeNode.
func addOutputs(n *ir.Node, values ...*ir.Value) {
	for _, v := range values {
		v.Node, v.Index = n, len(n.Out)
		n.Out, n.Kernel.Node.Out = append(n.Out, v), append(n.Kernel.Node.Out, v.DType)
	}
}

// makeOp returns a node like place, which runs an op of the registry. It returns nil if the operands don't suit it.
func (r *rewriter) makeOp(place *ir.Node, op string, attrs ops.Attrs, in ...*ir.Value) *ir.Node {
	def, _ := catalog.Lookup(op)
	encoded, dtypes, infos := attrs.Encode(), make([]dense.DType, len(in)), make([]ops.Info, len(in))
	for i, v := range in {
		dtypes[i], infos[i] = v.DType, v.Info
	}
	ops.InferAttrs(def, encoded, dtypes)
	node, err := ops.NewNodeOf(place.Name, def, encoded)
	if err != nil {
		return nil
	}
	node.Off = r.options.Off
	k, err := kernels.Registry().Build(node)
	if err != nil {
		return nil
	}
	out, aliases, err := k.Infer(infos)
	if err != nil {
		return nil
	}
	n := &ir.Node{Name: place.Name, Op: op, Guard: place.Guard, Kernel: k, Aliases: aliases, In: in}
	for _, info := range out {
		info.Const = nil
		r.graph.AddOutput(n, info)
	}
	return n
}

// makeView returns a node like place, which makes out the elements of in. Both shapes must be known.
func makeView(place *ir.Node, out, in *ir.Value) *ir.Node {
	n := makeNode(place, "Reshape", ops.Kernel{}, out, in)
	n.Aliases = []ops.Alias{{}}
	return n
}

// isView reports whether a node gives all the elements of its first input, under another shape.
func isView(n *ir.Node) bool {
	return len(n.Aliases) == 1 && n.Aliases[0] == ops.Alias{} && n.Out[0].Shape.Len() == n.In[0].Shape.Len()
}

func (r *rewriter) newFloats(shape dense.Shape) *ir.Value {
	return r.graph.NewValue(ops.Info{DType: dense.Float32, Shape: shape})
}

// floats returns a copy of the elements of a constant of real numbers.
func floats(v *ir.Value) []float64 {
	values := make([]float64, v.Shape.Len())
	v.Const.Inspect(func(t *dense.Tensor) {
		if t.DType() == dense.Float32 {
			for i, x := range dense.Data[float32](t) {
				values[i] = float64(x)
			}
			return
		}
		for i := range values {
			values[i] = t.Float(i)
		}
	})
	return values
}

// scalar returns the value of a float32 constant of one element.
func scalar(v *ir.Value) (float64, bool) {
	if v.Const == nil || v.DType != dense.Float32 || v.Shape.Len() != 1 {
		return 0, false
	}
	return floats(v)[0], true
}

func floatVector(values []float64) *ir.Value {
	rounded := dense.AlignedFloats(len(values))
	for i, x := range values {
		rounded[i] = float32(x)
	}
	return ir.Literal(dense.Vector(rounded...))
}
