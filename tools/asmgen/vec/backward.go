package main

import "github.com/mmcloughlin/avo/reg"

// gate multiplies a by 1 where 0 < b < t, and by 0 elsewhere. A t that is NaN is no bound.
func (g *gen) gate(a, b, t value) value {
	zero := g.number(0)
	factor := g.choose(g.compare(t, lessOrEqual, b), zero, g.number(1))
	return g.mul(a, g.choose(g.compare(zero, less, b), factor, zero))
}

func unpoolFamily() family {
	return family{
		name: "unpool", params: "op reduceOp, dst, gradient, src []float32, w *windowCall", selector: "op",
		portable: "unpoolPortable(op, dst, gradient, src, w)",
		signature: "dst, gradient, src *float32, outputs, channels, rows, cols, rowStride, colStride, step int, " +
			"share float32",
		arguments: "first(dst), first(gradient), first(src), w.outputs, w.Channels, w.Rows, w.Cols, w.RowStride, " +
			"w.ColStride, w.Step, 1/w.divisor",
		variants: []variant{
			{"shareWindows", "reduceSum", func(g *gen) { g.flushing(func() { unpool(g, false) }) }},
			{"creditWindows", "reduceMax", func(g *gen) { unpool(g, true) }},
		},
	}
}

// unpool adds each gradient to all taps of its window, or to the winner alone.
func unpool(g *gen, toWinner bool) {
	dst, gradient, src := g.word("dst"), g.word("gradient"), g.word("src")
	channels, rowStride, colStride := g.spanOf(g.word("channels")), g.stride("rowStride"), g.stride("colStride")
	g.repeat(g.word("outputs"), func() {
		g.sweep(channels, 2, func(c cursor) {
			if !toWinner {
				part := g.mul(c.load(gradient), g.broadcast(g.argument("share")))
				g.eachTap(dst, rowStride, colStride, func(pixel reg.Register) { c.store(pixel, g.add(c.load(pixel), part)) })
				return
			}
			best, winner, tap, one := c.load(src), g.copies(g.number(0), c.vectors), g.number(0), g.number(1)
			g.eachTap(src, rowStride, colStride, func(pixel reg.Register) {
				x := c.load(pixel)
				g.assign(winner, g.choose(g.compare(best, less, x), tap, winner))
				g.assign(best, g.improve(best, x))
				g.assign(tap, g.add(tap, one))
			})
			part, zero := c.load(gradient), g.number(0)
			g.eachTap(dst, rowStride, colStride, func(pixel reg.Register) {
				c.store(pixel, g.add(c.load(pixel), g.choose(g.compare(winner, equal, zero), part, zero)))
				g.assign(winner, g.sub(winner, one))
			})
		})
		g.advance(channels.n, gradient)
		g.advance(g.word("step"), src, dst)
	})
}

func addProductsFamily() family {
	return family{
		name: "addProducts", params: "dst, a, b []float32, rows, cols int, steps *RowSteps", selector: "steps.Dst == 0",
		portable:  "addProductsPortable(dst, a, b, rows, cols, steps)",
		signature: "dst, a, b *float32, rows, cols, dstStep, aStep, bStep int",
		arguments: "first(dst), first(a), first(b), rows, cols, steps.Dst, steps.A, steps.B",
		variants: []variant{
			{"addProducts", "false", func(g *gen) { g.flushing(func() { addProducts(g) }) }},
			{"dotColumns", "true", func(g *gen) { g.flushing(func() { dotColumns(g) }) }},
		},
	}
}

func addProducts(g *gen) {
	dst, a, b, row := g.word("dst"), g.word("a"), g.word("b"), g.spanOf(g.word("cols"))
	dstStep, aStep, bStep := g.word("dstStep"), g.word("aStep"), g.word("bStep")
	g.repeat(g.word("rows"), func() {
		g.sweep(row, 2, func(c cursor) { c.store(dst, g.fma(c.load(a), c.load(b), c.load(dst))) })
		g.advance(dstStep, dst)
		g.advance(aStep, a)
		g.advance(bStep, b)
	})
}

func dotColumns(g *gen) {
	dst, aStep, bStep := g.word("dst"), g.word("aStep"), g.word("bStep")
	g.sweep(g.spanOf(g.word("cols")), 2, func(c cursor) {
		sum, a, b := g.copies(g.number(0), c.vectors), g.word("a"), g.word("b")
		g.repeat(g.word("rows"), func() {
			g.accumulate(sum, c.load(a), c.load(b))
			g.advance(aStep, a)
			g.advance(bStep, b)
		})
		c.store(dst, g.add(c.load(dst), sum))
	})
}

func adamFamily() family {
	return family{
		name: "adam", params: "weights, mean, square, gradient []float32, r *AdamRates",
		portable:  "adamPortable(weights, mean, square, gradient, r)",
		signature: "weights, mean, square, gradient *float32, n int, rate, meanRate, squareRate, epsilon float32",
		arguments: "first(weights), first(mean), first(square), first(gradient), len(weights), " +
			"r.Step, r.Mean, r.Square, r.Epsilon",
		variants: []variant{{"adam", "", func(g *gen) { g.flushing(func() { adam(g) }) }}},
	}
}

func adam(g *gen) {
	weights, mean, square, gradient := g.word("weights"), g.word("mean"), g.word("square"), g.word("gradient")
	scalar := func(name string) value { return g.broadcast(g.argument(name)) }
	rate, meanRate, squareRate, epsilon := scalar("rate"), scalar("meanRate"), scalar("squareRate"), scalar("epsilon")
	g.sweep(g.spanOf(g.word("n")), 2, func(c cursor) {
		follow := func(average reg.Register, x, rate value) value {
			old := c.load(average)
			moved := g.fma(g.sub(x, old), rate, old)
			c.store(average, moved)
			return moved
		}
		x := c.load(gradient)
		m, v := follow(mean, x, meanRate), follow(square, g.square(x), squareRate)
		c.store(weights, g.sub(c.load(weights), g.div(g.mul(m, rate), g.add(g.sqrt(v), epsilon))))
	})
}
