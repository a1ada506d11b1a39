package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// A formula is a function of an op's operand or of its result.
type formula func(s *eager.Scope, x *eager.Handle) *eager.Handle

func formulaOf(op string) formula {
	return func(s *eager.Scope, x *eager.Handle) *eager.Handle { return execute(s, op, x) }
}

func (f formula) negated() formula {
	return func(s *eager.Scope, x *eager.Handle) *eager.Handle { return raw.Neg(s, f(s, x)) }
}

func itself(_ *eager.Scope, x *eager.Handle) *eager.Handle { return x }

// byOperand makes the rule of a holomorphic function, which applies an op such as Mul to the gradient and to a formula
// of the conjugate of the operand. byResult does so with the result.
func byOperand(op string, f formula) Rule {
	return only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return execute(c.S, op, g, f(c.S, conjugate(c.S, c.In[0])))
	})
}

func byResult(op string, f formula) Rule {
	return only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return execute(c.S, op, g, f(c.S, conjugate(c.S, c.Out[0])))
	})
}

func addUnary(t table) {
	t.add("Neg", only(0, func(c *Call, g *eager.Handle) *eager.Handle { return raw.Neg(c.S, g) }))
	t.add("Sign", only(0, func(c *Call, _ *eager.Handle) *eager.Handle { return zerosLike(c.S, c.In[0]) }))
	t.add("Abs", byOperand("Mul", formulaOf("Sign")))
	t.add("Square", byOperand("Mul", func(s *eager.Scope, x *eager.Handle) *eager.Handle { return raw.Mul(s, x, 2) }))
	t.add("Exp", byResult("Mul", itself))
	t.add("Expm1", byOperand("Mul", formulaOf("Exp")))
	t.add("Log", byOperand("RealDiv", itself))
	t.add("Log1p", byOperand("RealDiv", func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.AddV2(s, x, 1)
	}))
	addTrigonometry(t)
	addFusedSlopes(t)
}

func addTrigonometry(t table) {
	oneLessSquare := func(s *eager.Scope, x *eager.Handle) *eager.Handle { return raw.Sub(s, 1, raw.Square(s, x)) }
	cosine := formula(func(s *eager.Scope, sine *eager.Handle) *eager.Handle {
		return raw.Sqrt(s, oneLessSquare(s, sine))
	})
	t.add("Sin", byOperand("Mul", formulaOf("Cos")))
	t.add("Cos", byOperand("Mul", formulaOf("Sin").negated()))
	t.add("Tan", byOperand("RealDiv", func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.Square(s, raw.Cos(s, x))
	}))
	t.add("Asin", byOperand("RealDiv", cosine))
	t.add("Acos", byOperand("RealDiv", cosine.negated()))
	t.add("Atan", byOperand("RealDiv", func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.AddV2(s, raw.Square(s, x), 1)
	}))
	t.add("Sinh", byOperand("Mul", formulaOf("Cosh")))
	t.add("Cosh", byOperand("Mul", formulaOf("Sinh")))
	t.add("Asinh", byResult("RealDiv", formulaOf("Cosh")))
	t.add("Acosh", byResult("RealDiv", formulaOf("Sinh")))
	t.add("Atanh", byOperand("RealDiv", oneLessSquare))
}

// addFusedSlopes adds the functions whose gradient is one op of their result and of its gradient, and those ops.
// TanhGrad and SigmoidGrad leave it to their caller to conjugate the result; the others do that themselves.
func addFusedSlopes(t table) {
	for _, op := range []string{"Inv", "Reciprocal", "Sqrt", "Rsqrt", "Tanh", "Sigmoid"} {
		slope := op + "Grad"
		t.add(op, only(0, func(c *Call, g *eager.Handle) *eager.Handle {
			if op == "Tanh" || op == "Sigmoid" {
				return execute(c.S, slope, conjugate(c.S, c.Out[0]), g)
			}
			return execute(c.S, slope, c.Out[0], g)
		}))
	}
	for op, ofResult := range map[string]func(s *eager.Scope, p pair) *eager.Handle{
		"InvGrad":        reciprocalCurvature,
		"ReciprocalGrad": reciprocalCurvature,
		"SqrtGrad": func(s *eager.Scope, p pair) *eager.Handle {
			return raw.Neg(s, raw.Mul(s, conjugate(s, raw.RealDiv(s, p.g, p.x)), p.z))
		},
		"RsqrtGrad": func(s *eager.Scope, p pair) *eager.Handle {
			return product(s, conjugate(s, p.g), -1.5, p.y, raw.Square(s, conjugate(s, p.x)))
		},
		"TanhGrad": func(s *eager.Scope, p pair) *eager.Handle {
			return product(s, p.g, -2, conjugate(s, p.y), conjugate(s, p.x))
		},
		"SigmoidGrad": func(s *eager.Scope, p pair) *eager.Handle {
			return product(s, p.g, conjugate(s, p.y), raw.Sub(s, 1, raw.Mul(s, conjugate(s, p.x), 2)))
		},
	} {
		t.add(op, binary(ofResult, func(s *eager.Scope, p pair) *eager.Handle {
			return execute(s, op, conjugate(s, p.x), p.g)
		}))
	}
}

func reciprocalCurvature(s *eager.Scope, p pair) *eager.Handle {
	return product(s, conjugate(s, p.g), -2, p.y, conjugate(s, p.x))
}

// product multiplies from left to right.
func product(s *eager.Scope, first *eager.Handle, factors ...eager.Operand) *eager.Handle {
	for _, factor := range factors {
		first = raw.Mul(s, first, factor)
	}
	return first
}
