package sparse

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// The forms that the partitions of RaggedTensorToTensor take.
const (
	firstDimSize = "FIRST_DIM_SIZE"
	valueRowIDs  = "VALUE_ROWIDS"
	bySplits     = "ROW_SPLITS"
)

func raggedToDense(n *ops.Node) ops.Kernel {
	const partitionsAt = 3
	forms := n.Strings("row_partition_types")
	levels := len(forms)
	for i, form := range forms {
		if form == firstDimSize && i == 0 {
			levels--
		} else if form != bySplits && (form != valueRowIDs || i == 0) {
			n.Invalidf("partition %d can't be given as %q", i, form)
		}
	}
	if len(forms) != len(n.In)-partitionsAt || levels < 1 {
		n.Invalidf("row_partition_types is %q, for %d partitions", forms, len(n.In)-partitionsAt)
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if s.Binding() {
				return nil
			}
			shape, err := paddedShape(s.Peek(0), s.In(1), levels)
			if err == nil && shape[0] == dense.Unknown && forms[0] == bySplits && s.In(partitionsAt).Len() > 0 {
				shape[0] = s.In(partitionsAt).Len() - 1
			}
			if err == nil && s.Peek(0) == nil {
				shape[0] = dense.Unknown
			}
			s.Set(0, shape)
			return err
		},
		Run: func(c *ops.Call) error {
			shape, err := paddedShape(c.In[0], c.In[1].Shape(), levels)
			if err != nil {
				return err
			}
			r, err := partitioned(forms, c.In[partitionsAt:], c.In[1])
			if err != nil {
				return err
			}
			return r.pad(c, shape, c.In[2])
		},
	}
}

// paddedShape returns a new copy of the shape that is asked for, which may be nil, with the sizes that values give.
func paddedShape(asked *dense.Tensor, values dense.Shape, levels int) (dense.Shape, error) {
	if len(values) == 0 {
		return nil, ops.Invalidf("the values of a ragged tensor can't be a scalar")
	}
	shape := append(slices.Repeat(dense.Shape{dense.Unknown}, levels+1), values[1:]...)
	if asked == nil || asked.Rank() == 0 && asked.Int(0) == dense.Unknown {
		return shape, nil
	}
	sizes := asked.Ints()
	if asked.Rank() != 1 || len(sizes) != len(shape) || slices.Min(sizes) < dense.Unknown || !shape.Compatible(sizes) {
		return nil, ops.Invalidf("a ragged tensor of the shape %v can't be padded to %v", shape, sizes)
	}
	merged, _ := shape.Merge(sizes)
	return merged, nil
}

// partitioned reads partitions of any form.
func partitioned(forms []string, partitions []*dense.Tensor, values *dense.Tensor) (ragged, error) {
	r, rows := ragged{values: values}, dense.Unknown
	for i, t := range partitions {
		var splits []int64
		var err error
		switch {
		case forms[i] == firstDimSize:
			if t.Len() != 1 || t.Int(0) < 0 {
				return r, ops.Invalidf("the number of rows must be a scalar that is not negative")
			}
			rows = t.Int(0)
			continue
		case forms[i] == valueRowIDs:
			splits, err = splitsOfRows(int64s(t), 1, rows)
		case t.Len() == 0:
			splits = []int64{0}
		default:
			splits, err = rowSplits(t, t.Int(t.Len()-1))
		}
		if err != nil {
			return r, err
		}
		if !dense.SizesAgree(rows, len(splits)-1) {
			return r, ops.Invalidf("partition %d has %d rows, where %d are wanted", i, len(splits)-1, rows)
		}
		r.splits, rows = append(r.splits, splits), int(splits[len(splits)-1])
	}
	if rows > values.Shape()[0] {
		return r, ops.Invalidf("the partitions divide %d values, and there are %d", rows, values.Shape()[0])
	}
	return r, nil
}

// pad makes r output 0. Rows are cut or filled to the sizes in shape, and to the longest where those are Unknown.
func (r ragged) pad(c *ops.Call, shape dense.Shape, filler *dense.Tensor) error {
	if shape[0] == dense.Unknown {
		shape[0] = r.rows()
	}
	for level, splits := range r.splits {
		if shape[level+1] == dense.Unknown {
			shape[level+1] = widest(splits)
		}
	}
	if joint, ok := dense.Broadcast(r.inner(), filler.Shape()); !ok || !joint.Equal(r.inner()) {
		return ops.Invalidf("default_value has the shape %v, which can't be broadcast to %v", filler.Shape(), r.inner())
	}
	out, err := c.Alloc(0, shape...)
	if err != nil || out.Len() == 0 {
		return err
	}
	tile(out, r.inner(), filler)
	r.place(out, shape.Strides(), 0, 0, min(shape[0], r.rows()), 0)
	return nil
}

// place copies the values below the rows [lo, hi) of a level to out, from the offset at. It recurses no deeper
// than out's rank.
func (r ragged) place(out *dense.Tensor, strides []int, level, lo, hi, at int) {
	splits, room, width := r.splits[level], out.Shape()[level+1], strides[level+1]
	for row := lo; row < hi; row++ {
		start := int(splits[row])
		count := min(int(splits[row+1])-start, room)
		if level+1 < len(r.splits) {
			r.place(out, strides, level+1, start, start+count, at)
		} else {
			dense.Copy(out, at, r.values, start*width, count*width)
		}
		at += strides[level]
	}
}

// tile fills out, whose last dimensions are inner, with a filler that broadcasts to those.
func tile(out *dense.Tensor, inner dense.Shape, filler *dense.Tensor) {
	if filler.Len() == 1 {
		out.Fill(filler, 0)
		return
	}
	picks, strides := make([]int, inner.Len()), inner.Strides()[len(inner)-filler.Rank():]
	for d, stride := range filler.Shape().Strides() {
		for i := range picks {
			picks[i] += i / strides[d] % filler.Shape()[d] * stride
		}
	}
	take(out, filler, picks)
	for done := len(picks); done < out.Len(); done *= 2 {
		dense.Copy(out, done, out, 0, min(done, out.Len()-done))
	}
}
