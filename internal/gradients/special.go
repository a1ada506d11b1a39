package gradients

import (
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/op/raw"
)

// bySlope makes the rule of a real function from its derivative, in terms of its operand x and its result y.
func bySlope(slope func(s *eager.Scope, x, y *eager.Handle) *eager.Handle) Rule {
	return only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return raw.Mul(c.S, g, slope(c.S, c.In[0], c.Out[0]))
	})
}

// ofElementwise makes the rule of the node that engine.Scope.Elementwise records, whose inputs are f(x) and x.
func ofElementwise(slope engine.Slope) Rule {
	return func(c *Call) []*eager.Handle {
		at := (*eager.Handle)(slope((*engine.Scope)(c.S), core(c.In[1])))
		return []*eager.Handle{nil, raw.Mul(c.S, c.Up[0], at)}
	}
}

// scaledBell returns height * exp(rate * x * x).
func scaledBell(height, rate float64) formula {
	return func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.Mul(s, raw.Exp(s, raw.Mul(s, raw.Square(s, x), rate)), height)
	}
}

// patchedAt fills a formula's removable singularity.
func patchedAt(s *eager.Scope, x *eager.Handle, at, limit float64, elsewhere *eager.Handle) *eager.Handle {
	return raw.SelectV2(s, execute(s, "Equal", x, at), limit, elsewhere)
}

func addSpecialFunctions(t table) {
	t.add("Erf", byOperand("Mul", scaledBell(2/math.SqrtPi, -1)))
	t.add("Erfc", byOperand("Mul", scaledBell(-2/math.SqrtPi, -1)))
	t.add("Erfinv", byResult("Mul", scaledBell(math.SqrtPi/2, 1)))
	t.add("Ndtri", byResult("Mul", scaledBell(math.Sqrt2*math.SqrtPi, 0.5)))
	t.add("Dawsn", bySlope(func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
		return raw.Sub(s, 1, product(s, x, y, 2))
	}))
	t.add("Expint", bySlope(func(s *eager.Scope, x, _ *eager.Handle) *eager.Handle {
		return raw.RealDiv(s, raw.Exp(s, x), x)
	}))
	for op, wave := range map[string]string{"FresnelCos": "Cos", "FresnelSin": "Sin"} {
		t.add(op, bySlope(func(s *eager.Scope, x, _ *eager.Handle) *eager.Handle {
			return execute(s, wave, raw.Mul(s, raw.Square(s, x), math.Pi/2))
		}))
	}
	t.add("Spence", bySlope(func(s *eager.Scope, x, _ *eager.Handle) *eager.Handle {
		return patchedAt(s, x, 1, -1, raw.RealDiv(s, raw.Log(s, x), raw.Sub(s, 1, x)))
	}))
	addBessel(t)
	addGamma(t)
}

func addBessel(t table) {
	t.add("BesselI0", byOperand("Mul", formulaOf("BesselI1")))
	t.add("BesselJ0", byOperand("Mul", formulaOf("BesselJ1").negated()))
	t.add("BesselK0", byOperand("Mul", formulaOf("BesselK1").negated()))
	t.add("BesselY0", byOperand("Mul", formulaOf("BesselY1").negated()))
	// The derivative of a function of the first order is that of order zero, with some sign, less y/x.
	lessRatio := func(s *eager.Scope, h, x, y *eager.Handle) *eager.Handle {
		return raw.Sub(s, h, raw.RealDiv(s, y, x))
	}
	for op, slope := range map[string]func(s *eager.Scope, x, y *eager.Handle) *eager.Handle{
		"BesselI1": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			// At zero this is TensorFlow's value, though the limit is a half.
			return patchedAt(s, x, 0, 1, lessRatio(s, raw.BesselI0(s, x), x, y))
		},
		"BesselJ1": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			return patchedAt(s, x, 0, 0.5, lessRatio(s, raw.BesselJ0(s, x), x, y))
		},
		"BesselK1": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			return lessRatio(s, raw.Neg(s, raw.BesselK0(s, x)), x, y)
		},
		"BesselY1": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			return lessRatio(s, raw.BesselY0(s, x), x, y)
		},
		"BesselI0e": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			return raw.Sub(s, raw.BesselI1e(s, x), raw.Mul(s, raw.Sign(s, x), y))
		},
		"BesselI1e": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			scaled := raw.Sub(s, raw.BesselI0e(s, x), raw.Mul(s, raw.Sign(s, x), y))
			return patchedAt(s, x, 0, 0.5, lessRatio(s, scaled, x, y))
		},
		"BesselK0e": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			return raw.Sub(s, y, raw.BesselK1e(s, x))
		},
		"BesselK1e": func(s *eager.Scope, x, y *eager.Handle) *eager.Handle {
			return lessRatio(s, raw.Sub(s, y, raw.BesselK0e(s, x)), x, y)
		},
	} {
		t.add(op, bySlope(slope))
	}
}

func addGamma(t table) {
	t.add("Lgamma", byOperand("Mul", formulaOf("Digamma")))
	t.add("Digamma", byOperand("Mul", func(s *eager.Scope, x *eager.Handle) *eager.Handle {
		return raw.Polygamma(s, 1, x)
	}))
	t.add("Polygamma", binary(nil, func(s *eager.Scope, p pair) *eager.Handle {
		return p.toY(raw.Mul(s, p.g, raw.Polygamma(s, raw.AddV2(s, p.x, 1), p.y)))
	}))
	t.add("Zeta", binary(nil, func(s *eager.Scope, p pair) *eager.Handle {
		return p.toY(product(s, p.g, raw.Neg(s, p.x), raw.Zeta(s, raw.AddV2(s, p.x, 1), p.y)))
	}))
	ofShape := func(s *eager.Scope, p pair) *eager.Handle {
		return p.toX(raw.Mul(s, p.g, raw.IgammaGradA(s, p.x, p.y)))
	}
	ofLimit := func(s *eager.Scope, p pair) *eager.Handle {
		logDensity := raw.Sub(s, raw.Sub(s, raw.Mul(s, raw.Sub(s, p.x, 1), raw.Log(s, p.y)), p.y), raw.Lgamma(s, p.x))
		return p.toY(raw.Mul(s, p.g, raw.Exp(s, logDensity)))
	}
	t.add("Igamma", binary(ofShape, ofLimit))
	negated := func(s *eager.Scope, p pair) *eager.Handle { return raw.Neg(s, p.g) }
	t.add("Igammac", sharedRule(negated, ofShape, ofLimit))
	t.add("Betainc", only(2, func(c *Call, g *eager.Handle) *eager.Handle {
		s, a, b, x := c.S, c.In[0], c.In[1], c.In[2]
		logBeta := raw.Sub(s, raw.AddV2(s, raw.Lgamma(s, a), raw.Lgamma(s, b)), raw.Lgamma(s, raw.AddV2(s, a, b)))
		logPowers := raw.AddV2(s, raw.Xlog1py(s, raw.Sub(s, b, 1), raw.Neg(s, x)), raw.Xlogy(s, raw.Sub(s, a, 1), x))
		return unbroadcast(s, raw.Mul(s, g, raw.Exp(s, raw.Sub(s, logPowers, logBeta))), x, c.Out[0])
	}))
}
