package ops

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

func hasHalf(n *Node) bool {
	return slices.ContainsFunc(n.In, dense.DType.IsHalf) || slices.ContainsFunc(n.Out, dense.DType.IsHalf)
}

func widened(dtype dense.DType) dense.DType {
	if dtype.IsHalf() {
		return dense.Float32
	}
	return dtype
}

// Widen converts a float16 or bfloat16 tensor into dst.
func Widen(dst []float32, src *dense.Tensor) {
	if src.DType() == dense.Float16 {
		vec.FromFloat16(dst, dense.Data[uint16](src))
	} else {
		vec.FromBfloat16(dst, dense.Data[uint16](src))
	}
}

// Narrow rounds src into a float16 or bfloat16 tensor.
func Narrow(dst *dense.Tensor, src []float32) {
	if dst.DType() == dense.Float16 {
		vec.ToFloat16(dense.Data[uint16](dst), src)
	} else {
		vec.ToBfloat16(dense.Data[uint16](dst), src)
	}
}

type widenedKey struct{}

func widenedConstant(c *dense.Constant) *dense.Constant {
	return dense.Derived(c, widenedKey{}, func(t *dense.Tensor) *dense.Constant {
		wide := dense.AlignedFloats(t.Len())
		Widen(wide, t)
		return dense.Adopt(dense.Wrap(dense.Float32, wide, t.Shape()))
	})
}

// viaFloat32 implements HalfViaFloat32.
func viaFloat32(n *Node, build Builder) (*Kernel, error) {
	wide := *n
	wide.In, wide.Out = convert(n.In, widened), convert(n.Out, widened)
	wide.attrs = make(map[string]*pb.AttrValue, len(n.attrs))
	for name, value := range n.attrs {
		wide.attrs[name] = value
	}
	for _, attr := range n.Def.GetAttr() {
		switch name := attr.GetName(); attr.GetType() {
		case "type":
			wide.attrs[name] = Attr(widened(n.Type(name)))
		case "list(type)":
			wide.attrs[name] = Attr(convert(n.Types(name), widened))
		}
	}
	inner, err := build(&wide).For(&wide)
	if err != nil {
		return nil, err
	}
	rule := func(s *Shapes) error {
		in := convert(s.in, func(info Info) Info {
			if info.DType.IsHalf() {
				if info.DType = dense.Float32; info.Const != nil {
					info.Const = widenedConstant(info.Const)
				}
			}
			return info
		})
		out, _, err := inner.Infer(in)
		for i := range out {
			s.Set(i, out[i].Shape)
		}
		if s.Binding() {
			s.Bind(newHalfRunner(inner, in).run)
		}
		return err
	}
	return Kernel{Shape: rule, AnyRank: true, State: inner.State}.For(n)
}

// halfRunner runs a float32 kernel between conversions.
type halfRunner struct {
	step     *Step
	operands []*dense.Tensor // Nil for constants.
	homes    []dense.Buffer
}

func newHalfRunner(inner *Kernel, in []Info) *halfRunner {
	outputs := HeapOutputs(inner.Node.Out)
	h := &halfRunner{operands: make([]*dense.Tensor, len(in)), homes: make([]dense.Buffer, len(in)+len(outputs))}
	for i := range in {
		if in[i].Const == nil {
			h.operands[i] = new(dense.Tensor)
		}
	}
	for i := range outputs {
		outputs[i].Home = &h.homes[len(in)+i]
	}
	h.step = NewStep(inner, in, slices.Clone(h.operands), outputs)
	return h
}

func (h *halfRunner) run(c *Call) error {
	for i, operand := range h.operands {
		switch in := c.In[i]; {
		case operand == nil:
		case in.DType().IsHalf():
			if err := operand.Allocate(dense.Float32, in.Shape(), &h.homes[i]); err != nil {
				return err
			}
			Widen(dense.Data[float32](operand), in)
		default:
			operand.View(in, in.Shape())
		}
	}
	if err := h.step.Run(c.Env, c.Team); err != nil {
		return err
	}
	for i, result := range h.step.call.Out {
		out, err := c.Alloc(i, result.Shape()...)
		switch {
		case err != nil:
			return err
		case out.DType().IsHalf():
			Narrow(out, dense.Data[float32](result))
		default:
			out.CopyFrom(result)
		}
	}
	return nil
}
