package nn

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// frames are the first input of a CTC op: scores laid out as [steps, batch, classes].
type frames struct {
	scores                *dense.Tensor
	steps, batch, classes int
	lengths               []int32 // The steps that each item of the batch uses. A negative number is none.
}

// frameDims checks the shapes of the scores and of the lengths, the op's last input. The decoders and the loss report
// lengths that don't suit the scores with different codes.
func frameDims(s *ops.Shapes, mismatch status.Code) (dense.Shape, error) {
	dims, err := s.Dims(0, 3)
	if err != nil {
		return nil, err
	}
	lengths, err := s.Dims(s.NumIn()-1, 1)
	switch {
	case err != nil:
		return nil, err
	case dims.Len() == 0:
		return nil, ops.Invalidf("inputs must not be empty, and has the shape %v", dims)
	case !dense.SizesAgree(lengths[0], dims[1]):
		return nil, status.Errorf(mismatch, "sequence_length must have the shape %v, and has %v", dims[1:2], lengths)
	}
	return dims, nil
}

func readFrames(c *ops.Call, mismatch status.Code) (frames, error) {
	dims := c.In[0].Shape()
	f := frames{c.In[0], dims[0], dims[1], dims[2], dense.Data[int32](c.In[len(c.In)-1])}
	for item, length := range f.lengths {
		if int(length) > f.steps {
			return f, status.Errorf(mismatch, "sequence_length[%d] is %d, beyond the %d steps", item, length, f.steps)
		}
	}
	return f, nil
}

func (f *frames) length(item int) int { return max(int(f.lengths[item]), 0) }

// offset is the position of the first score of a step.
func (f *frames) offset(item, step int) int { return (step*f.batch + item) * f.classes }

// logProbabilities normalises the scores of a step into dst.
func (f *frames) logProbabilities(dst []float64, item, step int) {
	at := f.offset(item, step)
	if f.scores.DType() == dense.Float64 {
		copy(dst, dense.Data[float64](f.scores)[at:])
	} else {
		for i, score := range floats(f.scores)[at:][:len(dst)] {
			dst[i] = float64(score)
		}
	}
	logSoftmaxFloat64(dst, dst, len(dst))
}

// never is the logarithm of a probability of zero.
func never() float64 { return math.Inf(-1) }

// logAdd returns log(eᵃ+eᵇ).
func logAdd(a, b float64) float64 {
	low, high := min(a, b), max(a, b)
	if low == never() {
		return high
	}
	return high + math.Log1p(math.Exp(low-high))
}

// setDecodedShapes is the part of a decoder's rule that gives its outputs: the three parts of each path's sparse
// matrix, and then the scores.
func setDecodedShapes(s *ops.Shapes, batch, paths int) {
	for p := range paths {
		s.SetDims(p, dense.Unknown, 2)
		s.SetDims(paths+p, dense.Unknown)
		s.SetDims(2*paths+p, 2)
	}
	s.SetDims(3*paths, batch, paths)
}

// storeDecoded writes one path's labels for each item of the batch.
func storeDecoded(c *ops.Call, path int, sequences [][]int64) error {
	paths, total, longest := len(c.Out)/3, 0, 0
	for _, labels := range sequences {
		total, longest = total+len(labels), max(longest, len(labels))
	}
	indices, err := c.Alloc(path, total, 2)
	if err != nil {
		return err
	}
	values, err := c.Alloc(paths+path, total)
	if err != nil {
		return err
	}
	where, what := dense.Data[int64](indices), dense.Data[int64](values)
	for item, labels := range sequences {
		for i := range labels {
			where[2*i], where[2*i+1] = int64(item), int64(i)
		}
		where, what = where[2*len(labels):], what[copy(what, labels):]
	}
	copy(dense.Data[int64](c.Out[2*paths+path]), []int64{int64(len(sequences)), int64(longest)})
	return nil
}

func ctcGreedy(n *ops.Node) ops.Kernel {
	merge, blank := n.Bool("merge_repeated"), n.Int("blank_index")
	best := ops.Floats(n, n.In[0], bestClass[float32], bestClass[float64])
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			dims, err := frameDims(s, status.FailedPrecondition)
			if err != nil {
				return err
			}
			if classes := dims[2]; classes != dense.Unknown && (blank < -classes || blank >= classes) {
				return ops.Invalidf("blank_index is %d, and must be in [%d, %d)", blank, -classes, classes)
			}
			setDecodedShapes(s, dims[1], 1)
			return nil
		},
		Run: func(c *ops.Call) error {
			f, err := readFrames(c, status.FailedPrecondition)
			if err != nil {
				return err
			}
			sequences, skipped := make([][]int64, f.batch), (blank+f.classes)%f.classes
			c.For(f.batch, scalarCost*f.steps*f.classes, func(c *ops.Call, lo, hi int) {
				for item := lo; item < hi; item++ {
					cost, previous := 0.0, skipped
					for step := range f.length(item) {
						class, score := best(&f, item, step)
						if class != skipped && (!merge || class != previous) {
							sequences[item] = append(sequences[item], int64(class))
						}
						cost, previous = cost-score, class
					}
					c.Out[3].SetFloat(item, cost)
				}
			})
			return storeDecoded(c, 0, sequences)
		},
	}
}

func bestClass[T dense.Float](f *frames, item, step int) (class int, score float64) {
	scores := dense.Data[T](f.scores)[f.offset(item, step):][:f.classes]
	peak := scores[0]
	for i, x := range scores {
		if x > peak {
			class, peak = i, x
		}
	}
	return class, float64(peak)
}
