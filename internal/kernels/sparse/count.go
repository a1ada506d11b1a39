package sparse

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
)

// batch is integers to count, each in one of a number of rows.
type batch struct {
	values  []int64
	rowOf   []int
	rows    int
	batched bool // Otherwise there is one row, which the result has no dimension for.
}

func denseBatch(t *dense.Tensor) (batch, error) {
	if t.Rank() != 1 && t.Rank() != 2 {
		return batch{}, ops.Invalidf("values must be a vector or a matrix, and has the shape %v", t.Shape())
	}
	b := batch{int64s(t), make([]int, t.Len()), t.Shape()[:t.Rank()-1].Len(), t.Rank() == 2}
	for i := range b.rowOf {
		b.rowOf[i] = i / t.Shape()[t.Rank()-1]
	}
	return b, nil
}

func sparseBatch(indices, values, shape *dense.Tensor) (batch, error) {
	if _, _, err := agreedSizes(indices.Shape(), values.Shape(), shape.Shape()); err != nil {
		return batch{}, err
	}
	t := cooOf(indices, values, shape)
	b := batch{int64s(values), make([]int, t.cells), 1, t.rank() > 1}
	if t.rank() == 0 || t.shape[0] < 0 {
		return b, ops.Invalidf("a sparse tensor of the shape %v can't be counted", t.shape)
	}
	if b.batched {
		b.rows = int(t.shape[0])
		for i := range b.rowOf {
			if b.rowOf[i] = int(t.at(i)[0]); b.rowOf[i] < 0 || b.rowOf[i] >= b.rows {
				return b, t.outside(i)
			}
		}
	}
	return b, nil
}

func raggedBatch(splitsTensor, values *dense.Tensor) (batch, error) {
	splits, err := rowSplits(splitsTensor, values.Len())
	if err != nil {
		return batch{}, err
	}
	b := batch{int64s(values), make([]int, 0, values.Len()), len(splits) - 1, true}
	for row, end := range splits[1:] {
		for len(b.rowOf) < int(end) {
			b.rowOf = append(b.rowOf, row)
		}
	}
	return b, nil
}

// batchOf reads the first inputs of a counting op, in the form that the op's name begins with.
func batchOf(op string, in []*dense.Tensor) (batch, error) {
	switch op[0] {
	case 'D':
		return denseBatch(in[0])
	case 'S':
		return sparseBatch(in[0], in[1], in[2])
	}
	return raggedBatch(in[0], in[1])
}

// below returns the numbers of the values that are less than limit, and the weights of those.
func (b batch) below(limit int64, weights *dense.Tensor, binary bool) ([]int, *dense.Tensor, error) {
	if weights.Len() != 0 && weights.Len() != len(b.values) {
		return nil, nil, ops.Invalidf("there are %d weights for %d values", weights.Len(), len(b.values))
	}
	picks := make([]int, 0, len(b.values))
	for i, value := range b.values {
		if value < 0 {
			return nil, nil, ops.Invalidf("values must not be negative, and number %d is %d", i, value)
		}
		if value < limit {
			picks = append(picks, i)
		}
	}
	if weights.Len() != 0 && !binary {
		return picks, taken(weights, picks), nil
	}
	ones, err := dense.New(weights.DType(), dense.Shape{len(picks)})
	if err == nil && len(picks) > 0 {
		ones.SetFloat(0, 1)
		ones.Fill(ones, 0)
	}
	return picks, ones, err
}

// tally returns how a counting op combines the weights that fall in one bin.
func tally(n *ops.Node) (apply fold, binary bool) {
	dtype := n.In[len(n.In)-1]
	if n.Bool("binary_output") {
		return folder(n, indexed.Max, dtype), true
	}
	return folder(n, indexed.Add, dtype), false
}

func bincount(n *ops.Node) ops.Kernel {
	apply, binary := tally(n)
	sizeAt := len(n.In) - 2
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			size, ok := s.Int(sizeAt)
			if len(s.In(sizeAt)) != 0 || size < 0 {
				return ops.Invalidf("size must be a scalar that is not negative")
			}
			if !ok {
				size = dense.Unknown
			}
			switch {
			case n.Op() == "RaggedBincount" || s.In(2).Len() > 1:
				s.SetDims(0, dense.Unknown, size)
			case s.In(2).Len() == 1 && !s.Binding():
				s.SetDims(0, size)
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			b, err := batchOf(n.Op(), c.In)
			if err != nil {
				return err
			}
			size := c.In[sizeAt].Int(0)
			places, weights, err := b.below(int64(size), c.In[sizeAt+1], binary)
			if err != nil {
				return err
			}
			shape := dense.Shape{b.rows, size}
			if !b.batched {
				shape = shape[1:]
			}
			out, err := c.Alloc(0, shape...)
			if err != nil {
				return err
			}
			for k, i := range places {
				places[k] = b.rowOf[i]*size + int(b.values[i])
			}
			out.Zero()
			apply(out, places, weights)
			return nil
		},
	}
}

func countSparse(n *ops.Node) ops.Kernel {
	apply, binary := tally(n)
	shortest, longest := int64(n.Int("minlength")), int64(n.Int("maxlength"))
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			setSizes(s, dense.Unknown, dense.Unknown)
			return nil
		},
		Run: func(c *ops.Call) error {
			b, err := batchOf(n.Op(), c.In)
			if err != nil {
				return err
			}
			width := longest
			if width < 0 {
				width = max(shortest, 1)
				if len(b.values) > 0 {
					width = max(width, slices.Max(b.values)+1)
				}
			}
			picks, weights, err := b.below(width, c.In[len(c.In)-1], binary)
			if err != nil {
				return err
			}
			t := coo{values: weights, shape: []int64{width}, cells: len(picks)}
			if b.batched {
				t.shape = []int64{int64(b.rows), width}
			}
			for _, i := range picks {
				if b.batched {
					t.indices = append(t.indices, int64(b.rowOf[i]))
				}
				t.indices = append(t.indices, b.values[i])
			}
			t = t.merged(apply)
			if _, err := t.emit(c, 0, 1, sequence(t.cells)); err != nil {
				return err
			}
			return ops.SetInts(c, 2, t.shape)
		},
	}
}
