package main

import "math"

// The formulas here rely on [gen.flushing] to turn underflow into zero.

// shifter, added to a small number, rounds it to an integer and leaves that in the sum's low bits.
const shifter = 0x1.8p23

// reduce writes x as n·period + r with integer n, subtracting the period in parts so that r stays accurate.
// The low bits of shifted hold n+bias.
func (g *gen) reduce(x value, period float64, parts int, bias float64) (shifted, n, r value) {
	offset := g.number(shifter + bias)
	shifted = g.fma(x, g.number(1/period), offset)
	n = g.sub(shifted, offset)
	r = g.copies(x, len(x))
	for _, part := range split(period, parts) {
		g.accumulate(r, n, g.number(-part))
	}
	return shifted, n, r
}

// expm1Reduced returns eʳ-1 for |r| ≤ ln(2)/2.
func (g *gen) expm1Reduced(r value) value {
	rest := series(func(k float64) float64 { return 1 / factorial(k+2) })
	return g.fma(g.polynomial(r, fit(rest, -math.Ln2/2, math.Ln2/2, 4)), g.square(r), r)
}

const exponentBias, mantissaBits = 127, 23

// expParts writes eˣ as scale·(1+fraction), for x ≤ 88. The scale is zero where eˣ underflows.
func (g *gen) expParts(x value) (scale, fraction value) {
	shifted, _, r := g.reduce(g.atLeast(x, g.number(-88)), math.Ln2, 2, exponentBias)
	return g.shiftLeft(shifted, mantissaBits), g.expm1Reduced(r)
}

// expNegative returns eˣ for x ≤ 0.
func (g *gen) expNegative(x value) value {
	scale, fraction := g.expParts(x)
	g.accumulate(scale, scale, fraction)
	return scale
}

// expm1Negative returns eˣ-1 for x ≤ 0.
func (g *gen) expm1Negative(x value) value {
	scale, fraction := g.expParts(x)
	return g.fma(scale, fraction, g.sub(scale, g.number(1)))
}

func (g *gen) exp(x value) value {
	x = g.atMost(g.atLeast(x, g.number(-88)), g.number(89))
	shifted, n, r := g.reduce(x, math.Ln2, 2, 2*exponentBias)
	mantissa := g.add(g.expm1Reduced(r), g.number(1))
	if g.wide() {
		return g.apply2(g.VSCALEFPS, mantissa, n)
	}
	// 2¹²⁸ is not a float32, so scale by two halves of n.
	half := g.shiftRight(shifted, 1)
	mantissa = g.mul(mantissa, g.shiftLeft(half, mantissaBits))
	return g.mul(mantissa, g.shiftLeft(g.subInt(shifted, half), mantissaBits))
}

// log writes x as 2ⁿ·(1+f), with 1+f between √½ and √2.
func (g *gen) log(x value) value {
	exponent := g.shiftRightSigned(g.subInt(x, g.number(math.Sqrt2/2)), mantissaBits)
	f := g.sub(g.subInt(x, g.shiftLeft(exponent, mantissaBits)), g.number(1))
	rest := series(func(k float64) float64 { return alternating(k) / (k + 2) })
	y := g.fma(g.polynomial(f, fit(rest, math.Sqrt2/2-1, math.Sqrt2-1, 8)), g.square(f), f)
	g.accumulate(y, g.apply1(g.VCVTDQ2PS, exponent), g.number(math.Ln2))
	y = g.choose(g.compare(x, less, g.number(math.Inf(1))), y, x)
	zero := g.number(0)
	y = g.choose(g.compare(x, equal, zero), g.number(math.Inf(-1)), y)
	return g.nanWhere(g.compare(x, less, zero), y)
}

// withSignOf returns |magnitude| with the sign of x.
func (g *gen) withSignOf(magnitude, x value) value { return g.or(g.abs(magnitude), g.sign(x)) }

func (g *gen) tanh(x value) value {
	m := g.expm1Negative(g.negAbs(g.add(x, x)))
	return g.withSignOf(g.div(m, g.add(m, g.number(2))), x)
}

func (g *gen) sigmoid(x value) value {
	e := g.expNegative(g.negAbs(x))
	one := g.number(1)
	return g.div(g.choose(g.negative(x), e, one), g.add(e, one))
}

