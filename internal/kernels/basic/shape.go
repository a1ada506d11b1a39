package basic

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// measure returns the kernel of an op whose output i lists sizes that depend only on the shape of input i.
func measure(n *ops.Node, isVector bool, sizes func(dense.Shape) dense.Shape) ops.Kernel {
	return ops.Kernel{AnyRank: true, State: ops.Pure, Shape: func(s *ops.Shapes) error {
		results := make([]*dense.Tensor, s.NumIn())
		for i := range results {
			values, shape := sizes(s.In(i)), dense.Shape(nil)
			if isVector {
				shape = dense.Shape{values.Rank()}
			}
			if s.Set(i, shape); !values.Known() {
				continue
			}
			t, err := dense.New(n.Out[i], shape)
			if err != nil {
				return err
			}
			for j, value := range values {
				if t.DType() == dense.Int32 && value > math.MaxInt32 {
					return ops.Invalidf("the size %d doesn't fit in int32", value)
				}
				t.SetInt(j, value)
			}
			s.SetValue(i, t)
			results[i] = t
		}
		if s.Binding() {
			s.Bind(func(c *ops.Call) error {
				for i, t := range results {
					c.Out[i].CopyFrom(t)
				}
				return nil
			})
		}
		return nil
	}}
}

func shapeOf(n *ops.Node) ops.Kernel {
	return measure(n, true, func(shape dense.Shape) dense.Shape { return shape })
}

func size(n *ops.Node) ops.Kernel {
	return measure(n, false, func(shape dense.Shape) dense.Shape { return dense.Shape{shape.Len()} })
}

func rank(n *ops.Node) ops.Kernel {
	return measure(n, false, func(shape dense.Shape) dense.Shape { return dense.Shape{shape.Rank()} })
}

func reshape(*ops.Node) ops.Kernel {
	return ops.Kernel{View: true, AnyRank: true, Shape: func(s *ops.Shapes) error {
		// Old graphs give a scalar for a vector of one size.
		if s.In(1).Rank() > 1 {
			return ops.Invalidf("shape must be a vector, and has the shape %v", s.In(1))
		}
		sizes, ok := s.Ints(1)
		if !ok {
			s.Set(0, dense.OfRank(s.In(1).Len()))
			return nil
		}
		shape, err := reshaped(s.In(0), sizes)
		s.Set(0, shape)
		return err
	}}
}

// reshaped fills in the size that is given as -1, if in is known well enough.
func reshaped(in dense.Shape, sizes []int) (dense.Shape, error) {
	open, product := slices.Index(sizes, -1), 1
	// Beside an open size, TensorFlow leaves zero sizes out of both products.
	skipZeros := open >= 0 && slices.Contains(sizes, 0)
	for i, size := range sizes {
		switch {
		case i == open, size == 0 && skipZeros:
		case size < 0:
			return nil, ops.Invalidf("the shape %v may have one size of -1, and no other negative one", sizes)
		default:
			product = dense.MulSizes(product, size)
		}
	}
	if !in.Known() {
		return sizes, nil
	}
	count := in.Len()
	if skipZeros {
		count = slices.DeleteFunc(in.Clone(), func(size int) bool { return size == 0 }).Len()
	}
	shape := dense.Shape(slices.Clone(sizes))
	if open >= 0 {
		shape[open] = count / product
	}
	if shape.Len() != in.Len() {
		return nil, ops.Invalidf("a tensor of shape %v, with %d elements, can't be reshaped to %v", in, in.Len(), sizes)
	}
	return shape, nil
}
