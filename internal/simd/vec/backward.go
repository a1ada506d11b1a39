package vec

// Gate computes dy[i] times 1 where 0 < x[i] < limit, and times 0 elsewhere. A limit that is NaN admits +Inf too.
func Gate(dst, dy, x []float32, limit float32) { mix(mixGate, dst, dy, x, limit) }

// MostUnpoolTaps is the largest window, in pixels, that [AvgUnpool] and [MaxUnpool] take.
const MostUnpoolTaps = 1 << 10

// AvgUnpool is the adjoint of [AvgPool]: it adds to dst an equal share of each gradient for each element of its window.
// The gradient sets the amount of work, and must not overlap dst.
func AvgUnpool(dst, gradient []float32, w Window) { unpool(reduceSum, dst, gradient, dst, &w) }

// MaxUnpool is like [AvgUnpool], and adds the whole gradient where src, which is laid out like dst, has the first of
// the window's maxima. A NaN wins only if it comes first.
func MaxUnpool(dst, gradient, src []float32, w Window) { unpool(reduceMax, dst, gradient, src, &w) }

func unpool(op reduceOp, dst, gradient, src []float32, w *Window) {
	outputs, taps := rowsOf(len(gradient), w.Channels), w.Rows*w.Cols
	if outputs == 0 {
		return
	}
	w.check(dst, outputs)
	w.check(src, outputs)
	if max(w.Rows, w.Cols, taps) > MostUnpoolTaps {
		panic("vec: a window is too large to unpool")
	}
	call, step := windowCall{Window: *w, divisor: float32(taps)}, rowsPerCall(outputs, taps*(w.Channels+16)/2)
	width := 4 * chunk / taps // Only a lone output can have more channels.
	for i := 0; i < outputs; i += step {
		for c := 0; c < w.Channels; c += width {
			call.outputs, call.Channels = min(step, outputs-i), min(width, w.Channels-c)
			unpoolKernel(op, dst[i*w.Step+c:], gradient[i*w.Channels+c:], src[i*w.Step+c:], &call)
		}
	}
}

func unpoolPortable(op reduceOp, dst, gradient, src []float32, w *windowCall) {
	for i := range w.outputs {
		for c, g := range gradient[i*w.Channels:][:w.Channels] {
			corner := i*w.Step + c
			best := corner
			for r := range w.Rows {
				for k := range w.Cols {
					if at := corner + r*w.RowStride + k*w.ColStride; op == reduceSum {
						dst[at] += g * (1 / w.divisor)
					} else if src[at] > src[best] {
						best = at
					}
				}
			}
			if op == reduceMax {
				dst[best] += g
			}
		}
	}
}

// RowSteps are the distances between the rows of three matrices. None is negative, and zero repeats a row.
type RowSteps struct{ Dst, A, B int }

// AddProducts computes dst[r,c] += a[r,c]·b[r,c] for r < rows and c < cols. dst must not overlap a source.
func AddProducts(dst, a, b []float32, rows, cols int, steps RowSteps) {
	if rows == 0 || cols == 0 {
		return
	}
	need(dst, cols)
	need(a, cols)
	need(b, cols)
	advance(len(dst)-cols, rows, steps.Dst)
	advance(len(a)-cols, rows, steps.A)
	advance(len(b)-cols, rows, steps.B)
	for r, height := 0, rowsPerCall(rows, cols); r < rows; r += height {
		for c := 0; c < cols; c += chunk {
			addProductsKernel(dst[r*steps.Dst+c:], a[r*steps.A+c:], b[r*steps.B+c:],
				min(height, rows-r), min(chunk, cols-c), &steps)
		}
	}
}

func addProductsPortable(dst, a, b []float32, rows, cols int, steps *RowSteps) {
	for r := range rows {
		sums, left, right := dst[r*steps.Dst:][:cols], a[r*steps.A:][:cols], b[r*steps.B:][:cols]
		for c := range sums {
			sums[c] += left[c] * right[c]
		}
	}
}