// swish is x/(1+2ᵗ) at t = -x·log₂e. Rounding t costs digits only where the result is tiny, and halves the work.
func (g *gen) swish(x value) value {
	t, one := g.mul(x, g.number(-math.Log2E)), g.number(1)
	power := func(fraction value) value { return g.polynomial(fraction, fit(math.Exp2, 0, 1, 5)) }
	if g.wide() {
		return g.div(x, g.add(g.apply2(g.VSCALEFPS, power(g.immediate(g.VREDUCEPS, t, down)), t), one))
	}
	t = g.atMost(g.atLeast(t, g.number(-exponentBias)), g.number(exponentBias+1))
	whole := g.round(t, down)
	scale := g.shiftLeft(g.add(whole, g.number(shifter+exponentBias)), mantissaBits)
	return g.div(x, g.fma(power(g.sub(t, whole)), scale, one))
}

func (g *gen) softplus(x value) value {
	e := g.expNegative(g.negAbs(x))
	ratio := g.polynomial(e, fit(func(e float64) float64 { return math.Log1p(e) / e }, 0, 1, 9))
	return g.fma(ratio, e, g.atLeast(x, g.number(0)))
}

func (g *gen) elu(x, positiveScale, negativeScale value) value {
	below := g.mul(g.expm1Negative(g.negAbs(x)), negativeScale)
	return g.choose(g.compare(x, less, g.number(0)), below, g.mul(x, positiveScale))
}

// erf is 1-exp(a·Q(a)) at a = |x|, which one polynomial covers up to where it rounds to 1.
func (g *gen) erf(x value) value {
	const limit = 4
	a := g.atMost(g.abs(x), g.number(limit))
	q := g.polynomial(a, fit(func(a float64) float64 { return math.Log(math.Erfc(a)) / a }, 0, limit, 11))
	return g.withSignOf(g.expm1Negative(g.mul(q, a)), x)
}

// scaledErfc returns height·erfc(x·√rate), for a rate that is a power of two. At a = |x| that is exp(-rate·a²) times a
// function that is smooth in t = 1/(a+pole).
func (g *gen) scaledErfc(x value, height, rate float64) value {
	limit, pole := math.Sqrt(90/rate), 2.5/math.Sqrt(rate)
	a := g.atMost(g.abs(x), g.number(limit))
	scaled := g.mul(a, g.number(-rate))
	exponent := g.mul(scaled, a)
	lost := g.copies(exponent, len(a)) // The product's rounding error, which the exponential would magnify.
	for i := range lost {
		g.VFMSUB231PS(scaled[i], a[i], lost[i])
	}
	pole = float64(float32(pole))
	t := g.div(g.number(pole), g.add(a, g.number(pole)))
	const centre = 0.5
	smooth := func(u float64) float64 {
		a := pole/(u+centre) - pole
		return height * math.Erfc(a*math.Sqrt(rate)) * math.Exp(rate*a*a) / (u + centre)
	}
	y := g.mul(t, g.polynomial(g.sub(t, g.number(centre)), fit(smooth, pole/(limit+pole)-centre, 1-centre, 9)))
	g.accumulate(y, y, lost)
	y = g.mul(y, g.expNegative(exponent))
	return g.choose(g.negative(x), g.sub(g.number(2*height), y), y)
}

func (g *gen) gelu(x value) value { return g.mul(x, g.scaledErfc(g.neg(x), 0.5, 0.5)) }

func (g *gen) geluTanh(x value) value {
	const slope = 2 * math.Sqrt2 / math.SqrtPi
	return g.mul(x, g.sigmoid(g.mul(x, g.polynomial(g.square(x), []float64{slope, slope * 0.044715}))))
}

// sine returns sin(|x| + quarters·π/2).
func (g *gen) sine(x value, quarters float64) value {
	quadrant, _, r := g.reduce(g.abs(x), math.Pi/2, 3, quarters)
	const limit = 0.63 // A little over (π/4)².
	z := g.square(r)
	sinRest := series(func(k float64) float64 { return alternating(k) / factorial(2*k+3) })
	cosRest := series(func(k float64) float64 { return alternating(k) / factorial(2*k+2) })
	g.accumulate(r, r, g.mul(z, g.polynomial(z, fit(sinRest, 0, limit, 2))))
	cos := g.polynomial(z, append([]float64{1}, fit(cosRest, 0, limit, 3)...))
	y := g.choose(g.negative(g.shiftLeft(quadrant, 31)), cos, r)
	return g.xor(y, g.sign(g.shiftLeft(quadrant, 30)))
}
