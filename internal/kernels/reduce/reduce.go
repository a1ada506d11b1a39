// Package reduce holds the ops that fold or scan a tensor along its axes.
package reduce

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("Sum", reduction(sum), ops.HalfViaFloat32)
	r.Add("Mean", reduction(mean), ops.HalfViaFloat32)
	r.Add("Prod", reduction(product), ops.HalfViaFloat32)
	r.Add("Max", reduction(maximum), ops.HalfViaFloat32)
	r.Add("Min", reduction(minimum), ops.HalfViaFloat32)
	r.Add("EuclideanNorm", reduction(norm), ops.HalfViaFloat32)
	r.Add("All Any", reduction(truth))
	r.Add("Cumsum", scan(sumScanner), ops.HalfViaFloat32)
	r.Add("Cumprod", scan(productScanner), ops.HalfViaFloat32)
	r.Add("CumulativeLogsumexp", scan(logSumExpScanner), ops.HalfViaFloat32)
}

// reducer is a reduction for one dtype.
type reducer struct {
	fold fold
	// prepare, if not nil, maps the input to the terms that are folded, whose dtype is terms.
	prepare func(dst, src *dense.Tensor)
	terms   dense.DType
	// finish, if not nil, maps folds of count terms each to the output. dst may be src.
	finish func(dst, src *dense.Tensor, count int)
}

func reduction(choose func(n *ops.Node) reducer) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		keep, r, dtype := n.Bool("keep_dims"), choose(n), n.In[0]
		return ops.Kernel{Shape: func(s *ops.Shapes) error {
			in := s.In(0)
			axes, known := s.Ints(1)
			if !known {
				s.Set(0, shapeWithoutAxes(in, s.In(1).Len(), keep))
				return nil
			}
			reduced, err := markAxes(axes, len(in))
			if err != nil {
				return err
			}
			s.Set(0, reducedShape(in, reduced, keep))
			if !s.Binding() {
				return nil
			}
			run, err := r.plan(dtype, in, reduced)
			s.Bind(run)
			return err
		}}
	}
}

func markAxes(axes []int, rank int) ([]bool, error) {
	reduced := make([]bool, rank)
	for _, given := range axes {
		axis, err := ops.Axis(given, rank)
		if err != nil {
			return nil, err
		}
		if reduced[axis] {
			return nil, ops.Invalidf("the axes %v name dimension %d twice", axes, axis)
		}
		reduced[axis] = true
	}
	return reduced, nil
}

func reducedShape(in dense.Shape, reduced []bool, keep bool) dense.Shape {
	out := make(dense.Shape, 0, len(in))
	for axis, size := range in {
		if !reduced[axis] {
			out = append(out, size)
		} else if keep {
			out = append(out, 1)
		}
	}
	return out
}

// shapeWithoutAxes is what can be said of the output when at most the number of axes is known.
func shapeWithoutAxes(in dense.Shape, axes int, keep bool) dense.Shape {
	switch {
	case axes == 0:
		return in
	case keep && axes == len(in):
		return slices.Repeat([]int{1}, axes)
	case keep:
		return in.Relax(slices.Repeat([]int{1}, len(in)))
	case axes == dense.Unknown || axes > len(in):
		return dense.AnyShape()
	}
	return dense.OfRank(len(in) - axes)
}
