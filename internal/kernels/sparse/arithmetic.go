package sparse

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
)

func denseAdd(n *ops.Node) ops.Kernel {
	accumulate := folder(n, indexed.Add, n.Out[0])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if _, _, err := cooSizes(s, 0, 1, 2); err != nil {
				return err
			}
			shape, err := s.ShapeFrom(2)
			merged, ok := shape.Merge(s.In(3))
			if err == nil && !ok {
				return ops.Invalidf("a sparse %v can't be added to a dense %v", shape, s.In(3))
			}
			s.Set(0, merged)
			return err
		},
		Run: func(c *ops.Call) error {
			t := cooAt(c, 0)
			offsets, err := t.offsets(c.Out[0].Shape().Strides())
			if err == nil {
				c.Out[0].CopyFrom(c.In[3])
				accumulate(c.Out[0], offsets, t.values)
			}
			return err
		},
	}
}

// withDense combines each cell with the element that a dense operand broadcasts to it.
func withDense(n *ops.Node) ops.Kernel {
	op := map[string]indexed.Combine{
		"SparseDenseCwiseAdd": indexed.Add, "SparseDenseCwiseMul": indexed.Mul, "SparseDenseCwiseDiv": indexed.Div,
	}[n.Op()]
	apply := folder(n, op, n.Out[0])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			cells, _, err := cooSizes(s, 0, 1, 2)
			s.SetDims(0, cells)
			return err
		},
		Run: func(c *ops.Call) error {
			t, other := cooAt(c, 0), c.In[3].Shape()
			shape, err := t.sizes()
			if err != nil {
				return err
			}
			if joint, ok := dense.Broadcast(shape, other); !ok || !joint.Equal(shape) {
				return ops.Invalidf("a dense %v can't be broadcast to a sparse %v", other, shape)
			}
			strides := make([]int, len(shape))
			for d, stride := range other.Strides() {
				if other[d] != 1 {
					strides[len(shape)-len(other)+d] = stride
				}
			}
			offsets, err := t.offsets(strides)
			if err != nil {
				return err
			}
			operands := taken(c.In[3], offsets)
			if op == indexed.Div && operands.DType().Storage().IsInteger() && slices.Contains(int64s(operands), 0) {
				return ops.Invalidf("integer division by zero")
			}
			c.Out[0].CopyFrom(t.values)
			apply(c.Out[0], sequence(t.cells), operands)
			return nil
		},
	}
}

// pairRank checks the two sparse tensors in the first six inputs, and returns their rank.
func pairRank(s *ops.Shapes) (int, error) {
	_, a, err := cooSizes(s, 0, 1, 2)
	if err != nil {
		return 0, err
	}
	_, b, err := cooSizes(s, 3, 4, 5)
	return max(a, b), err
}

// union is the cells of either of two ordered tensors, with the number that each has in a and in b, or absent.
type union struct {
	coo
	inA, inB []int
}

// unite combines the two sparse tensors in the first six inputs. A cell that one lacks counts as zero.
func unite(c *ops.Call, apply fold) (union, error) {
	a, b := cooAt(c, 0), cooAt(c, 3)
	if !slices.Equal(a.shape, b.shape) || a.rank() == 0 {
		return union{}, ops.Invalidf("the operands must have one shape, of rank 1 or more, and have %v and %v",
			a.shape, b.shape)
	}
	u := union{coo: coo{shape: a.shape}}
	for i, j := 0, 0; i < a.cells || j < b.cells; u.cells++ {
		order := 1
		if j == b.cells {
			order = -1
		} else if i < a.cells {
			order = slices.Compare(a.at(i), b.at(j))
		}
		var index []int64
		inA, inB := absent, absent
		if order <= 0 {
			index, inA = a.at(i), i
			i++
		}
		if order >= 0 {
			index, inB = b.at(j), j
			j++
		}
		u.indices, u.inA, u.inB = append(u.indices, index...), append(u.inA, inA), append(u.inB, inB)
	}
	u.values = taken(a.values, u.inA)
	apply(u.values, sequence(u.cells), taken(b.values, u.inB))
	return u, nil
}

func add(n *ops.Node) ops.Kernel {
	accumulate := folder(n, indexed.Add, n.Out[1])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			rank, err := pairRank(s)
			if err == nil {
				setSizes(s, dense.Unknown, rank)
				_, err = s.Dims(6, 0)
			}
			return err
		},
		Run: func(c *ops.Call) error {
			u, err := unite(c, accumulate)
			if err != nil {
				return err
			}
			threshold := c.In[6].Float(0)
			// Only true sums are dropped for being small.
			picks := slices.DeleteFunc(sequence(u.cells), func(i int) bool {
				return u.inA[i] != absent && u.inB[i] != absent && !(threshold <= magnitude(u.values, i))
			})
			if _, err := u.emit(c, 0, 1, picks); err != nil {
				return err
			}
			return ops.SetInts(c, 2, u.shape)
		},
	}
}

func magnitude(t *dense.Tensor, i int) float64 {
	switch t.DType() {
	case dense.Complex64:
		return cmplx.Abs(complex128(dense.Data[complex64](t)[i]))
	case dense.Complex128:
		return cmplx.Abs(dense.Data[complex128](t)[i])
	}
	return math.Abs(t.Float(i))
}

func extreme(n *ops.Node) ops.Kernel {
	op := indexed.Min
	if n.Op() == "SparseSparseMaximum" {
		op = indexed.Max
	}
	apply := folder(n, op, n.Out[1])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			rank, err := pairRank(s)
			s.SetDims(0, dense.Unknown, rank)
			s.SetDims(1, dense.Unknown)
			return err
		},
		Run: func(c *ops.Call) error {
			u, err := unite(c, apply)
			if err == nil {
				_, err = u.emit(c, 0, 1, sequence(u.cells))
			}
			return err
		},
	}
}

func addGrad(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if err := s.Ranks(1, 2, 2, 2); err != nil {
				return err
			}
			for i := range 2 {
				s.Set(i, s.In(1 + i)[:1])
				if _, _, err := agreedSizes(s.In(3), s.In(0), s.In(1 + i)[1:]); err != nil {
					return err
				}
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			total := coo{int64s(c.In[3]), c.In[0], make([]int64, c.In[3].Shape()[1]), c.In[0].Len()}
			for k, out := range c.Out {
				part := coo{indices: int64s(c.In[1+k]), shape: total.shape}
				picks, j := make([]int, out.Len()), 0
				for i := range picks {
					for j < total.cells && slices.Compare(total.at(j), part.at(i)) < 0 {
						j++
					}
					if picks[i] = absent; j < total.cells && slices.Equal(total.at(j), part.at(i)) {
						picks[i] = j
					}
				}
				take(out, total.values, picks)
			}
			return nil
		},
	}
}
