package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A reduction is an associative operation with its identity.
type reduction struct {
	join     func(g *gen, a, b value) value
	identity float64
}

var (
	summing    = reduction{(*gen).add, 0}
	maximising = reduction{(*gen).maximum, math.Inf(-1)}
	minimising = reduction{(*gen).minimum, math.Inf(1)}
	peaking    = reduction{(*gen).improve, -math.MaxFloat32} // Ignores NaN.
)

// fold reduces a row, and returns the result in every lane. step joins the row's next part into partial, in place.
func (g *gen) fold(r reduction, row span, unroll int, step func(c cursor, partial value)) value {
	partial := g.copies(g.number(r.identity), unroll)
	g.sweep(row, unroll, func(c cursor) { step(c, partial[:c.vectors]) })
	return g.across(partial, func(a, b value) value { return r.join(g, a, b) })
}

// foldTerms is [gen.fold] over the values that term computes.
func (g *gen) foldTerms(r reduction, row span, unroll int, term func(c cursor) value) value {
	return g.fold(r, row, unroll, func(c cursor, partial value) {
		g.assign(partial, r.join(g, partial, c.pad(term(c), r.identity)))
	})
}

func reduceFamily() family {
	of := func(r reduction) func(*gen) {
		return func(g *gen) {
			reduceRows(g, func(row span, a, _ reg.Register) value {
				return g.foldTerms(r, row, shortUnroll, func(c cursor) value { return c.load(a) })
			})
		}
	}
	dot := func(g *gen) {
		g.flushing(func() {
			reduceRows(g, func(row span, a, b reg.Register) value {
				return g.fold(summing, row, shortUnroll, func(c cursor, sum value) {
					g.accumulate(sum, c.load(a), c.load(b))
				})
			})
		})
	}
	return family{
		name: "reduce", params: "op reduceOp, dst, a, b []float32, cols int", selector: "op",
		portable:  "reducePortable(op, dst, a, b, cols)",
		signature: "dst, a, b *float32, rows, cols int", arguments: "first(dst), first(a), first(b), len(dst), cols",
		variants: []variant{
			{"sumRows", "reduceSum", of(summing)},
			{"maxRows", "reduceMax", of(maximising)},
			{"minRows", "reduceMin", of(minimising)},
			{"dotRows", "reduceDot", dot},
		},
	}
}

func reduceRows(g *gen, reduce func(row span, a, b reg.Register) value) {
	dst, a, b, row := g.word("dst"), g.word("a"), g.word("b"), g.spanOf(g.word("cols"))
	g.eachRow(row, []reg.Register{a, b}, func() {
		g.VMOVSS(reduce(row, a, b)[0].AsX(), operand.Mem{Base: dst})
		g.ADDQ(operand.U8(4), dst)
	})
}

func windowFamily() family {
	return family{
		name: "window", params: "op reduceOp, dst, src []float32, w *windowCall", selector: "op",
		portable: "windowPortable(op, dst, src, w)",
		signature: "dst, src *float32, outputs, channels, rows, cols, rowStride, colStride, step, resume int, " +
			"divisor float32",
		arguments: "first(dst), first(src), w.outputs, w.Channels, w.Rows, w.Cols, w.RowStride, w.ColStride, w.Step, " +
			"w.resume, w.divisor",
		variants: []variant{
			{"sumWindows", "reduceSum", func(g *gen) { g.flushing(func() { windows(g, summing, true) }) }},
			{"maxWindows", "reduceMax", func(g *gen) { windows(g, maximising, false) }},
			{"peakWindows", "reducePeak", func(g *gen) { windows(g, peaking, false) }},
			{"minWindows", "reduceMin", func(g *gen) { windows(g, minimising, false) }},
		},
	}
}

// eachTap runs body on the pixels of a window whose size the parameters "rows" and "cols" give.
func (g *gen) eachTap(corner, rowStride, colStride reg.Register, body func(pixel reg.Register)) {
	row := g.copyOf(corner)
	g.repeat(g.word("rows"), func() {
		pixel := g.copyOf(row)
		g.repeat(g.word("cols"), func() {
			body(pixel)
			g.ADDQ(colStride, pixel)
		})
		g.ADDQ(rowStride, row)
	})
}

func windows(g *gen, r reduction, divide bool) {
	dst, src, channels := g.word("dst"), g.word("src"), g.spanOf(g.word("channels"))
	rowStride, colStride := g.stride("rowStride"), g.stride("colStride")
	g.repeat(g.word("outputs"), func() {
		g.sweep(channels, shortUnroll, func(c cursor) {
			result := g.copies(g.number(r.identity), c.vectors)
			join := func(from reg.Register) { g.assign(result, r.join(g, result, c.load(from))) }
			g.eachTap(src, rowStride, colStride, join)
			g.ifNonzero(g.argument("resume"), func() { join(dst) })
			if divide {
				result = g.div(result, g.broadcast(g.argument("divisor")))
			}
			c.store(dst, result)
		})
		g.advance(channels.n, dst)
		g.advance(g.word("step"), src)
	})
}
