package segment

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

var countTypes = []dense.DType{dense.Float32, dense.Float64, dense.Int32, dense.Int64}

func bincount(n *ops.Node) ops.Kernel {
	count := ops.Choose(n, n.Out[0], countTypes, tally[float32], tally[float64], tally[int32], tally[int64])
	byRow := n.Op() == "DenseBincount"
	binary := byRow && n.Bool("binary_output")
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in, weights := s.In(0), s.In(2)
		size, err := sizeOperand(s, 1)
		switch {
		case err != nil:
			return err
		case weights.Len() > 0 && !weights.Compatible(in):
			return ops.Invalidf("weights must be empty or have the input's shape %v, and has %v", in, weights)
		case byRow && len(in) > 2:
			return ops.Invalidf("the input must have rank 2 at most, and has the shape %v", in)
		case byRow && len(in) == 2:
			s.SetDims(0, in[0], size)
		default:
			s.SetDims(0, size)
		}
		if s.Binding() {
			var buffer idBuffer
			s.Bind(func(c *ops.Call) error {
				ids := buffer.read(c.In[0])
				if at := slices.IndexFunc(ids, func(id int64) bool { return id < 0 }); at >= 0 {
					return ops.Invalidf("the input must not be negative, and element %d is %d", at, ids[at])
				}
				count(c.Out[0], ids, c.In[2], size, binary)
				return nil
			})
		}
		return nil
	}}
}

// tally counts each row of ids into a row of size bins, and drops the ids beyond them.
func tally[T dense.Real](dst *dense.Tensor, ids []int64, weighted *dense.Tensor, size int, binary bool) {
	dst.Zero()
	weights, rows := dense.Data[T](weighted), dst.Len()/size
	for r, width := 0, len(ids)/rows; r < rows; r++ {
		bins := dense.Data[T](dst)[r*size:][:size]
		for i, id := range ids[r*width:][:width] {
			switch {
			case id >= int64(size):
			case binary:
				bins[id] = 1
			case len(weights) > 0:
				bins[id] += weights[r*width+i]
			default:
				bins[id]++
			}
		}
	}
}

func histogram(n *ops.Node) ops.Kernel {
	count := ops.Choose(n, n.In[0], countTypes, binned[float32], binned[float64], binned[int32], binned[int64])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			bins, err := sizeOperand(s, 2)
			switch {
			case err != nil:
				return err
			case bins == 0:
				return ops.Invalidf("nbins must be positive, and is 0")
			case !s.In(1).Compatible(dense.Shape{2}):
				return ops.Invalidf("value_range must have the shape [2], and has %v", s.In(1))
			}
			s.SetDims(0, bins)
			return nil
		},
		Run: func(c *ops.Call) error { return count(c.Out[0], c.In[0], c.In[1]) },
	}
}

// binned counts values in bins of one width. Those outside the range go to the first or the last.
func binned[T dense.Real](dst, values, limits *dense.Tensor) error {
	low, high := dense.Data[T](limits)[0], dense.Data[T](limits)[1]
	bins := float64(dst.Len())
	step := float64(high)/bins - float64(low)/bins
	if !(step > 0) || math.IsInf(step, 0) {
		return ops.Invalidf("value_range must be finite and ascending, and is [%v, %v]", low, high)
	}
	dst.Zero()
	for i, v := range dense.Data[T](values) {
		if math.IsNaN(float64(v)) {
			return ops.Invalidf("values must not be NaN, and element %d is", i)
		}
		bin := int(min((float64(max(v, low))-float64(low))/step, bins-1))
		if dst.DType() == dense.Int32 {
			dense.Data[int32](dst)[bin]++
		} else {
			dense.Data[int64](dst)[bin]++
		}
	}
	return nil
}
