package sparse

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func raggedGather(n *ops.Node) ops.Kernel {
	levels, outLevels := len(n.In)-2, len(n.Out)-1
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			values, indices := s.In(levels), s.In(levels+1)
			if len(values) == 0 || outLevels != levels+len(indices)-1 {
				return ops.Invalidf("values %v and indices %v can't give %d ragged dimensions",
					values, indices, outLevels)
			}
			for level := range outLevels {
				s.SetDims(level, dense.Unknown)
			}
			s.Set(outLevels, dense.WithRows(dense.Unknown, values[1:]))
			return nil
		},
		Run: func(c *ops.Call) error {
			r, err := raggedOf(c.In[:levels+1])
			if err != nil {
				return err
			}
			return r.gather(c, c.In[levels+1])
		},
	}
}

func (r ragged) gather(c *ops.Call, indices *dense.Tensor) error {
	splits, err := newSplits(indices.Shape(), len(r.splits)+max(indices.Rank()-1, 0))
	if err != nil {
		return err
	}
	runs, total, own := make([][2]int, indices.Len()), 0, splits[len(splits)-len(r.splits):]
	for i, index := range int64s(indices) {
		if index < 0 || index >= int64(r.rows()) {
			return ops.Invalidf("index %d, at position %d, is not in [0, %d)", index, i, r.rows())
		}
		start, end := r.appendRows(own, int(index), int(index)+1)
		runs[i], total = [2]int{start, end - start}, dense.AddSizes(total, end-start)
	}
	if indices.Rank() == 0 { // The one row is the whole result.
		splits = splits[1:]
	}
	out, err := c.Alloc(len(splits), dense.WithRows(total, r.inner())...)
	if err != nil {
		return err
	}
	at, width := 0, r.inner().Len()
	for _, run := range runs {
		dense.Copy(out, at*width, r.values, run[0]*width, run[1]*width)
		at += run[1]
	}
	return setSplits(c, splits)
}
