package vec

func binaryPortable(op Binary, spread layout, dst, a, b []float32, rows, cols int) {
	for r := range rows {
		out, left := dst[r*cols:][:cols], a[r*cols:][:cols]
		if spread == perRow {
			binaryRow(op, out, left, b[r:], 0)
		} else {
			binaryRow(op, out, left, b, 1)
		}
	}
}

// binaryRow reads every step-th element of b, so a step of zero broadcasts its first.
func binaryRow[F float32 | float64](op Binary, dst, a, b []F, step int) {
	switch op {
	case Add:
		eachPair(dst, a, b, step, func(x, y F) F { return x + y })
	case Sub:
		eachPair(dst, a, b, step, func(x, y F) F { return x - y })
	case Mul:
		eachPair(dst, a, b, step, func(x, y F) F { return x * y })
	case Div:
		eachPair(dst, a, b, step, func(x, y F) F { return x / y })
	case Max:
		eachPair(dst, a, b, step, func(x, y F) F { return max(x, y) })
	case Min:
		eachPair(dst, a, b, step, func(x, y F) F { return min(x, y) })
	case SquaredDifference:
		eachPair(dst, a, b, step, func(x, y F) F { return (x - y) * (x - y) })
	case subReversed:
		eachPair(dst, a, b, step, func(x, y F) F { return y - x })
	case divReversed:
		eachPair(dst, a, b, step, func(x, y F) F { return y / x })
	}
}

// eachPair is small enough to be inlined along with f.
func eachPair[F float32 | float64](dst, a, b []F, step int, f func(x, y F) F) {
	for i := range dst {
		dst[i] = f(a[i], b[i*step])
	}
}

func scaleShiftPortable(dst, src, scale, shift []float32, rows, cols int) {
	for r := range rows {
		out := dst[r*cols:][:cols]
		for c, x := range src[r*cols:][:cols] {
			out[c] = x*scale[c] + shift[c]
		}
	}
}

func mixPortable(op mixOp, dst, a, b []float32, t float32) {
	switch op {
	case mixAxpy:
		eachPair(dst, a, b, 1, func(x, y float32) float32 { return x + y*t })
	case mixLerp:
		eachPair(dst, a, b, 1, func(x, y float32) float32 { return x + float32((y-x)*t) })
	case mixGate:
		eachPair(dst, a, b, 1, func(dy, x float32) float32 {
			if x > 0 && !(t <= x) {
				return dy
			}
			return dy * 0
		})
	}
}
