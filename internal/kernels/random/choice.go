package random

import (
	"math"
	"sort"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/philox"
)

// multinomial reads one stream for all rows. TensorFlow does so too unless it divides a large batch among threads.
func multinomial(n *ops.Node) ops.Kernel {
	from := sourceOf(n)
	return ops.Kernel{State: from.state, Shape: func(s *ops.Shapes) error {
		if err := s.Ranks(2, 0); err != nil {
			return err
		}
		logits := s.In(0)
		count, known := s.Int(1)
		switch {
		case logits[1] == 0:
			return ops.Invalidf("logits must have a class, and has the shape %v", logits)
		case !known:
			count = dense.Unknown
		case count < 0:
			return ops.Invalidf("num_samples must not be negative, and is %d", count)
		}
		if s.SetDims(0, logits[0], count); s.Binding() {
			sums := make([]float64, min(logits[1], logits.Len()))
			s.Bind(func(c *ops.Call) error {
				stream, err := from.open(c, uint64(logits[0]*((count+3)/4*8))*reserved)
				words := philox.Words{Stream: stream}
				for row := 0; row < logits[0] && count > 0; row++ {
					total := cumulativeWeights(sums, c.In[0], row)
					for i := range count {
						target := total * philox.Float64(words.Next(), words.Next())
						class := sort.Search(len(sums), func(k int) bool { return sums[k] > target })
						c.Out[0].SetInt(row*count+i, class)
					}
				}
				return err
			})
		}
		return from.check(s)
	}}
}

// cumulativeWeights writes the running sums of a row's weights, and returns the last. A logit that isn't finite has
// no weight.
func cumulativeWeights(sums []float64, logits *dense.Tensor, row int) (total float64) {
	peak := -math.MaxFloat64
	for i := range sums {
		if sums[i] = logits.Float(row*len(sums) + i); !(sums[i] <= math.MaxFloat64) {
			sums[i] = math.Inf(-1)
		}
		peak = max(peak, sums[i])
	}
	for i, logit := range sums {
		total += math.Exp(logit - peak)
		sums[i] = total
	}
	return total
}

func shuffle(n *ops.Node) ops.Kernel {
	from := sourceOf(n)
	return ops.Kernel{
		State: from.state, AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.Set(0, s.In(0))
			return from.check(s)
		},
		Run: func(c *ops.Call) error {
			in, out := c.In[0], c.Out[0]
			if in.Len() <= 1 {
				out.CopyFrom(in)
				return nil
			}
			order := make([]int, in.Shape()[0])
			for i := range order {
				order[i] = i
			}
			stream, err := from.open(c, uint64(len(order)+2)/4)
			words, width := philox.Words{Stream: stream}, in.Len()/len(order)
			for i := range order {
				picked := i + int(uint64(words.Next())%uint64(len(order)-i))
				dense.Copy(out, i*width, in, order[picked]*width, width)
				order[picked] = order[i]
			}
			return err
		},
	}
}
