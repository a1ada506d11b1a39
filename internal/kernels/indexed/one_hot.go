package indexed

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func oneHot(n *ops.Node) ops.Kernel {
	given := n.Int("axis")
	mark := ops.BySize(n.Out[0], markHot[uint8], markHot[uint16], markHot[uint32], markHot[uint64],
		markHot[complex128], markHot[string], markHot[any])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		indices, axis := s.In(0), given
		if axis == -1 {
			axis = len(indices)
		}
		if axis < 0 || axis > len(indices) {
			return ops.Invalidf("axis must be in [-1, %d], and is %d", len(indices), given)
		}
		if err := s.Ranks(dense.Unknown, 0, 0, 0); err != nil {
			return err
		}
		depth, known := s.Int(1)
		if !known {
			depth = dense.Unknown
		} else if depth < 0 {
			return ops.Invalidf("depth must not be negative, and is %d", depth)
		}
		out := slices.Concat(indices[:axis], dense.Shape{depth}, indices[axis:])
		if s.Set(0, out); !s.Binding() {
			return nil
		}
		var at positions
		inner := indices[axis:].Len()
		paint := func(c *ops.Call, lo, hi int) {
			part := c.Out[0].Section(lo*depth*inner, dense.Shape{(hi - lo) * depth * inner})
			part.Fill(c.In[3], 0)
			mark(c, at, depth, inner, lo, hi)
		}
		s.Bind(func(c *ops.Call) error {
			at.locate(c.In[0], c.In[0].Len(), out[axis:axis+1])
			c.For(len(at)/inner, depth*inner, paint)
			return nil
		})
		return nil
	}}
}

// markHot writes on_value in the blocks from lo to hi of an output of the form [blocks, depth, inner].
func markHot[T any](c *ops.Call, at []int, depth, inner, lo, hi int) {
	out, on := dense.Data[T](c.Out[0]), dense.Data[T](c.In[2])[0]
	for block := lo; block < hi; block++ {
		for i, hot := range at[block*inner:][:inner] {
			if hot != nowhere {
				out[(block*depth+hot)*inner+i] = on
			}
		}
	}
}
