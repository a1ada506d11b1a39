package order

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
	"github.com/tenon-ml/tenon/status"
)

// selector writes the k largest elements of the rows [lo, hi), of n elements each, in descending order, with their
// positions. Of equal elements the earlier comes first, and NaN comes last. k is at least 1.
type selector func(values *dense.Tensor, positions []int, src *dense.Tensor, lo, hi, n, k int)

func chooseSelector(n *ops.Node) selector {
	return ops.Reals[selector](n, n.In[0], selectRows[float32], selectRows[float64], selectRows[int8],
		selectRows[int16], selectRows[int32], selectRows[int64], selectRows[uint8], selectRows[uint16],
		selectRows[uint32], selectRows[uint64])
}

// screened is the length of the runs of float32 that are passed over if their maximum is no candidate.
const screened = 128

func selectRows[T dense.Real](values *dense.Tensor, positions []int, src *dense.Tensor, lo, hi, n, k int) {
	for r := lo; r < hi; r++ {
		row, best, at := dense.Data[T](src)[r*n:][:n], dense.Data[T](values)[r*k:][:k], positions[r*k:][:k]
		// The candidates are a heap with the worst at its root.
		for i := k - 1; i >= 0; i-- {
			sink(best, at, i, row[i], i)
		}
		floats, _ := any(row).([]float32)
		for start := k; start < n; start += screened {
			end, worst := min(start+screened, n), best[0]
			if floats != nil && end-start == screened && vec.MaxOf(floats[start:end]) <= float32(worst) {
				continue
			}
			for i, v := range row[start:end] {
				if cmp.Less(worst, v) {
					sink(best, at, 0, v, start+i)
					worst = best[0]
				}
			}
		}
		for end := k - 1; end > 0; end-- {
			v, position := best[end], at[end]
			best[end], at[end] = best[0], at[0]
			sink(best[:end], at, 0, v, position)
		}
	}
}

// sink puts an element into the heap's free slot i, or as far below it as it belongs.
func sink[T dense.Real](heap []T, at []int, i int, v T, position int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if next := child + 1; next < len(heap) && worse(heap[next], at[next], heap[child], at[child]) {
			child = next
		}
		if !worse(heap[child], at[child], v, position) {
			break
		}
		heap[i], at[i] = heap[child], at[child]
	}
	heap[i], at[i] = v, position
}

func worse[T dense.Real](a T, i int, b T, j int) bool {
	return cmp.Less(a, b) || i > j && !cmp.Less(b, a)
}

// rankOperand returns the count that is input i, or for an older op the attribute k. It may be Unknown.
func rankOperand(n *ops.Node, s *ops.Shapes, i int) (int, error) {
	if len(s.In(0)) == 0 {
		return 0, ops.Invalidf("the input must have at least one dimension, and is a scalar")
	}
	if s.NumIn() == i {
		return n.Int("k"), nil
	}
	k, known := s.Int(i)
	if _, err := s.Dims(i, 0); err != nil || !known {
		return dense.Unknown, err
	}
	if k < 0 {
		return 0, ops.Invalidf("%s must not be negative, and is %d", s.Name(i), k)
	}
	return k, nil
}

func topK(n *ops.Node) ops.Kernel {
	pick := chooseSelector(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		k, err := rankOperand(n, s, 1)
		if err != nil {
			return err
		}
		in := s.In(0)
		batch, length := in[:len(in)-1], in[len(in)-1]
		if length != dense.Unknown && k > length {
			return ops.Invalidf("the input must have at least k = %d columns, and has the shape %v", k, in)
		}
		out := append(batch.Clone(), k)
		s.Set(0, out)
		s.Set(1, out)
		if s.Binding() {
			positions := make([]int, out.Len())
			s.Bind(ops.Parallel(batch.Len(), 4*length+64*k, func(c *ops.Call, lo, hi int) {
				pick(c.Out[0], positions, c.In[0], lo, hi, length, k)
				store(c.Out[1], lo*k, positions[lo*k:hi*k])
			}))
		}
		return checkPositions(n.Out[1], length)
	}}
}

