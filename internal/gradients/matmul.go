package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// multiplier multiplies matrices, and first flips those that it is told to.
type multiplier func(s *eager.Scope, a, b *eager.Handle, flipA, flipB bool) *eager.Handle

func multiplierOf(op, attrA, attrB string) multiplier {
	return func(s *eager.Scope, a, b *eager.Handle, flipA, flipB bool) *eager.Handle {
		return s.Execute(nil, op, []eager.Operand{a, b},
			eager.Attr{Name: attrA, Value: flipA}, eager.Attr{Name: attrB, Value: flipB})[0]
	}
}

// ofLeft and ofRight return the gradient of one factor, from that of the product and the other factor.
func (multiply multiplier) ofLeft(s *eager.Scope, g, b *eager.Handle, flipA, flipB bool) *eager.Handle {
	if flipA {
		return multiply(s, b, g, flipB, true)
	}
	return multiply(s, g, b, false, !flipB)
}

func (multiply multiplier) ofRight(s *eager.Scope, g, a *eager.Handle, flipA, flipB bool) *eager.Handle {
	if flipB {
		return multiply(s, g, a, true, flipA)
	}
	return multiply(s, a, g, !flipA, false)
}

func addProducts(t table) {
	plain := multiplierOf("MatMul", "transpose_a", "transpose_b")
	// The factors of SparseMatMul may differ in dtype from its result.
	t.add("MatMul SparseMatMul", func(c *Call) []*eager.Handle {
		s, g, flipA, flipB := c.S, c.Up[0], c.Node.Bool("transpose_a"), c.Node.Bool("transpose_b")
		factor := func(i int) *eager.Handle { return conjugate(s, castLike(s, c.In[i], g)) }
		return partials{
			func() *eager.Handle { return castLike(s, plain.ofLeft(s, g, factor(1), flipA, flipB), c.In[0]) },
			func() *eager.Handle { return castLike(s, plain.ofRight(s, g, factor(0), flipA, flipB), c.In[1]) },
		}.of(c)
	})
	t.add("BatchMatMul BatchMatMulV2 BatchMatMulV3", batchProductRule(multiplierOf("BatchMatMulV2", "adj_x", "adj_y")))
}

func batchProductRule(multiply multiplier) Rule {
	return func(c *Call) []*eager.Handle {
		s, g, a, b, flipA, flipB := c.S, c.Up[0], c.In[0], c.In[1], c.Node.Bool("adj_x"), c.Node.Bool("adj_y")
		fit := func(g, x, other *eager.Handle) *eager.Handle {
			if c.Node.Op() != "BatchMatMul" {
				g = sumDown(s, g, x, batchShape(x), batchShape(other))
			}
			return castLike(s, g, x)
		}
		return partials{
			func() *eager.Handle { return fit(multiply.ofLeft(s, g, castLike(s, b, g), flipA, flipB), a, b) },
			func() *eager.Handle {
				if !flipA && staticShape(b).Rank() == 2 && staticShape(b).Len() > 0 {
					// One matrix serves the whole batch, as in a dense layer: one tall product does the sum too.
					rows := func(h *eager.Handle, width int) *eager.Handle {
						return raw.Reshape(s, h, []int{-1, width})
					}
					depth, width := staticSize(b, 0), staticSize(b, 1)
					if flipB {
						depth, width = width, depth
					}
					tall := rows(castLike(s, a, g), depth)
					return castLike(s, multiply.ofRight(s, rows(g, width), tall, false, flipB), b)
				}
				return fit(multiply.ofRight(s, g, castLike(s, a, g), flipA, flipB), b, a)
			},
		}.of(c)
	}
}

// batchShape returns the static sizes in front of h's matrices.
func batchShape(h *eager.Handle) dense.Shape {
	if shape := staticShape(h); shape.Rank() >= 2 {
		return shape[:len(shape)-2]
	}
	return dense.AnyShape()
}
