package graphdef

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// fact is what is known of an output.
type fact struct {
	ops.Info
	isRef bool
	// itemType is that of a tensor list, if a user has given it.
	itemType dense.DType
	// sizes is the value of an integer tensor that is computed from shapes, with Unknown for what they leave open.
	sizes *dense.Tensor
	// inferred is false only for the end of a loop's body, until the import gets there.
	inferred bool
}

// mostFolded is the length of the largest value that inference keeps.
const mostFolded = 256

// firstScalarPlaceholder is the first producer for which a placeholder's empty shape doesn't mean any.
const firstScalarPlaceholder = 22

// infer works out n's outputs. What has no shape rule stays unknown, and so does all if the inputs don't fit.
func (n *Node) infer(producer int32) error {
	for i, f := range n.out {
		n.out[i] = fact{Info: ops.Info{DType: f.DType, Shape: dense.AnyShape()}, isRef: f.isRef, inferred: true}
	}
	if n.isGeneric() {
		return nil
	}
	op := new(*n.signature) // Its getters keep their faults.
	var err error
	switch {
	case n.op == "Const":
		err = n.inferConstant(op)
	case n.op == "Placeholder" || n.op == "Variable":
		if shape := op.Shape("shape"); len(shape) > 0 || n.op == "Placeholder" && producer >= firstScalarPlaceholder {
			n.out[0].Shape = shape
		}
	case slices.Contains([]string{"PlaceholderV2", "PlaceholderWithDefault", "VariableV2", "TemporaryVariable"}, n.op):
		n.out[0].Shape = op.Shape("shape")
	case n.op == "VarHandleOp":
		n.out[0].Info = handleInfo(n.name, op.Type("dtype"), op.Shape("shape"))
	case n.Is("Merge"):
		n.out[0].Info, n.out[1].Shape = n.merged(), nil
	case n.Is("Switch") || n.Is("Enter") || n.Is("Exit") || n.Is("NextIteration") || n.op == "LoopCond":
		for i := range n.out {
			n.out[i].Info = withoutValue(n.in[0].fact().Info)
		}
	case n.op == "Assign" && !op.Bool("validate_shape"):
		n.out[0].Shape = n.in[1].fact().Shape
	case len(n.in) > 0 && op.InArg(0).GetIsRef() && len(n.out) == 1 && n.out[0].isRef:
		n.out[0].Shape = n.in[0].fact().Shape
	default:
		err = n.applyRule(op)
	}
	if err == nil {
		n.takeDeclaredShapes(op)
		err = op.Err()
	}
	return err
}

// handleInfo describes the handle of a variable in the way that shape rules look for.
func handleInfo(name string, dtype dense.DType, shape dense.Shape) ops.Info {
	return ops.ConstInfo(dense.Share(dense.Box(dense.Resource, resource.NewVariable(name, dtype, shape))))
}

// withoutValue forgets a constant that only some runs or passes have. A variable's stand-in holds for all.
func withoutValue(info ops.Info) ops.Info {
	if info.DType != dense.Resource {
		info.Const = nil
	}
	return info
}

func (n *Node) merged() ops.Info {
	info, first := n.out[0].Info, true
	for _, from := range n.in {
		switch other := withoutValue(from.fact().Info); {
		case !from.fact().inferred || from.Node == n:
		case first:
			info, first = other, false
		case other.Const == nil || other.Const != info.Const:
			info = info.Relax(other)
		}
	}
	return info
}

func (n *Node) inferConstant(op *ops.Node) error {
	stored := op.Attr("value").GetTensor()
	shape, err := wire.DecodeShape(stored.GetTensorShape())
	switch dtype := dense.BaseType(stored.GetDtype()); {
	case err != nil:
		return err
	case dtype != n.out[0].DType || !shape.Known():
		return ops.Invalidf("want a value of %v and a whole shape, got %v %v", n.out[0].DType, dtype, shape)
	case shape.Len() <= mostFolded && (dtype.IsPlain() || dtype == dense.String):
		t, err := wire.DecodeTensor(stored)
		if err != nil {
			return err
		}
		n.out[0].Const = dense.Share(t)
	}
	n.out[0].Shape = shape
	return nil
}

