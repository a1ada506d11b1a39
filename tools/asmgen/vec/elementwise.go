package main

import (
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// cost classes a formula, to pick its unrolling and whether denormals must be flushed.
type cost int

const (
	plain cost = iota // As fast on denormals as on other numbers.
	multiplying
	long
)

func lowerFirst(name string) string { return strings.ToLower(name[:1]) + name[1:] }

func unaryFamily() family {
	p := func(g *gen) value { return g.broadcast(g.argument("p")) }
	q := func(g *gen) value { return g.broadcast(g.argument("q")) }
	return family{
		name: "unary", params: "op unaryOp, dst, src []float32, p, q float32", selector: "op",
		portable:  "unaryPortable(op, dst, src, p, q)",
		signature: "dst, src *float32, n int, p, q float32", arguments: "first(dst), first(src), len(dst), p, q",
		variants: []variant{
			unary("Neg", plain, (*gen).neg),
			unary("Abs", plain, (*gen).abs),
			unary("Square", multiplying, (*gen).square),
			unary("Sqrt", multiplying, (*gen).sqrt),
			unary("Rsqrt", multiplying, func(g *gen, x value) value { return g.div(g.number(1), g.sqrt(x)) }),
			unary("Reciprocal", multiplying, func(g *gen, x value) value { return g.div(g.number(1), x) }),
			unary("Floor", plain, func(g *gen, x value) value { return g.round(x, down) }),
			unary("Ceil", plain, func(g *gen, x value) value { return g.round(x, up) }),
			unary("Round", plain, func(g *gen, x value) value { return g.round(x, toNearest) }),
			{"fill", "opFill", func(g *gen) {
				dst, filler := g.word("dst"), p(g)
				g.sweep(g.spanOf(g.word("n")), shortUnroll, func(c cursor) { c.store(dst, filler) })
			}},
			unary("Clamp", plain, func(g *gen, x value) value { return g.atMost(g.atLeast(x, p(g)), q(g)) }),
			unary("LeakyRelu", multiplying, func(g *gen, x value) value {
				return g.choose(g.negative(x), g.mul(x, p(g)), x)
			}),
			unary("HardSwish", multiplying, func(g *gen, x value) value {
				gate := g.atMost(g.atLeast(g.add(x, g.number(3)), g.number(0)), g.number(6))
				return g.mul(x, g.mul(gate, g.number(1.0/6)))
			}),
			unary("Exp", long, (*gen).exp),
			unary("Log", long, (*gen).log),
			unary("Tanh", long, (*gen).tanh),
			unary("Sigmoid", long, (*gen).sigmoid),
			unary("Swish", long, (*gen).swish),
			unary("Softplus", long, (*gen).softplus),
			unary("Elu", long, func(g *gen, x value) value { return g.elu(x, p(g), q(g)) }),
			unary("Erf", long, (*gen).erf),
			unary("Erfc", long, func(g *gen, x value) value { return g.scaledErfc(x, 1, 1) }),
			unary("Gelu", long, (*gen).gelu),
			unary("GeluTanh", long, (*gen).geluTanh),
			unary("Sin", long, func(g *gen, x value) value { return g.xor(g.sine(x, 0), g.sign(x)) }),
			unary("Cos", long, func(g *gen, x value) value { return g.sine(x, 1) }),
		},
	}
}

func unary(name string, class cost, formula func(g *gen, x value) value) variant {
	return variant{lowerFirst(name), "op" + name, func(g *gen) {
		unroll := shortUnroll
		if class == long {
			unroll = g.longUnroll()
		}
		g.flushingIf(class != plain, func() {
			dst, src := g.word("dst"), g.word("src")
			g.sweep(g.spanOf(g.word("n")), unroll, func(c cursor) { c.store(dst, formula(g, c.load(src))) })
		})
	}}
}

func binaryFamily() family {
	return family{
		name: "binary", params: "op Binary, spread layout, dst, a, b []float32, rows, cols int", selector: "op",
		portable:  "binaryPortable(op, spread, dst, a, b, rows, cols)",
		signature: "dst, a, b *float32, rows, cols, perRow int",
		arguments: "first(dst), first(a), first(b), rows, cols, int(spread)",
		variants: []variant{
			binary("Add", plain, (*gen).add),
			binary("Sub", plain, (*gen).sub),
			binary("Mul", multiplying, (*gen).mul),
			binary("Div", multiplying, (*gen).div),
			binary("Max", plain, (*gen).maximum),
			binary("Min", plain, (*gen).minimum),
			binary("SquaredDifference", multiplying, func(g *gen, a, b value) value { return g.square(g.sub(a, b)) }),
			binary("subReversed", plain, func(g *gen, a, b value) value { return g.sub(b, a) }),
			binary("divReversed", multiplying, func(g *gen, a, b value) value { return g.div(b, a) }),
		},
	}
}

func binary(name string, class cost, formula func(g *gen, a, b value) value) variant {
	return variant{lowerFirst(name), name, func(g *gen) {
		g.flushingIf(class != plain, func() {
			dst, a, b, row := g.word("dst"), g.word("a"), g.word("b"), g.spanOf(g.word("cols"))
			done := g.label("done")
			g.ifNonzero(g.argument("perRow"), func() {
				g.eachRow(row, []reg.Register{dst, a}, func() {
					right := g.broadcast(operand.Mem{Base: b})
					g.ADDQ(operand.U8(4), b)
					g.sweep(row, shortUnroll, func(c cursor) { c.store(dst, formula(g, c.load(a), right)) })
				})
				g.JMP(done)
			})
			g.eachRow(row, []reg.Register{dst, a}, func() {
				g.sweep(row, shortUnroll, func(c cursor) { c.store(dst, formula(g, c.load(a), c.load(b))) })
			})
			g.place(done)
		})
	}}
}

// eachRow runs body as often as the parameter "rows" says, and moves the matrices' pointers on by a row each time.
func (g *gen) eachRow(row span, matrices []reg.Register, body func()) {
	g.repeat(g.word("rows"), func() {
		body()
		g.advance(row.n, matrices...)
	})
}

func scaleShiftFamily() family {
	emit := func(g *gen) {
		g.flushing(func() {
			dst, src, scale, shift := g.word("dst"), g.word("src"), g.word("scale"), g.word("shift")
			row := g.spanOf(g.word("cols"))
			g.eachRow(row, []reg.Register{dst, src}, func() {
				g.sweep(row, shortUnroll, func(c cursor) {
					y := c.load(shift)
					g.accumulate(y, c.load(src), c.load(scale))
					c.store(dst, y)
				})
			})
		})
	}
	return family{
		name: "scaleShift", params: "dst, src, scale, shift []float32, rows, cols int",
		portable:  "scaleShiftPortable(dst, src, scale, shift, rows, cols)",
		signature: "dst, src, scale, shift *float32, rows, cols int",
		arguments: "first(dst), first(src), first(scale), first(shift), rows, cols",
		variants:  []variant{{name: "scaleShift", emit: emit}},
	}
}

func mixFamily() family {
	return family{
		name: "mix", params: "op mixOp, dst, a, b []float32, t float32", selector: "op",
		portable:  "mixPortable(op, dst, a, b, t)",
		signature: "dst, a, b *float32, n int, t float32", arguments: "first(dst), first(a), first(b), len(dst), t",
		variants: []variant{
			mix("Axpy", func(g *gen, a, b, t value) value { return g.fma(b, t, a) }),
			// Not fused, so that resized images round as TensorFlow's do.
			mix("Lerp", func(g *gen, a, b, t value) value { return g.add(a, g.mul(g.sub(b, a), t)) }),
			mix("Gate", (*gen).gate),
		},
	}
}

func mix(name string, formula func(g *gen, a, b, t value) value) variant {
	return variant{lowerFirst(name), "mix" + name, func(g *gen) {
		g.flushing(func() {
			dst, a, b, t := g.word("dst"), g.word("a"), g.word("b"), g.broadcast(g.argument("t"))
			g.sweep(g.spanOf(g.word("n")), shortUnroll, func(c cursor) {
				c.store(dst, formula(g, c.load(a), c.load(b), t))
			})
		})
	}}
}
