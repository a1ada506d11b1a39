package array

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

func expandDims(*ops.Node) ops.Kernel {
	return ops.Kernel{View: true, Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		axis, err := axisInput(s, 1, len(in)+1)
		if err != nil || axis == dense.Unknown {
			s.Set(0, dense.OfRank(len(in)+1))
			return err
		}
		s.Set(0, slices.Concat(in[:axis], dense.Shape{1}, in[axis:]))
		return nil
	}}
}

func squeeze(n *ops.Node) ops.Kernel {
	axes := n.Ints("squeeze_dims")
	return ops.Kernel{View: true, Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		if len(axes) == 0 && !in.Known() {
			return nil
		}
		drop := make([]bool, len(in))
		for _, given := range axes {
			axis, err := ops.Axis(given, len(in))
			if err != nil {
				return err
			}
			if drop[axis] = true; !dense.SizesAgree(in[axis], 1) {
				return ops.Invalidf("axis %d of %v can't be squeezed, since its size is not 1", axis, in)
			}
		}
		var out dense.Shape
		for axis, size := range in {
			if !drop[axis] && (len(axes) > 0 || size != 1) {
				out = append(out, size)
			}
		}
		s.Set(0, out)
		return nil
	}}
}

func transpose(n *ops.Node) ops.Kernel {
	conjugates := n.Op() == "ConjugateTranspose" && n.Out[0].IsComplex()
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in := ranked(s.In(0), s.In(1))
		perm, known, err := perAxis(s, 1, in)
		if !known || !in.HasRank() {
			s.Set(0, dense.OfRank(in.Rank()))
			return err
		}
		seen := make([]bool, len(in))
		for i, given := range perm {
			axis, err := ops.Axis(given, len(in))
			if err != nil || seen[axis] {
				return ops.Invalidf("perm must name each axis of %v once, and is %v", in, perm)
			}
			perm[i], seen[axis] = axis, true
		}
		out := permuted(in, perm)
		return planMoves(n, s, func(m *mover) {
			m.take(out, 0, 0, strided.View{Strides: permuted(in.Strides(), perm)})
			if conjugates {
				m.then = conjugate
			}
		}, out)
	}}
}

func permuted(values, perm []int) []int {
	out := make([]int, len(perm))
	for i, axis := range perm {
		out[i] = values[axis]
	}
	return out
}

// conjugate flips the sign of each imaginary part of the output.
func conjugate(c *ops.Call) error {
	if out := c.Out[0]; out.DType() == dense.Complex64 {
		for i, z := range dense.Data[complex64](out) {
			dense.Data[complex64](out)[i] = complex(real(z), -imag(z))
		}
	} else {
		for i, z := range dense.Data[complex128](out) {
			dense.Data[complex128](out)[i] = complex(real(z), -imag(z))
		}
	}
	return nil
}

func invertPermutation(n *ops.Node) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			shape, err := s.Dims(0, 1)
			s.Set(0, shape)
			return err
		},
		Run: ops.Indices(n, n.Out[0], invert[int32], invert[int64]),
	}
}

func invert[I dense.Index](c *ops.Call) error {
	x, y := dense.Data[I](c.In[0]), dense.Data[I](c.Out[0])
	for i := range y {
		y[i] = -1
	}
	for i, at := range x {
		if uint64(at) >= uint64(len(y)) {
			return ops.Invalidf("x[%d] is %d, which is not in [0, %d)", i, at, len(y))
		}
		if y[at] >= 0 {
			return ops.Invalidf("x is no permutation: x[%d] and x[%d] are both %d", y[at], i, at)
		}
		y[at] = I(i)
	}
	return nil
}
