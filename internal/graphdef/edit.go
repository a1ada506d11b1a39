package graphdef

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// copyDef returns a message whose fields and attributes can be replaced.
func copyDef(def *pb.NodeDef) *pb.NodeDef {
	attrs := make(map[string]*pb.AttrValue, len(def.GetAttr()))
	maps.Copy(attrs, def.GetAttr())
	return &pb.NodeDef{
		Name: def.GetName(), Op: def.GetOp(), Input: def.GetInput(), Device: def.GetDevice(), Attr: attrs,
		ExperimentalDebugInfo: def.GetExperimentalDebugInfo(), ExperimentalType: def.GetExperimentalType(),
	}
}

// edit lets change work on a copy of n, and keeps that if it is valid and still gives what n's readers take.
func (g *Graph) edit(n *Node, change func(draft *Node) error) (err error) {
	defer ops.Recover(&err)
	if err := g.Owns(n); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	draft := &Node{
		graph: g, name: n.name, op: n.op, def: copyDef(n.def), in: slices.Clone(n.in), after: slices.Clone(n.after),
	}
	if err := change(draft); err != nil {
		return n.blame(err)
	}
	draft.def.Input = draft.inputNames()
	if err := draft.settle(n.signature.Def); err != nil {
		return n.blame(err)
	}
	// A While is given its longer list of types first, and the inputs for them afterwards.
	if !n.isWhile() || len(draft.in) >= len(draft.signature.In) {
		if err := draft.checkInputs(); err != nil {
			return n.blame(err)
		}
		if err := draft.infer(g.currentVersions().GetProducer()); err != nil {
			return n.blame(err)
		}
	}
	if err := n.takeOutputs(draft); err != nil {
		return n.blame(err)
	}
	n.unlink()
	n.def, n.signature, n.in, n.after = draft.def, draft.signature, draft.in, draft.after
	n.link()
	n.forgetValuesBelow()
	g.edits.Add(1)
	return nil
}

func (n *Node) isWhile() bool { return n.op == "While" || n.op == "StatelessWhile" }

// takeOutputs gives n the outputs of its draft. The shapes that its readers were built on must still be possible.
func (n *Node) takeOutputs(draft *Node) error {
	if len(draft.out) < len(n.out) {
		return ops.Invalidf("it has %d outputs, and would be left with %d", len(n.out), len(draft.out))
	}
	for i, old := range n.out {
		now := &draft.out[i]
		merged, ok := old.Shape.Merge(now.Shape)
		isRead := slices.ContainsFunc(n.consumers, func(at Input) bool { return at.Node.in[at.Index].Index == i })
		if isRead && (!ok || old.DType != now.DType) {
			return ops.Invalidf("output %d is read as %v %v, and would be %v %v", i, old.DType, old.Shape, now.DType,
				now.Shape)
		}
		if ok {
			now.Shape = merged
		}
		if old.DType == dense.Resource && now.DType == dense.Resource && n.op != "VarHandleOp" && now.Const == nil {
			now.Const = old.Const
		}
	}
	n.out = draft.out
	return nil
}

// forgetValuesBelow drops the values that were folded from n's.
func (n *Node) forgetValuesBelow() {
	for pending := []*Node{n}; len(pending) > 0; pending = pending[1:] {
		for _, at := range pending[0].consumers {
			known := false
			for i := range at.Node.out {
				if f := &at.Node.out[i]; f.DType != dense.Resource && (f.Const != nil || f.sizes != nil) {
					f.Const, f.sizes, known = nil, nil, true
				}
			}
			if known {
				pending = append(pending, at.Node)
			}
		}
	}
}

// SetInput gives an input another tensor, whose shape must agree with the present one's.
func (g *Graph) SetInput(at Input, from Output) error {
	return g.edit(at.Node, func(n *Node) error {
		if err := g.check(from); err != nil {
			return err
		}
		if at.Index < 0 || at.Index >= len(n.in) {
			return status.Errorf(status.OutOfRange, "it has %d inputs, and none at %d", len(n.in), at.Index)
		}
		if old := n.in[at.Index].fact().Shape; !old.Compatible(from.fact().Shape) {
			return ops.Invalidf("input %d has the shape %v, and %v has %v", at.Index, old, from, from.fact().Shape)
		}
		n.in[at.Index] = from
		return nil
	})
}

