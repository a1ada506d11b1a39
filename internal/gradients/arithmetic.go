package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// pair is a call of an op that broadcasts x and y to z, whose gradient is g.
type pair struct {
	s          *eager.Scope
	x, y, z, g *eager.Handle
}

func (p pair) toX(g *eager.Handle) *eager.Handle { return unbroadcast(p.s, g, p.x, p.y) }
func (p pair) toY(g *eager.Handle) *eager.Handle { return unbroadcast(p.s, g, p.y, p.x) }

// binary makes a rule from the gradients of two operands. Either may be nil.
func binary(ofX, ofY func(s *eager.Scope, p pair) *eager.Handle) Rule {
	return func(c *Call) []*eager.Handle {
		p, results := pair{c.S, c.In[0], c.In[1], c.Out[0], c.Up[0]}, make([]*eager.Handle, 2)
		if ofX != nil && c.Wanted[0] {
			results[0] = ofX(c.S, p)
		}
		if ofY != nil && c.Wanted[1] {
			results[1] = ofY(c.S, p)
		}
		return results
	}
}

func passToX(_ *eager.Scope, p pair) *eager.Handle { return p.toX(p.g) }

func addArithmetic(t table) {
	t.add("Add AddV2", binary(passToX, func(_ *eager.Scope, p pair) *eager.Handle { return p.toY(p.g) }))
	t.add("Sub", binary(passToX, func(s *eager.Scope, p pair) *eager.Handle { return raw.Neg(s, p.toY(p.g)) }))
	t.add("AddN AccumulateNV2", func(c *Call) []*eager.Handle {
		results := make([]*eager.Handle, len(c.In))
		for i := range results {
			results[i] = c.Up[0]
		}
		return results
	})
	t.add("Mul", binary(
		func(s *eager.Scope, p pair) *eager.Handle { return p.toX(raw.Mul(s, p.g, conjugate(s, p.y))) },
		func(s *eager.Scope, p pair) *eager.Handle { return p.toY(raw.Mul(s, p.g, conjugate(s, p.x))) }))
	t.add("MulNoNan", binary(
		func(s *eager.Scope, p pair) *eager.Handle { return p.toX(raw.MulNoNan(s, p.g, p.y)) },
		func(s *eager.Scope, p pair) *eager.Handle { return p.toY(raw.MulNoNan(s, p.x, p.g)) }))
	t.add("Div RealDiv", quotientRule("RealDiv"))
	t.add("DivNoNan", quotientRule("DivNoNan"))
	t.add("FloorMod", binary(passToX, func(s *eager.Scope, p pair) *eager.Handle {
		return raw.Neg(s, p.toY(raw.Mul(s, p.g, raw.FloorDiv(s, p.x, p.y))))
	}))
	t.add("NextAfter", binary(passToX, func(s *eager.Scope, p pair) *eager.Handle { return zerosLike(s, p.y) }))
	t.add("Pow", binary(baseGradient, exponentGradient))
	t.add("SquaredDifference", sharedRule(
		func(s *eager.Scope, p pair) *eager.Handle {
			return raw.Mul(s, raw.Mul(s, p.g, 2), raw.Sub(s, p.x, p.y))
		},
		passToX, func(s *eager.Scope, p pair) *eager.Handle { return raw.Neg(s, p.toY(p.g)) }))
	t.add("Atan2", sharedRule(
		func(s *eager.Scope, p pair) *eager.Handle {
			return raw.RealDiv(s, p.g, raw.AddV2(s, raw.Square(s, p.x), raw.Square(s, p.y)))
		},
		func(s *eager.Scope, p pair) *eager.Handle { return p.toX(raw.Mul(s, p.g, p.y)) },
		func(s *eager.Scope, p pair) *eager.Handle { return raw.Neg(s, p.toY(raw.Mul(s, p.g, p.x))) }))
	addGuardedProducts(t)
	t.add("Cross", binary(
		func(s *eager.Scope, p pair) *eager.Handle { return raw.Cross(s, p.y, p.g) },
		func(s *eager.Scope, p pair) *eager.Handle { return raw.Cross(s, p.g, p.x) }))
}

// sharedRule is like binary for gradients that have a factor in common, which they are given as g.
func sharedRule(factor, ofX, ofY func(s *eager.Scope, p pair) *eager.Handle) Rule {
	rule := binary(ofX, ofY)
	return func(c *Call) []*eager.Handle {
		scaled := *c
		scaled.Up = []*eager.Handle{factor(c.S, pair{c.S, c.In[0], c.In[1], c.Out[0], c.Up[0]})}
		return rule(&scaled)
	}
}

// quotientRule divides the divisor's gradient after it has been summed, since a divisor is often the smaller operand.
func quotientRule(divide string) Rule {
	return binary(
		func(s *eager.Scope, p pair) *eager.Handle { return p.toX(execute(s, divide, p.g, conjugate(s, p.y))) },
		func(s *eager.Scope, p pair) *eager.Handle {
			return execute(s, divide, raw.Neg(s, p.toY(raw.Mul(s, p.g, conjugate(s, p.z)))), conjugate(s, p.y))
		})
}

func baseGradient(s *eager.Scope, p pair) *eager.Handle {
	x, y := conjugate(s, p.x), conjugate(s, p.y)
	return p.toX(raw.Mul(s, raw.Mul(s, p.g, y), raw.Pow(s, x, raw.Sub(s, y, 1))))
}

// exponentGradient is zero where the base has no logarithm.
func exponentGradient(s *eager.Scope, p pair) *eager.Handle {
	x, test := conjugate(s, p.x), "Greater"
	if core(x).DType().IsComplex() {
		test = "NotEqual"
	}
	logarithm := raw.Log(s, raw.SelectV2(s, execute(s, test, x, 0), x, 1))
	return p.toY(raw.Mul(s, raw.Mul(s, p.g, conjugate(s, p.z)), logarithm))
}

// addGuardedProducts adds the ops that are x times a function of y, and zero wherever x is.
func addGuardedProducts(t table) {
	for op, slope := range map[string]func(s *eager.Scope, p pair) *eager.Handle{
		"Xlogy":   func(s *eager.Scope, p pair) *eager.Handle { return raw.Xdivy(s, p.x, p.y) },
		"Xlog1py": func(s *eager.Scope, p pair) *eager.Handle { return raw.Xdivy(s, p.x, raw.AddV2(s, p.y, 1)) },
		"Xdivy": func(s *eager.Scope, p pair) *eager.Handle {
			return raw.Xdivy(s, raw.Neg(s, p.x), raw.Square(s, p.y))
		},
	} {
		t.add(op, binary(
			func(s *eager.Scope, p pair) *eager.Handle {
				return p.toX(raw.Mul(s, p.g, execute(s, op, castLike(s, execute(s, "NotEqual", p.x, 0), p.x), p.y)))
			},
			func(s *eager.Scope, p pair) *eager.Handle { return p.toY(raw.Mul(s, p.g, slope(s, p))) }))
	}
}
