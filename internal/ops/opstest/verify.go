package opstest

import (
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
)

// Verify checks a kernel against the results that ops.Eval gave. Its shape rule must agree with them on every kind
// of partial knowledge. A pure kernel must also give them again: twice over dirty memory, with constant operands,
// and in place if it offers that.
func Verify(k *ops.Kernel, env *ops.Env, team *pool.Team, in, out []*dense.Tensor) (err error) {
	defer ops.Recover(&err)
	if err := verifyRule(k, in, out); err != nil || k.State != ops.Pure {
		return err
	}
	for _, constant := range []bool{false, true} {
		step, outputs := newStep(k, in, func(int) bool { return constant })
		for range 2 {
			for i, output := range outputs {
				soil(output.Home, out[i])
			}
			if err := rerun(step, env, team, outputs, out); err != nil {
				return fmt.Errorf("in a plan (constant operands: %v): %w", constant, err)
			}
		}
	}
	for i, operand := range in {
		if !k.InPlace || operand.DType() != out[0].DType() || operand.Len() != out[0].Len() {
			continue
		}
		operands, outputs := slices.Clone(in), ops.HeapOutputs(k.Node.Out)
		operands[i] = operand.Clone()
		outputs[0].Tensor, outputs[0].Placed = operands[i].Reshaped(out[0].Shape()), true
		if err := rerun(ops.NewStep(k, describe(in), operands, outputs), env, team, outputs, out); err != nil {
			return fmt.Errorf("in place of input %d: %w", i, err)
		}
	}
	return nil
}

func describe(in []*dense.Tensor) []ops.Info {
	infos := make([]ops.Info, len(in))
	for i, t := range in {
		infos[i] = ops.Info{DType: t.DType(), Shape: t.Shape()}
	}
	return infos
}

func newStep(k *ops.Kernel, in []*dense.Tensor, isConstant func(i int) bool) (*ops.Step, []ops.Output) {
	infos, operands, outputs := describe(in), make([]*dense.Tensor, len(in)), ops.HeapOutputs(k.Node.Out)
	for i, t := range in {
		if isConstant(i) {
			infos[i].Const = dense.Adopt(t.Clone())
		} else {
			operands[i] = new(dense.Tensor)
			operands[i].Borrow(t)
		}
	}
	for i := range outputs {
		outputs[i].Home = new(dense.Buffer)
	}
	return ops.NewStep(k, infos, operands, outputs), outputs
}

func soil(home *dense.Buffer, like *dense.Tensor) {
	var t dense.Tensor
	t.Describe(like.DType(), like.Shape())
	t.Lodge(home)
	switch {
	case t.DType().IsPlain():
		for i := range t.Bytes() {
			t.Bytes()[i] = 0xff
		}
	case t.DType() == dense.String:
		t.Fill(dense.Scalar("stale"), 0)
	}
}

func rerun(step *ops.Step, env *ops.Env, team *pool.Team, outputs []ops.Output, want []*dense.Tensor) error {
	const repacked = 1e-4 // Constant operands may be summed in another order.
	if err := step.Run(env, team); err != nil {
		return err
	}
	for i, output := range outputs {
		tolerance := repacked
		if output.DType.IsHalf() {
			tolerance *= 100
		}
		if output.DType.Storage() != dense.Variant {
			if err := Compare(output.Tensor, want[i], tolerance); err != nil {
				return fmt.Errorf("output %d: %w", i, err)
			}
		}
	}
	return nil
}

// verifyRule hides more and less of all the operands, and of each one alone.
func verifyRule(k *ops.Kernel, in, out []*dense.Tensor) error {
	const mostAlone = 8
	blurs := []func(ops.Info) ops.Info{
		func(a ops.Info) ops.Info { return a },
		func(a ops.Info) ops.Info { return ops.Info{DType: a.DType, Shape: a.Shape} },
		func(a ops.Info) ops.Info { return ops.Info{DType: a.DType, Shape: dense.OfRank(len(a.Shape))} },
		func(a ops.Info) ops.Info { return ops.Info{DType: a.DType, Shape: dense.AnyShape()} },
		func(a ops.Info) ops.Info {
			if a.Shape = a.Shape.Clone(); len(a.Shape) > 0 {
				a.Shape[0] = dense.Unknown
			}
			return ops.Info{DType: a.DType, Shape: a.Shape}
		},
	}
	for _, blur := range blurs {
		for alone := -1; alone < min(len(in), mostAlone); alone++ {
			infos := make([]ops.Info, len(in))
			for i, t := range in {
				if infos[i] = ops.ConstInfo(dense.Share(t)); alone < 0 || alone == i {
					infos[i] = blur(infos[i])
				}
			}
			if err := verifyInference(k, infos, in, out); err != nil {
				var shapes []dense.Shape
				for _, info := range infos {
					shapes = append(shapes, info.Shape)
				}
				return fmt.Errorf("the shape rule on %v: %w", shapes, err)
			}
		}
	}
	return nil
}

func verifyInference(k *ops.Kernel, infos []ops.Info, in, out []*dense.Tensor) error {
	inferred, aliases, err := k.Infer(infos)
	if err != nil {
		return err
	}
	for i, info := range inferred {
		if !info.Shape.Compatible(out[i].Shape()) {
			return fmt.Errorf("output %d is %v, and was inferred as %v", i, out[i].Shape(), info.Shape)
		}
		if info.Const != nil && !dense.Identical(info.Const.Tensor(), out[i]) {
			return fmt.Errorf("output %d was folded to another value", i)
		}
	}
	for _, alias := range aliases {
		if part := in[alias.In].Section(alias.Start, out[alias.Out].Shape()); !dense.Identical(&part, out[alias.Out]) {
			return fmt.Errorf("output %d is not the part of input %d at %d", alias.Out, alias.In, alias.Start)
		}
	}
	return nil
}
