package sparse

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// rowSplits returns the elements of t, and an error unless they divide a number of values into rows.
func rowSplits(t *dense.Tensor, values int) ([]int64, error) {
	splits := int64s(t)
	if t.Rank() != 1 || len(splits) == 0 {
		return nil, ops.Invalidf("row splits must be a vector that is not empty, and have the shape %v", t.Shape())
	}
	if first, last := splits[0], splits[len(splits)-1]; first != 0 || last != int64(values) {
		return nil, ops.Invalidf("row splits must run from 0 to %d, and run from %d to %d", values, first, last)
	}
	if !slices.IsSorted(splits) {
		return nil, ops.Invalidf("row splits must never decrease")
	}
	return splits, nil
}

// splitsOfRows returns the row splits for values whose rows are at every stride of ids.
func splitsOfRows(ids []int64, stride, rows int) ([]int64, error) {
	if err := dense.CheckSize(dense.Int64, dense.Shape{rows}); err != nil {
		return nil, err
	}
	splits, previous := make([]int64, rows+1), int64(0)
	for i := 0; i < len(ids); i += stride {
		if ids[i] < previous || ids[i] >= int64(rows) {
			return nil, ops.Invalidf("rows must be in order and below %d, and value %d is in row %d",
				rows, i/stride, ids[i])
		}
		previous = ids[i]
		splits[previous+1]++
	}
	for row := range rows {
		splits[row+1] += splits[row]
	}
	return splits, nil
}

// ragged is a tensor whose first dimensions, after the very first, are divided by row splits, outermost first.
type ragged struct {
	splits [][]int64
	values *dense.Tensor
}

// raggedOf reads row splits, followed by values.
func raggedOf(in []*dense.Tensor) (r ragged, err error) {
	r = ragged{make([][]int64, len(in)-1), in[len(in)-1]}
	if r.values.Rank() == 0 {
		return r, ops.Invalidf("the values of a ragged tensor can't be a scalar")
	}
	count := r.values.Shape()[0]
	for level := len(r.splits) - 1; level >= 0; level-- {
		if r.splits[level], err = rowSplits(in[level], count); err != nil {
			return r, err
		}
		count = len(r.splits[level]) - 1
	}
	return r, nil
}

// rows is the size of the first dimension.
func (r ragged) rows() int {
	if len(r.splits) == 0 {
		return r.values.Shape()[0]
	}
	return len(r.splits[0]) - 1
}

// inner is the shape of one value.
func (r ragged) inner() dense.Shape { return r.values.Shape()[1:] }

func widest[T int | int64](splits []T) int {
	var width T
	for row := 1; row < len(splits); row++ {
		width = max(width, splits[row]-splits[row-1])
	}
	return int(width)
}

// appendRows adds the rows [lo, hi) of r to splits, which has a list for each of its levels, and returns their values.
func (r ragged) appendRows(splits [][]int64, lo, hi int) (start, end int) {
	for level, from := range r.splits {
		shift := splits[level][len(splits[level])-1] - from[lo]
		for _, split := range from[lo+1 : hi+1] {
			splits[level] = append(splits[level], split+shift)
		}
		lo, hi = int(from[lo]), int(from[hi])
	}
	return lo, hi
}

// newSplits returns the row splits of a tensor that is yet to get its rows. Those that keep its outer dimensions
// apart, all but the last of them, are complete.
func newSplits(outer dense.Shape, levels int) ([][]int64, error) {
	splits := make([][]int64, levels)
	for level := range splits {
		if splits[level] = []int64{0}; level+1 >= len(outer) {
			continue
		}
		if err := dense.CheckSize(dense.Int64, outer[:level+1]); err != nil {
			return nil, err
		}
		for row := range outer[:level+1].Len() {
			splits[level] = append(splits[level], int64((row+1)*outer[level+1]))
		}
	}
	return splits, nil
}

func setSplits(c *ops.Call, splits [][]int64) error {
	for level := range splits {
		if err := ops.SetInts(c, level, splits[level]); err != nil {
			return err
		}
	}
	return nil
}

func raggedToSparse(*ops.Node) ops.Kernel {
	return ops.Kernel{Run: runRaggedToSparse, Shape: func(s *ops.Shapes) error {
		values := s.In(s.NumIn() - 1)
		setSizes(s, values.Len(), s.NumIn()-1+len(values))
		return nil
	}}
}

func runRaggedToSparse(c *ops.Call) error {
	r, err := raggedOf(c.In)
	if err != nil {
		return err
	}
	shape := dense.Shape{r.rows()}
	for _, splits := range r.splits {
		shape = append(shape, widest(splits))
	}
	shape = append(shape, r.inner()...)
	indices, rank := dense.Data[int64](c.Out[0]), len(shape)
	if c.Out[1].CopyFrom(r.values); rank == 2 {
		fillFromLeft(indices, r.splits[0])
		return ops.SetInts(c, 2, shape)
	}
	// Going outwards, firsts has the first cell of each of a level's values, and then of each of its rows.
	width := int64(r.inner().Len())
	first := func(value int64) int64 { return value * width }
	for level := len(r.splits) - 1; level >= 0; level-- {
		splits, firsts := r.splits[level], make([]int64, len(r.splits[level]))
		for row := range len(splits) - 1 {
			for value := splits[row]; value < splits[row+1] && width > 0; value++ {
				for cell, end := first(value), first(value+1); cell < end; cell++ {
					indices[int(cell)*rank+level+1], indices[int(cell)*rank] = value-splits[row], int64(row)
				}
			}
			firsts[row+1] = first(splits[row+1])
		}
		first = func(value int64) int64 { return firsts[value] }
	}
	for d, stride := range r.inner().Strides() {
		for cell := range r.values.Len() {
			indices[cell*rank+len(r.splits)+1+d] = int64(cell / stride % r.inner()[d])
		}
	}
	return ops.SetInts(c, 2, shape)
}

// fillFromLeft writes the indices of a sparse matrix whose rows have no gaps.
func fillFromLeft[T int | int64](indices []int64, splits []T) {
	for row := range len(splits) - 1 {
		cells := indices[2*splits[row] : 2*splits[row+1]]
		for at := 0; at+1 < len(cells); at += 2 {
			cells[at], cells[at+1] = int64(row), int64(at/2)
		}
	}
}
