package sparse

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// coo is a sparse tensor as a list of cells: a row of indices and a value for each.
type coo struct {
	indices []int64
	values  *dense.Tensor
	shape   []int64
	cells   int
}

// cooAt reads the three inputs from i on, whose shapes cooSizes has checked.
func cooAt(c *ops.Call, i int) coo { return cooOf(c.In[i], c.In[i+1], c.In[i+2]) }

func cooOf(indices, values, shape *dense.Tensor) coo {
	return coo{int64s(indices), values, int64s(shape), indices.Shape()[0]}
}

// int64s returns the elements of an integer tensor, copied only if they are of another type.
func int64s(t *dense.Tensor) []int64 {
	if t.DType() == dense.Int64 {
		return dense.Data[int64](t)
	}
	wide := make([]int64, t.Len())
	for i := range wide {
		wide[i] = int64(t.Int(i))
	}
	return wide
}

// cooSizes checks the inputs that make up a sparse tensor, and returns its number of cells and its rank.
func cooSizes(s *ops.Shapes, indices, values, shape int) (cells, rank int, err error) {
	return agreedSizes(s.In(indices), s.In(values), s.In(shape))
}

func agreedSizes(indices, values, shape dense.Shape) (cells, rank int, err error) {
	if len(values) != 1 || len(shape) != 1 || !indices.Compatible(dense.Shape{values[0], shape[0]}) {
		return 0, 0, ops.Invalidf("want indices [n,rank], values [n] and a shape [rank], got %v, %v and %v",
			indices, values, shape)
	}
	return max(indices[0], values[0]), max(indices[1], shape[0]), nil
}

// setSizes gives the shapes of the three outputs from 0 on, which make up a sparse tensor.
func setSizes(s *ops.Shapes, cells, rank int) {
	s.SetDims(0, cells, rank)
	s.SetDims(1, cells)
	s.SetDims(2, rank)
}

func (t coo) rank() int { return len(t.shape) }

// at returns the index of cell i.
func (t coo) at(i int) []int64 { return t.indices[i*len(t.shape):][:len(t.shape)] }

// sizes returns the dense shape, or an error if no tensor could have it.
func (t coo) sizes() (dense.Shape, error) {
	shape := make(dense.Shape, len(t.shape))
	for i, size := range t.shape {
		shape[i] = int(size)
	}
	if !shape.Known() || shape.Len() == math.MaxInt {
		return nil, ops.Invalidf("a sparse tensor can't have the shape %v", t.shape)
	}
	return shape, nil
}

func (t coo) outside(i int) error {
	return ops.Invalidf("indices[%d] = %v is outside the shape %v", i, t.at(i), t.shape)
}

func (t coo) checkBounds() error {
	indices, rank := t.indices, t.rank()
	for d, size := range t.shape {
		for at := d; at < len(indices); at += rank {
			if index := indices[at]; index < 0 || index >= size {
				return t.outside(at / rank)
			}
		}
	}
	return nil
}

// checkOrder returns an error unless the cells are distinct and in row-major order.
func (t coo) checkOrder() error {
	for i := 1; i < t.cells; i++ {
		if slices.Compare(t.at(i-1), t.at(i)) >= 0 {
			return t.misplaced(i)
		}
	}
	return nil
}

func (t coo) misplaced(i int) error {
	if slices.Equal(t.at(i-1), t.at(i)) {
		return ops.Invalidf("indices[%d] = %v is repeated", i, t.at(i))
	}
	return ops.Invalidf("indices[%d] = %v is out of order; sort the tensor with tf.sparse.reorder", i, t.at(i))
}

// offsets returns each cell's place in memory with the given strides, and an error if one is outside the shape.
func (t coo) offsets(strides []int) ([]int, error) {
	offsets := make([]int, t.cells)
	if t.rank() == 2 {
		rows, columns := uint64(max(t.shape[0], 0)), uint64(max(t.shape[1], 0))
		indices, rowStride, columnStride := t.indices, strides[0], strides[1]
		for i := range offsets {
			row, column := indices[2*i], indices[2*i+1]
			if uint64(row) >= rows || uint64(column) >= columns {
				return nil, t.outside(i)
			}
			offsets[i] = int(row)*rowStride + int(column)*columnStride
		}
		return offsets, nil
	}
	for i := range offsets {
		for d, index := range t.at(i) {
			if index < 0 || index >= t.shape[d] {
				return nil, t.outside(i)
			}
			offsets[i] += int(index) * strides[d]
		}
	}
	return offsets, nil
}

// sorted returns the cells' numbers in row-major order. Equal indices keep their order.
func (t coo) sorted() []int {
	order := sequence(t.cells)
	compare := func(a, b int) int { return slices.Compare(t.at(a), t.at(b)) }
	if !slices.IsSortedFunc(order, compare) {
		slices.SortStableFunc(order, compare)
	}
	return order
}

// emit makes the outputs for the indices and values of the picked cells, and returns the indices.
func (t coo) emit(c *ops.Call, indicesOut, valuesOut int, picks []int) ([]int64, error) {
	indices, err := allocInt64s(c, indicesOut, len(picks), t.rank())
	if err != nil {
		return nil, err
	}
	for i, pick := range picks {
		copy(indices[i*t.rank():], t.at(pick))
	}
	return indices, setTaken(c, valuesOut, t.values, picks)
}

func sequence(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
