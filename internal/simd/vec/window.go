package vec

import "math/bits"

// Window describes a run of pooling windows in a channels-last image. Strides count elements, and none is negative.
// Channel c of output i reduces src[i·Step + r·RowStride + k·ColStride + c] over r < Rows and k < Cols.
type Window struct {
	Channels             int
	Rows, Cols           int // Both at least 1.
	RowStride, ColStride int
	Step                 int
}

// MaxPool writes the maxima of len(dst)/w.Channels windows: NaN where any element is. dst must not overlap src.
func MaxPool(dst, src []float32, w Window) { pool(reduceMax, dst, src, &w, 1) }

// PeakPool is [MaxPool] as TensorFlow's op has it: NaN is ignored, and no result is below the lowest finite number.
func PeakPool(dst, src []float32, w Window) { pool(reducePeak, dst, src, &w, 1) }

// AvgPool writes the means of len(dst)/w.Channels windows. dst must not overlap src.
func AvgPool(dst, src []float32, w Window) { pool(reduceSum, dst, src, &w, float32(w.Rows*w.Cols)) }

// SumColumns sets dst[c] to the sum of src[r·stride+c] over r < rows. dst must not overlap src.
func SumColumns(dst, src []float32, rows, stride int) { columns(reduceSum, dst, src, rows, stride, 1) }

// MaxColumns is like [SumColumns] for [MaxOf].
func MaxColumns(dst, src []float32, rows, stride int) { columns(reduceMax, dst, src, rows, stride, 1) }

// MinColumns is like [SumColumns] for [MinOf].
func MinColumns(dst, src []float32, rows, stride int) { columns(reduceMin, dst, src, rows, stride, 1) }

func columns(op reduceOp, dst, src []float32, rows, stride int, divisor float32) {
	if rows == 0 {
		Fill(dst, op.identity()/divisor)
		return
	}
	pool(op, dst, src, &Window{Channels: len(dst), Rows: 1, Cols: rows, ColStride: stride}, divisor)
}

// windowCall is the argument of the window kernels.
type windowCall struct {
	Window
	outputs int
	resume  int     // If not zero, the result is joined with what dst holds.
	divisor float32 // Divides a sum, after any joining.
}

// windowSpan is the most elements that one call reduces into an output. It bounds a sum's rounding error and the
// number of memory streams.
const windowSpan = 64

func pool(op reduceOp, dst, src []float32, w *Window, divisor float32) {
	outputs := rowsOf(len(dst), w.Channels)
	if outputs == 0 {
		return
	}
	w.check(src, outputs)
	if w.Rows > windowSpan || w.Cols > windowSpan || w.Rows*w.Cols > windowSpan || w.Rows*w.Cols*w.Channels > 4*chunk {
		for i := range outputs {
			poolInParts(op, dst[i*w.Channels:][:w.Channels], src[i*w.Step:], w, divisor)
		}
		return
	}
	call := windowCall{Window: *w, divisor: divisor}
	for i, step := 0, rowsPerCall(outputs, w.Rows*w.Cols*(w.Channels+16)/4); i < outputs; i += step {
		call.outputs = min(step, outputs-i)
		windowKernel(op, dst[i*w.Channels:], src[i*w.Step:], &call)
	}
}

// check panics unless an image holds so many windows.
func (w *Window) check(image []float32, outputs int) {
	need(image, w.Channels)
	room := advance(len(image)-w.Channels, outputs, w.Step)
	room = advance(room, w.Rows, w.RowStride)
	advance(room, w.Cols, w.ColStride)
}

// advance returns what is left of room after count-1 strides, and panics if they don't fit.
func advance(room, count, stride int) int {
	high, span := bits.Mul(uint(count-1), uint(stride))
	if count < 1 || stride < 0 || high != 0 || span > uint(room) {
		panic("vec: strides reach outside a slice")
	}
	return room - int(span)
}

// poolInParts reduces one window that is too large for one call.
func poolInParts(op reduceOp, dst, src []float32, w *Window, divisor float32) {
	const channels = 4 * chunk / windowSpan
	call := windowCall{Window: Window{Rows: 1, ColStride: w.ColStride}, outputs: 1, divisor: 1}
	for r := range w.Rows {
		for k := 0; k < w.Cols; k += windowSpan {
			call.Cols = min(windowSpan, w.Cols-k)
			if r == w.Rows-1 && k+call.Cols == w.Cols {
				call.divisor = divisor
			}
			for c := 0; c < len(dst); c += channels {
				call.Channels = min(channels, len(dst)-c)
				windowKernel(op, dst[c:], src[r*w.RowStride+k*w.ColStride+c:], &call)
			}
			call.resume = 1
		}
	}
}

func windowPortable(op reduceOp, dst, src []float32, w *windowCall) {
	var block [128]float32
	for i := range w.outputs {
		for c := 0; c < w.Channels; c += len(block) {
			part := block[:min(len(block), w.Channels-c)]
			out := dst[i*w.Channels+c:][:len(part)]
			unaryPortable(opFill, part, part, op.identity(), 0)
			for r := range w.Rows {
				for k := range w.Cols {
					joinInto(op, part, src[i*w.Step+r*w.RowStride+k*w.ColStride+c:])
				}
			}
			if w.resume != 0 {
				joinInto(op, part, out)
			}
			each(out, part, func(x float32) float32 { return x / w.divisor })
		}
	}
}

func joinInto(op reduceOp, dst, src []float32) {
	if op != reducePeak {
		binaryRow([...]Binary{reduceSum: Add, reduceMax: Max, reduceMin: Min}[op], dst, dst, src, 1)
		return
	}
	for i, x := range src[:len(dst)] {
		if x > dst[i] {
			dst[i] = x
		}
	}
}
