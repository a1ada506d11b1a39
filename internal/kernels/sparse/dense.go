package sparse

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// matrixOf is the shape of SparseToDense's indices as a matrix, which a scalar or a vector may stand for.
func matrixOf(indices dense.Shape) dense.Shape {
	matrix := dense.Shape{1, 1}
	copy(matrix, indices)
	return matrix
}

func toDense(n *ops.Node) ops.Kernel {
	validate := n.Bool("validate_indices")
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if err := s.Ranks(dense.Unknown, 1, dense.Unknown, 0); err != nil {
				return err
			}
			indices, values := s.In(0), s.In(2)
			if len(indices) < 2 {
				indices = matrixOf(indices)
			}
			if len(values) == 0 {
				values = indices[:1]
			}
			cells, _, err := agreedSizes(indices, values, s.In(1))
			if err != nil {
				return err
			}
			shape, err := s.ShapeFrom(1)
			if err == nil && shape.Len() == 0 && cells > 0 {
				return ops.Invalidf("%d indices are outside the empty shape %v", cells, shape)
			}
			s.Set(0, shape)
			return err
		},
		Run: func(c *ops.Call) error {
			t := coo{indices: int64s(c.In[0]), shape: int64s(c.In[1]), cells: matrixOf(c.In[0].Shape())[0]}
			offsets, err := t.offsets(c.Out[0].Shape().Strides())
			if err != nil {
				return err
			}
			for i := 1; validate && i < len(offsets); i++ {
				if offsets[i-1] >= offsets[i] {
					return t.misplaced(i)
				}
			}
			c.Out[0].Fill(c.In[3], 0)
			put(c.Out[0], c.In[2], offsets)
			return nil
		},
	}
}
