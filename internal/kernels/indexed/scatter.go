package indexed

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Scatter is the way in which a node applies updates. It is a value: a copy is for one goroutine at a time, and
// allocates nothing once it has seen the most indices.
type Scatter struct {
	how     Combine
	combine combiner
	lenient bool
	at      positions
}

// NewScatter returns the scatter of a node, on which it records a dtype that can't be combined in that way.
func NewScatter(n *ops.Node, dtype dense.DType, how Combine) Scatter {
	return Scatter{how: how, combine: combinerFor(n, dtype, how), lenient: ignoresBadIndices(n)}
}

// Nd joins updates to the slices of dst that the last axis of indices names, in order. It checks the shapes and
// the indices, and on an error leaves dst unchanged.
func (sc *Scatter) Nd(dst, indices, updates *dense.Tensor) error {
	if err := checkScatter(dst.Shape(), indices.Shape(), updates.Shape()); err != nil || updates.Len() == 0 {
		return err
	}
	outer, depth := tuples(indices.Shape())
	grid := dst.Shape()[:depth]
	if !sc.at.locate(indices, outer.Len(), grid) && !sc.lenient {
		return sc.at.fault(indices, grid)
	}
	sc.Rows(dst, updates, sc.at, dst.Shape()[depth:].Len())
	return nil
}

// Rows takes both tensors as rows of width elements, and joins row i of updates to row at[i] of dst, in order.
// The caller checks the positions.
func (sc *Scatter) Rows(dst, updates *dense.Tensor, at []int, width int) {
	sc.combine(sc.how, dst, updates, at, width)
}

// tuples returns the shape in which indices has its tuples, and their length. A vector holds tuples of one index.
func tuples(indices dense.Shape) (outer dense.Shape, depth int) {
	if last := len(indices) - 1; last > 0 {
		return indices[:last], indices[last]
	}
	return indices, 1
}

// checkScatter takes partial shapes, but those of indices and updates need ranks.
func checkScatter(target, indices, updates dense.Shape) error {
	if !target.HasRank() {
		return nil
	}
	outer, depth := tuples(indices)
	fits := len(target) > 0 && len(indices) > 0 && depth <= len(target) && len(updates) >= len(outer) &&
		outer.Compatible(updates[:len(outer)]) &&
		(depth == dense.Unknown || target[depth:].Compatible(updates[len(outer):]))
	if !fits {
		return ops.Invalidf("updates must have a slice of the target for each tuple of indices, but the target has "+
			"the shape %v, indices %v and updates %v", target, indices, updates)
	}
	if target.Len() == 0 && indices.Len() > 0 {
		return ops.Invalidf("nothing can be scattered into the shape %v", target)
	}
	return nil
}

// checkTensorScatter also refuses a vector of indices, which only the ops on variables take.
func checkTensorScatter(target, indices, updates dense.Shape) error {
	if len(indices) == 1 && indices[0] > 0 {
		return ops.Invalidf("indices must be a matrix or more, with a tuple on its last axis, and has the shape %v",
			indices)
	}
	return checkScatter(target, indices, updates)
}

func scatterNd(n *ops.Node) ops.Kernel {
	scatter := NewScatter(n, n.Out[0], Add)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		out, err := s.ShapeFrom(2)
		if err != nil {
			return err
		}
		if s.Set(0, out); s.Binding() {
			own := scatter
			s.Bind(func(c *ops.Call) error {
				c.Out[0].Zero()
				return own.Nd(c.Out[0], c.In[0], c.In[1])
			})
		}
		return checkTensorScatter(out, s.In(0), s.In(1))
	}}
}

func tensorScatter(how Combine) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		scatter := NewScatter(n, n.Out[0], how)
		return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
			if s.Set(0, s.In(0)); s.Binding() {
				own := scatter
				s.Bind(func(c *ops.Call) error {
					out := c.Out[0]
					indices, updates := apart(c.In[1], out), apart(c.In[2], out)
					if !out.SameBuffer(c.In[0]) {
						out.CopyFrom(c.In[0])
					}
					return own.Nd(out, indices, updates)
				})
			}
			return checkTensorScatter(s.In(0), s.In(1), s.In(2))
		}}
	}
}

// apart returns an operand, or a copy of it if the output is about to overwrite it.
func apart(operand, out *dense.Tensor) *dense.Tensor {
	if operand.SameBuffer(out) {
		return operand.Clone()
	}
	return operand
}

// updateRows returns the builder of the Inplace ops, which here leave their input as it is.
func updateRows(how Combine) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		scatter := NewScatter(n, n.Out[0], how)
		return ops.Kernel{
			Shape: func(s *ops.Shapes) error {
				x, at, v := s.In(0), s.In(1), s.In(2)
				if s.Set(0, x); len(x) == 0 || len(at) != 1 || !v.Compatible(slices.Concat(at, x[1:])) {
					return ops.Invalidf("v must have a row of x for each element of the vector i, "+
						"but x has the shape %v, i %v and v %v", x, at, v)
				}
				return nil
			},
			Run: func(c *ops.Call) error {
				out, at := c.Out[0], c.In[1].Ints()
				rows := out.Shape()[0]
				for i := range at {
					at[i] = (at[i]%rows + rows) % rows
				}
				out.CopyFrom(c.In[0])
				scatter.Rows(out, c.In[2], at, out.Len()/rows)
				return nil
			},
		}
	}
}
