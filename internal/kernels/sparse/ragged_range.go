package sparse

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func raggedRange(n *ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			rows := dense.AnyShape()
			for i := range s.NumIn() {
				if len(s.In(i)) == 0 {
					continue
				}
				merged, ok := rows.Merge(s.In(i))
				if !ok || len(merged) > 1 {
					return ops.Invalidf("want scalars or vectors of one length, got %v, %v and %v",
						s.In(0), s.In(1), s.In(2))
				}
				rows = merged
			}
			if s.SetDims(0, 2); rows.HasRank() {
				s.SetDims(0, dense.AddSizes(rows[0], 1))
			}
			s.SetDims(1, dense.Unknown)
			return nil
		},
		Run: ops.Choose(n, n.In[0], []dense.DType{dense.Int32, dense.Int64, dense.Float32, dense.Float64},
			runRange[int32], runRange[int64], runRange[float32], runRange[float64]),
	}
}

func runRange[T dense.Index | dense.Float](c *ops.Call) error {
	operand := func(i, row int) T { return dense.Data[T](c.In[i])[row*c.In[i].Rank()] }
	splits := make([]int, c.Out[0].Len())
	for row := range len(splits) - 1 {
		start, limit, delta := operand(0, row), operand(1, row), operand(2, row)
		size := rangeSize(start, limit, delta)
		if splits[row+1] = dense.AddSizes(splits[row], size); size < 0 {
			return ops.Invalidf("there is no range from %v to %v in steps of %v", start, limit, delta)
		}
	}
	if err := ops.SetInts(c, 0, splits); err != nil {
		return err
	}
	out, err := c.Alloc(1, splits[len(splits)-1])
	if err != nil {
		return err
	}
	values := dense.Data[T](out)
	for row := range len(splits) - 1 {
		value, delta := operand(0, row), operand(2, row)
		for i := splits[row]; i < splits[row+1]; i++ {
			values[i] = value
			value += delta
		}
	}
	return nil
}

// rangeSize returns the number of steps, or -1 if there is no such number.
func rangeSize[T dense.Index | dense.Float](start, limit, delta T) int {
	switch {
	case delta == 0:
		return -1
	case delta > 0 && limit <= start || delta < 0 && limit >= start:
		return 0
	case dense.TypeOf[T]().IsFloat():
		if size := math.Ceil(float64((limit - start) / delta)); size < math.MaxInt {
			return int(size)
		}
		return -1
	}
	span, step := uint64(int64(limit)-int64(start)), uint64(int64(delta))
	if delta < 0 {
		span, step = -span, -step
	}
	return int(min((span-1)/step+1, math.MaxInt))
}