// AddWhileInput appends an input to a While whose list of types has room for it.
func (g *Graph) AddWhileInput(loop *Node, from Output) error {
	return g.edit(loop, func(n *Node) error {
		if !n.isWhile() {
			return ops.Invalidf("only a While can be given another input")
		}
		n.in = append(n.in, from)
		return g.check(from)
	})
}

// AddAfter gives n a control input.
func (g *Graph) AddAfter(n, first *Node) error {
	return g.edit(n, func(n *Node) error {
		n.after = distinct(append(n.after, first))
		return g.Owns(first)
	})
}

// SetAfter replaces n's control inputs.
func (g *Graph) SetAfter(n *Node, first []*Node) error {
	return g.edit(n, func(n *Node) (err error) {
		for _, other := range first {
			err = cmp.Or(err, g.Owns(other))
		}
		n.after = distinct(first)
		return err
	})
}

// SetAttr sets an attribute, or for nil takes it away, which gives one that has a default that value.
func (g *Graph) SetAttr(n *Node, name string, value *pb.AttrValue) error {
	return g.EditDef(n, func(def *pb.NodeDef) {
		if def.Attr[name] = value; value == nil {
			delete(def.Attr, name)
		}
	})
}

// EditDef lets change replace the device, the full type or attributes of n.
func (g *Graph) EditDef(n *Node, change func(def *pb.NodeDef)) error {
	return g.edit(n, func(n *Node) error {
		change(n.def)
		return nil
	})
}

func (g *Graph) refine(o Output, change func(f *fact) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.check(o); err != nil {
		return err
	}
	return status.Annotate(change(o.fact()), "tensor %q", o)
}

// SetShape merges a shape with what is known of a tensor's. Only nodes that are added later see it.
func (g *Graph) SetShape(o Output, shape dense.Shape) error {
	return g.refine(o, func(f *fact) error {
		if shape.HasRank() && (len(shape) > dense.MaxRank || len(shape) > 0 && slices.Min(shape) < dense.Unknown) {
			return ops.Invalidf("%v is not a shape", []int(shape))
		}
		merged, ok := f.Shape.Merge(shape.Clone())
		if !ok {
			return ops.Invalidf("its shape is %v, and can't be %v", f.Shape, shape)
		}
		f.Shape = merged
		return nil
	})
}

// Content returns the dtype and the shape of what a variable's handle or a tensor list holds, if they are known.
func (o Output) Content() (dtype dense.DType, shape dense.Shape, known bool) {
	f := read(o.Node, func() fact { return *o.fact() })
	if f.DType == dense.Resource && f.Const != nil {
		if v, ok := f.Const.Tensor().Boxed().(*resource.Variable); ok {
			return v.DType(), v.Shape(), true
		}
	}
	if f.itemType == dense.Invalid {
		f.itemType = dense.BaseType(o.Node.Def().GetAttr()["element_dtype"].GetType())
	}
	if f.List != nil && f.itemType != dense.Invalid {
		return f.itemType, f.List.Item, true
	}
	return dense.Invalid, nil, false
}

// SetContent says what a variable's handle or a tensor list holds.
func (g *Graph) SetContent(o Output, content *pb.HandleData) error {
	return g.refine(o, func(f *fact) error {
		if len(content.GetShapeAndType()) == 0 {
			return nil
		}
		held := content.GetShapeAndType()[0]
		shape, err := wire.DecodeShape(held.GetShape())
		switch dtype := dense.BaseType(held.GetDtype()); {
		case err != nil:
			return err
		case !dtype.Valid():
			return ops.Invalidf("it can't hold %v", dtype)
		case f.DType == dense.Resource:
			f.Const = handleInfo(o.Node.name, dtype, shape).Const
		case f.DType == dense.Variant:
			f.itemType, f.List = dtype, &ops.ListInfo{Len: dense.Unknown, Item: shape}
		default:
			return ops.Invalidf("it is %v, and only a resource or a variant holds other tensors", f.DType)
		}
		return nil
	})
}
