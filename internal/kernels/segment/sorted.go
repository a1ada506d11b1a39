package segment

import (
	"math"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// sorted builds the ops whose segment ids ascend. The sparse ones take their rows through a list of indices.
func sorted(n *ops.Node) ops.Kernel {
	m, sparse := methodOf(n, false), strings.HasPrefix(n.Op(), "Sparse")
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if err := checkEntries(s, sparse); err != nil {
			return err
		}
		segments := dense.Unknown
		if s.NumIn() == 4 {
			var err error
			if segments, err = sizeOperand(s, 3); err != nil {
				return err
			}
		}
		shape := dense.WithRows(segments, s.In(0)[1:])
		s.Set(0, shape)
		if s.Binding() {
			r := &sortedRun{method: m, sparse: sparse, segments: segments, shape: shape, width: shape[1:].Len()}
			r.body = r.reduce
			s.Bind(r.run)
		}
		return nil
	}}
}

// checkEntries checks that there is a segment id for each row of the data, or if sparse for each index.
func checkEntries(s *ops.Shapes, sparse bool) error {
	if len(s.In(0)) == 0 {
		return ops.Invalidf("%s must have at least one dimension, and is a scalar", s.Name(0))
	}
	entries, ranks := 0, []int{dense.Unknown, 1, 1}
	if sparse {
		entries = 1
	}
	if err := s.Ranks(ranks[:entries+2]...); err != nil {
		return err
	}
	if in, ids := s.In(entries), s.In(entries+1); !dense.SizesAgree(in[0], ids[0]) {
		return ops.Invalidf("segment_ids %v must have an id for each row of %s %v", ids, s.Name(entries), in)
	}
	return nil
}

func checkRange(name string, ids []int64, limit int) error {
	for i, id := range ids {
		if uint64(id) >= uint64(limit) {
			return ops.Invalidf("%s[%d] = %d is not in [0, %d)", name, i, id, limit)
		}
	}
	return nil
}

type sortedRun struct {
	method
	sparse          bool
	segments, width int
	shape           dense.Shape // Of the last output.
	body            func(c *ops.Call, lo, hi int)

	idMemory, indexMemory idBuffer
	ids, indices          []int64
	starts                []int // The first entry of each segment that has any, and then the number of entries.
	out                   *dense.Tensor
}

func (r *sortedRun) run(c *ops.Call) (err error) {
	if r.sparse {
		r.indices, r.ids = r.indexMemory.read(c.In[1]), r.idMemory.read(c.In[2])
	} else {
		r.ids = r.idMemory.read(c.In[1])
	}
	if err := checkRange("indices", r.indices, c.In[0].Shape()[0]); err != nil {
		return err
	}
	rows, err := r.findStarts()
	if err != nil {
		return err
	}
	if r.out = c.Out[0]; r.segments == dense.Unknown {
		if rows != r.shape[0] {
			r.shape = dense.WithRows(rows, r.shape[1:])
		}
		if r.out, err = c.Alloc(0, r.shape...); err != nil {
			return err
		}
	} else if rows > r.segments {
		return ops.Invalidf("segment ids must be below num_segments = %d, and the last is %d", r.segments, rows-1)
	}
	r.out.Fill(r.start, 0)
	if used := len(r.starts) - 1; used > 0 && r.width > 0 {
		c.For(used, len(r.ids)/used*(r.width+32), r.body)
	}
	return nil
}

// findStarts checks the ids and returns the number of rows that they need.
func (r *sortedRun) findStarts() (int, error) {
	r.starts = r.starts[:0]
	last := int64(-1)
	for i, id := range r.ids {
		switch {
		case id < 0 || id >= math.MaxInt:
			return 0, ops.Invalidf("segment_ids[%d] = %d is out of range", i, id)
		case id < last:
			return 0, ops.Invalidf("segment ids must be sorted, and segment_ids[%d] = %d follows %d", i, id, last)
		case id > last:
			r.starts, last = append(r.starts, i), id
		}
	}
	r.starts = append(r.starts, len(r.ids))
	return int(last) + 1, nil
}

func (r *sortedRun) reduce(c *ops.Call, lo, hi int) {
	r.combine(r.out, c.In[0], moves{
		to: r.ids, from: r.indices, lo: r.starts[lo], hi: r.starts[hi], end: math.MaxInt64, width: r.width,
	})
	for i := lo; i < hi; i++ {
		start := r.starts[i]
		row, count := int(r.ids[start]), r.starts[i+1]-start
		if r.divisor != nil && count > 1 {
			divideRow(r.out, row*r.width, r.width, r.divisor(count))
		}
		if r.extreme { // The extreme of an empty segment is 0.
			gap, size := 0, r.width*r.out.DType().Size()
			if start > 0 {
				gap = int(r.ids[start-1]) + 1
			}
			clear(r.out.Bytes()[gap*size : row*size])
		}
	}
}
