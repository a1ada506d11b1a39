package reduce

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// lanes are width neighbouring sequences of n elements, which begin at start and advance by step.
type lanes struct {
	start, width, n, step int
	exclusive             bool
}

type scanner func(dst, src *dense.Tensor, l lanes)

func scan(choose func(n *ops.Node) scanner) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		scanLanes, exclusive, reverse := choose(n), n.Bool("exclusive"), n.Bool("reverse")
		return ops.Kernel{Shape: func(s *ops.Shapes) error {
			in := s.In(0)
			s.Set(0, in)
			if _, err := s.Dims(1, 0); err != nil {
				return err
			}
			axis, known := s.Int(1)
			if !known {
				return nil
			}
			axis, err := ops.Axis(axis, len(in))
			if err != nil || !s.Binding() {
				return err
			}
			length, inner := in[axis], in[axis+1:].Len()
			first, step := 0, inner
			if reverse {
				first, step = (length-1)*inner, -inner
			}
			s.Bind(ops.Parallel(in[:axis].Len()*inner, 4*length, func(c *ops.Call, lo, hi int) {
				for lo < hi {
					column := lo % inner
					width := min(inner-column, hi-lo)
					start := (lo-column)*length + first + column
					scanLanes(c.Out[0], c.In[0], lanes{start, width, length, step, exclusive})
					lo += width
				}
			}))
			return nil
		}}
	}
}

// begin writes the lanes' first results. It returns how far the term that a result adds lies behind that result.
func begin[T any](results, terms []T, l lanes, identity T) (lag int) {
	first := results[l.start:][:l.width]
	if !l.exclusive {
		copy(first, terms[l.start:])
		return 0
	}
	for i := range first {
		first[i] = identity
	}
	return l.step
}

func scanSum[T dense.Number](dst, src *dense.Tensor, l lanes) {
	results, terms := dense.Data[T](dst), dense.Data[T](src)
	lag := begin(results, terms, l, 0)
	if l.width == 1 {
		total := results[l.start]
		for k, at := 1, l.start+l.step; k < l.n; k, at = k+1, at+l.step {
			total += terms[at-lag]
			results[at] = total
		}
		return
	}
	for k, at := 1, l.start+l.step; k < l.n; k, at = k+1, at+l.step {
		row, before := results[at:][:l.width], results[at-l.step:][:l.width]
		for i, x := range terms[at-lag:][:l.width] {
			row[i] = before[i] + x
		}
	}
}

func scanProduct[T dense.Number](dst, src *dense.Tensor, l lanes) {
	results, terms := dense.Data[T](dst), dense.Data[T](src)
	lag := begin(results, terms, l, 1)
	for k, at := 1, l.start+l.step; k < l.n; k, at = k+1, at+l.step {
		for i := at; i < at+l.width; i++ {
			results[i] = results[i-l.step] * terms[i-lag]
		}
	}
}

func scanLogSumExp[T dense.Float](dst, src *dense.Tensor, l lanes) {
	results, terms := dense.Data[T](dst), dense.Data[T](src)
	lag := begin(results, terms, l, T(math.Inf(-1)))
	for k, at := 1, l.start+l.step; k < l.n; k, at = k+1, at+l.step {
		for i := at; i < at+l.width; i++ {
			results[i] = T(logAddExp(float64(results[i-l.step]), float64(terms[i-lag])))
		}
	}
}

func logAddExp(a, b float64) float64 {
	high, low := max(a, b), min(a, b)
	if math.IsInf(high, 0) {
		return high
	}
	return high + math.Log1p(math.Exp(low-high))
}

func sumScanner(n *ops.Node) scanner {
	return ops.Numbers[scanner](n, n.In[0], scanSum[float32], scanSum[float64],
		scanSum[uint8], scanSum[uint16], scanSum[uint32], scanSum[uint64],
		scanSum[uint8], scanSum[uint16], scanSum[uint32], scanSum[uint64], scanSum[complex64], scanSum[complex128])
}

func productScanner(n *ops.Node) scanner {
	return ops.Numbers[scanner](n, n.In[0], scanProduct[float32], scanProduct[float64],
		scanProduct[uint8], scanProduct[uint16], scanProduct[uint32], scanProduct[uint64],
		scanProduct[uint8], scanProduct[uint16], scanProduct[uint32], scanProduct[uint64],
		scanProduct[complex64], scanProduct[complex128])
}

func logSumExpScanner(n *ops.Node) scanner {
	return ops.Floats[scanner](n, n.In[0], scanLogSumExp[float32], scanLogSumExp[float64])
}
