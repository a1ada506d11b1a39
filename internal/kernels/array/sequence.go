package array

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// rounder returns the function that rounds the result of an operation to a floating-point dtype.
func rounder(dtype dense.DType) func(float64) float64 {
	switch dtype {
	case dense.Float32:
		return func(x float64) float64 { return float64(float32(x)) }
	case dense.Float16:
		return func(x float64) float64 { return float64(dense.ToF16(float32(x)).Float32()) }
	case dense.Bfloat16:
		return func(x float64) float64 { return float64(dense.ToBF16(float32(x)).Float32()) }
	}
	return func(x float64) float64 { return x }
}

func arange(n *ops.Node) ops.Kernel {
	dtype := n.Out[0]
	run := halfRange
	if !dtype.IsHalf() {
		run = ops.Reals(n, dtype, floatRange[float32], floatRange[float64],
			integerRange[uint8], integerRange[uint16], integerRange[uint32], integerRange[uint64],
			integerRange[uint8], integerRange[uint16], integerRange[uint32], integerRange[uint64])
	}
	return ops.Kernel{AnyRank: true, Run: run, Shape: func(s *ops.Shapes) error {
		for i := range 3 {
			if err := checkSingle(s, i); err != nil {
				return err
			}
		}
		start, limit, delta := s.Value(0), s.Value(1), s.Value(2)
		if start == nil || limit == nil || delta == nil {
			s.SetDims(0, dense.Unknown)
			return nil
		}
		count, ok := rangeLen(start, limit, delta)
		if !ok {
			return ops.Invalidf("steps of %v don't lead from %v to %v", delta.Float(0), start.Float(0), limit.Float(0))
		}
		s.SetDims(0, count)
		return nil
	}}
}

// rangeLen returns the length of a range, and false if it has no end or one too far to count.
func rangeLen(start, limit, delta *dense.Tensor) (int, bool) {
	if start.DType().IsFloat() {
		round, first, last, step := rounder(start.DType()), start.Float(0), limit.Float(0), delta.Float(0)
		count := math.Ceil(math.Abs(round(round(last-first) / step)))
		return int(count), (step > 0 && first <= last || step < 0 && first >= last) && count < math.MaxInt
	}
	first, last, step := start.Int(0), limit.Int(0), delta.Int(0)
	if step < 0 {
		first, last, step = last, first, -step
	}
	if step == 0 || first >= last {
		return 0, step != 0 && first == last
	}
	count := (uint(last-first)-1)/uint(step) + 1
	return int(count), count <= math.MaxInt
}

func integerRange[T dense.Unsigned](c *ops.Call) error {
	out, start, delta := dense.Data[T](c.Out[0]), dense.Data[T](c.In[0])[0], dense.Data[T](c.In[2])[0]
	for i := range out {
		out[i] = start + T(i)*delta
	}
	return nil
}

func floatRange[T dense.Float](c *ops.Call) error {
	fillSteps(dense.Data[T](c.Out[0]), dense.Data[T](c.In[0])[0], dense.Data[T](c.In[2])[0])
	return nil
}

// fillSteps doesn't round the products, since TensorFlow's builds fuse them with the sums.
func fillSteps[T dense.Float](out []T, start, step T) {
	for i := range out {
		out[i] = T(math.FMA(float64(T(i)), float64(step), float64(start)))
	}
}

func halfRange(c *ops.Call) error {
	out, start, delta := c.Out[0], c.In[0].Float(0), c.In[2].Float(0)
	round := rounder(out.DType())
	for i := range out.Len() {
		out.SetFloat(i, start+round(round(float64(i))*delta))
	}
	return nil
}

func linSpace(n *ops.Node) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			if err := s.Ranks(0, 0, 0); err != nil {
				return err
			}
			count, known := s.Int(2)
			if !known {
				count = dense.Unknown
			} else if count < 1 {
				return ops.Invalidf("num must be positive, and is %d", count)
			}
			s.SetDims(0, count)
			return nil
		},
		Run: ops.Floats(n, n.Out[0], fillEvenly[float32], fillEvenly[float64]),
	}
}

func fillEvenly[T dense.Float](c *ops.Call) error {
	out, start, stop := dense.Data[T](c.Out[0]), dense.Data[T](c.In[0])[0], dense.Data[T](c.In[1])[0]
	last := len(out) - 1
	fillSteps(out, start, (stop-start)/T(last))
	out[last] = stop
	out[0] = start
	return nil
}
