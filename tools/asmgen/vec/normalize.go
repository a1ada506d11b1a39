package main

import (
	"math"

	"github.com/mmcloughlin/avo/reg"
)

func softmaxFamily() family {
	return family{
		name: "softmax", params: "log bool, dst, src []float32, rows, cols int", selector: "log",
		portable:  "softmaxComposed(log, dst, src, rows, cols)",
		signature: "dst, src *float32, rows, cols int", arguments: "first(dst), first(src), rows, cols",
		variants: []variant{
			{"softmax", "false", func(g *gen) { normalizeRows(g, softmax) }},
			{"logSoftmax", "true", func(g *gen) { normalizeRows(g, logSoftmax) }},
		},
	}
}

func layerNormFamily() family {
	return family{
		name: "layerNorm", params: "dst, src, gamma, beta []float32, rows, cols int, eps float32",
		portable:  "layerNormComposed(dst, src, gamma, beta, rows, cols, eps)",
		signature: "dst, src, gamma, beta *float32, rows, cols int, count, eps float32",
		arguments: "first(dst), first(src), firstOrNil(gamma), firstOrNil(beta), rows, cols, float32(cols), eps",
		variants:  []variant{{name: "layerNorm", emit: func(g *gen) { normalizeRows(g, layerNorm) }}},
	}
}

func normalizeRows(g *gen, normalize func(g *gen, dst, src reg.Register, row span)) {
	g.flushing(func() {
		dst, src, row := g.word("dst"), g.word("src"), g.spanOf(g.word("cols"))
		g.eachRow(row, []reg.Register{dst, src}, func() { normalize(g, dst, src, row) })
	})
}

// rowPeak may overlook a NaN, which then reaches the whole row through the sum of exponentials.
func rowPeak(g *gen, src reg.Register, row span) value {
	largest := reduction{(*gen).atLeast, math.Inf(-1)}
	return g.foldTerms(largest, row, shortUnroll, func(c cursor) value { return c.load(src) })
}

func softmax(g *gen, dst, src reg.Register, row span) {
	peak := rowPeak(g, src, row)
	sum := g.foldTerms(summing, row, g.longUnroll(), func(c cursor) value {
		e := g.expNegative(g.sub(c.load(src), peak))
		c.store(dst, e)
		return e
	})
	scale := g.div(g.number(1), sum)
	g.sweep(row, shortUnroll, func(c cursor) { c.store(dst, g.mul(c.load(dst), scale)) })
}

func logSoftmax(g *gen, dst, src reg.Register, row span) {
	peak := rowPeak(g, src, row)
	shifted := func(c cursor) value { return g.sub(c.load(src), peak) }
	logSum := g.log(g.foldTerms(summing, row, g.longUnroll(), func(c cursor) value {
		return g.expNegative(shifted(c))
	}))
	g.sweep(row, shortUnroll, func(c cursor) { c.store(dst, g.sub(shifted(c), logSum)) })
}

func layerNorm(g *gen, dst, src reg.Register, row span) {
	count := g.broadcast(g.argument("count"))
	mean := g.div(g.foldTerms(summing, row, shortUnroll, func(c cursor) value { return c.load(src) }), count)
	centred := func(c cursor) value { return g.sub(c.load(src), mean) }
	squares := g.fold(summing, row, shortUnroll, func(c cursor, sum value) {
		d := c.pad(centred(c), 0)
		g.accumulate(sum, d, d)
	})
	scale := g.div(g.number(1), g.sqrt(g.add(g.div(squares, count), g.broadcast(g.argument("eps")))))
	gamma, beta := g.word("gamma"), g.word("beta")
	g.sweep(row, shortUnroll, func(c cursor) {
		y := g.mul(centred(c), scale)
		g.ifNonzero(gamma, func() { g.assign(y, g.mul(y, c.load(gamma))) })
		g.ifNonzero(beta, func() { g.assign(y, g.add(y, c.load(beta))) })
		c.store(dst, y)
	})
}