// applyRule asks the op's kernel. One that can't be built is no fault of the graph, which may run elsewhere.
func (n *Node) applyRule(op *ops.Node) error {
	in := make([]ops.Info, len(n.in))
	for i, from := range n.in {
		if in[i] = from.fact().Info; op.InArg(i).GetIsRef() {
			in[i] = ops.Info{DType: dense.Resource}
		}
	}
	k := kernelOf(op)
	if k == nil {
		return nil
	}
	out, _, err := k.Infer(in)
	if err != nil {
		if code := status.CodeOf(err); code == status.ResourceExhausted || code == status.Unimplemented {
			return nil
		}
		return err
	}
	for i, info := range out {
		if !n.out[i].isRef {
			n.out[i].Info = info
		}
	}
	if n.op == "Identity" || n.op == "IdentityN" {
		for i := range n.out {
			n.out[i].Info = in[i]
		}
	}
	n.fold(k, in)
	n.followSizes(k)
	return nil
}

func kernelOf(op *ops.Node) *ops.Kernel {
	k, err := kernels.Registry().Build(new(*op))
	if err != nil {
		return custom.ShapeOnly(new(*op))
	}
	return k
}

// fold computes the small integers that shapes may depend on.
func (n *Node) fold(k *ops.Kernel, in []ops.Info) {
	operands := make([]*dense.Tensor, len(in))
	for i, info := range in {
		if info.Const == nil || !info.DType.IsPlain() {
			return
		}
		operands[i] = info.Const.Tensor()
	}
	unfit := func(f fact) bool { return !f.DType.IsPlain() || !f.Shape.Known() || f.Shape.Len() > mostFolded }
	if k.State != ops.Pure || len(in) == 0 || slices.ContainsFunc(n.out, unfit) {
		return
	}
	results, _ := evaluate(context.Background(), k, operands) // A failure is left to the run.
	for i, t := range results {
		n.out[i].Const = dense.Share(t)
	}
}

func evaluate(ctx context.Context, k *ops.Kernel, operands []*dense.Tensor) ([]*dense.Tensor, error) {
	return ops.Eval(k, &ops.Env{Context: ctx, Resources: new(resource.Manager)}, pool.NewTeam(1), operands...)
}

// takeDeclaredShapes adds what the node's author has said of its outputs, unless that can't be so.
func (n *Node) takeDeclaredShapes(op *ops.Node) {
	names := []string{"_output_shapes"}
	if op.Has("cond") || op.Has("then_branch") || op.Has("branches") || n.op == "IteratorGetNext" {
		names = append(names, "output_shapes")
	}
	for _, name := range names {
		declared := op.Attrs()[name].GetList().GetShape()
		for i := 0; i < len(n.out) && len(declared) == len(n.out); i++ {
			if shape, err := wire.DecodeShape(declared[i]); err == nil {
				if merged, ok := n.out[i].Shape.Merge(shape); ok {
					n.out[i].Shape = merged
				}
			}
		}
	}
}

// inferAll infers sorted nodes, and again for as long as the end of a loop's body changes what its start assumed.
// A node whose inputs don't fit is a fault only if strict says so: it may be in a branch that is never taken.
func inferAll(ctx context.Context, nodes []*Node, producer int32, strict func(n *Node) bool) error {
	const patience = 16 // After so many rounds, nothing more is assumed of the variables that still change.
	assumed := map[*Node]ops.Info{}
	for round, settled := 0, false; !settled; round++ {
		for _, n := range nodes {
			if err := ir.Stopped(ctx); err != nil {
				return err
			}
			if err := n.infer(producer); err != nil && strict(n) {
				return n.blame(err)
			}
			if info, ok := assumed[n]; ok {
				n.out[0].Info = info
			}
		}
		settled = true
		for _, n := range nodes {
			if !n.closesLoop() {
				continue
			}
			old := n.out[0].Info
			if relaxed := old.Relax(n.merged()); !relaxed.Equal(old) && old.DType != dense.Resource {
				if round >= patience {
					relaxed = ops.Info{DType: old.DType, Shape: dense.AnyShape()}
				}
				assumed[n], settled = relaxed, false
			}
		}
	}
	return nil
}

func (n *Node) closesLoop() bool {
	return n.Is("Merge") && slices.ContainsFunc(n.in, func(from Output) bool { return from.Node.Is("NextIteration") })
}
