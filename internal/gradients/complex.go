package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// complexPart carries out Real or Imag.
func complexPart(s *eager.Scope, op string, z *eager.Handle) *eager.Handle {
	if core(z).DType() == dense.Complex128 {
		return executeWith(s, op, "Tout", tensor.Float64, z)
	}
	return execute(s, op, z)
}

// addConversions adds casts, and the ops that go between real and complex numbers.
func addConversions(t table) {
	// assemble makes numbers of the operand's dtype.
	assemble := func(c *Call, re, im eager.Operand) *eager.Handle {
		return executeWith(c.S, "Complex", "Tout", c.In[0].DType(), re, im)
	}
	t.add("Cast", only(0, func(c *Call, g *eager.Handle) *eager.Handle { return castLike(c.S, g, c.In[0]) }))
	t.add("Conj", only(0, func(c *Call, g *eager.Handle) *eager.Handle { return conjugate(c.S, g) }))
	t.add("Complex", binary(
		func(s *eager.Scope, p pair) *eager.Handle { return p.toX(complexPart(s, "Real", p.g)) },
		func(s *eager.Scope, p pair) *eager.Handle { return p.toY(complexPart(s, "Imag", p.g)) }))
	t.add("Real", only(0, func(c *Call, g *eager.Handle) *eager.Handle { return assemble(c, g, 0) }))
	t.add("Imag", only(0, func(c *Call, g *eager.Handle) *eager.Handle { return assemble(c, 0, g) }))
	t.add("Angle", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return raw.RealDiv(c.S, assemble(c, 0, g), conjugate(c.S, c.In[0]))
	}))
	t.add("ComplexAbs", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return raw.DivNoNan(c.S, raw.Mul(c.S, assemble(c, g, 0), c.In[0]), assemble(c, c.Out[0], 0))
	}))
}