func nthElement(n *ops.Node) ops.Kernel {
	pick, reverse := chooseSelector(n), n.Bool("reverse")
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		nth, err := rankOperand(n, s, 1)
		if err != nil {
			return err
		}
		in := s.In(0)
		batch, length := in[:len(in)-1], in[len(in)-1]
		if length != dense.Unknown && nth >= length {
			return ops.Invalidf("the input must have more than n = %d columns, and has the shape %v", nth, in)
		}
		s.Set(0, batch)
		if !s.Binding() {
			return nil
		}
		k := length - nth
		if reverse {
			k = nth + 1
		}
		values, err := dense.New(n.In[0], dense.Shape{batch.Len(), k})
		if err != nil {
			return err
		}
		positions := make([]int, values.Len())
		s.Bind(ops.Parallel(batch.Len(), 4*length+64*k, func(c *ops.Call, lo, hi int) {
			pick(values, positions, c.In[0], lo, hi, length, k)
			for r := lo; r < hi; r++ {
				dense.Copy(c.Out[0], r, values, r*k+k-1, 1)
			}
		}))
		return nil
	}}
}

func inTopK(n *ops.Node) ops.Kernel {
	fixed := 0
	if n.Has("k") {
		fixed = n.Int("k")
	}
	ranks := []int{2, 1, 0}[:len(n.In)]
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if err := s.Ranks(ranks...); err != nil {
				return err
			}
			rows, ok := s.In(0)[:1].Merge(s.In(1))
			if !ok {
				return ops.Invalidf("predictions %v and targets %v must have as many rows", s.In(0), s.In(1))
			}
			s.Set(0, rows)
			return nil
		},
		Run: func(c *ops.Call) error {
			k, classes := fixed, c.In[0].Shape()[1]
			if len(c.In) > 2 {
				k = c.In[2].Int(0)
			}
			hits := dense.Data[bool](c.Out[0])
			for r := range hits {
				hits[r] = amongTop(dense.Data[float32](c.In[0])[r*classes:][:classes], c.In[1].Int(r), k)
			}
			return nil
		},
	}
}

// amongTop is false for a row with a score that is not finite, since it can't be ranked.
func amongTop(scores []float32, target, k int) bool {
	unranked := func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }
	if target < 0 || target >= len(scores) || slices.ContainsFunc(scores, unranked) {
		return false
	}
	better := 0
	for _, v := range scores {
		if v > scores[target] {
			better++
		}
	}
	return better < k
}

// approxTopK is exact, as it is in TensorFlow on a CPU.
func approxTopK(n *ops.Node) ops.Kernel {
	k, along, sign := n.Int("k"), n.Int("reduction_dimension"), float32(-1)
	if n.Bool("is_max_k") {
		sign = 1
	}
	if !n.Bool("aggregate_to_topk") {
		n.Fail(status.Errorf(status.Unimplemented, "aggregate_to_topk must be true: the partial results are a TPU's"))
	}
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		axis, err := ops.Axis(along, len(in))
		if err != nil {
			return err
		}
		length, inner, out := in[axis], in[axis+1:].Len(), in.Clone()
		if out[axis] = k; length != dense.Unknown && k > length {
			return ops.Invalidf("axis %d must have at least k = %d elements, and the shape is %v", axis, k, in)
		}
		s.Set(0, out)
		s.Set(1, out)
		if !s.Binding() || out.Len() == 0 {
			return nil
		}
		line, best, positions := make([]float32, length), make([]float32, k), make([]int, k)
		lineTensor, bestTensor := dense.Of(line, length), dense.Of(best, k)
		s.Bind(func(c *ops.Call) error {
			src := dense.Data[float32](c.In[0])
			values, indices := dense.Data[float32](c.Out[0]), dense.Data[int32](c.Out[1])
			for r := range len(values) / k {
				for i := range line {
					line[i] = sign * src[(r/inner*length+i)*inner+r%inner]
				}
				selectRows[float32](bestTensor, positions, lineTensor, 0, 1, length, k)
				for i, value := range best {
					at := (r/inner*k+i)*inner + r%inner
					values[at], indices[at] = sign*value, int32(positions[i])
				}
			}
			return nil
		})
		return checkPositions(n.Out[1], length)
	}}
}
