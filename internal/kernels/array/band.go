package array

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// matrices returns the sizes of the last two axes of input 0, which must have them.
func matrices(s *ops.Shapes) (rows, cols int, err error) {
	in := s.In(0)
	if len(in) < 2 {
		return 0, 0, ops.Invalidf("%s must have at least two axes, and has the shape %v", s.Name(0), in)
	}
	return in[len(in)-2], in[len(in)-1], nil
}

func bandPart(n *ops.Node) ops.Kernel {
	keep := ops.BySize(n.Out[0], keepBand[uint8], keepBand[uint16], keepBand[uint32], keepBand[uint64],
		keepBand[complex128], keepBand[string], keepBand[any])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		rows, cols, err := matrices(s)
		if err == nil {
			err = s.Ranks(dense.Unknown, 0, 0)
		}
		if s.Set(0, s.In(0)); err != nil || !s.Binding() {
			return err
		}
		b := band{rows: rows, cols: cols}
		b.lower, _ = s.Int(1)
		b.upper, _ = s.Int(2)
		if b.lower > rows || b.upper > cols {
			return ops.Invalidf("num_lower and num_upper are %d and %d, for matrices of only %d rows and %d columns",
				b.lower, b.upper, rows, cols)
		}
		s.Bind(ops.Parallel(s.In(0).Len()/max(cols, 1), cols+8, func(c *ops.Call, lo, hi int) { keep(c, b, lo, hi) }))
		return nil
	}}
}

// band is the diagonals that are kept below and above the main one. A negative count keeps all.
type band struct{ rows, cols, lower, upper int }

func keepBand[T any](c *ops.Call, b band, lo, hi int) {
	dst, src := dense.Data[T](c.Out[0]), dense.Data[T](c.In[0])
	for i := lo; i < hi; i++ {
		row, start, end := i%b.rows, 0, b.cols
		if b.upper >= 0 {
			end = min(row+b.upper+1, end)
		}
		if b.lower >= 0 {
			start = min(max(row-b.lower, 0), end)
		}
		line := dst[i*b.cols:][:b.cols]
		clear(line[:start])
		copy(line[start:end], src[i*b.cols+start:])
		clear(line[end:])
	}
}
