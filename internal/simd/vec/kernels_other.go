//go:build !(amd64 || arm64) || purego

package vec

func unaryKernel(op unaryOp, dst, src []float32, p, q float32) { unaryPortable(op, dst, src, p, q) }

func binaryKernel(op Binary, spread layout, dst, a, b []float32, rows, cols int) {
	binaryPortable(op, spread, dst, a, b, rows, cols)
}

func scaleShiftKernel(dst, src, scale, shift []float32, rows, cols int) {
	scaleShiftPortable(dst, src, scale, shift, rows, cols)
}

func mixKernel(op mixOp, dst, a, b []float32, t float32) { mixPortable(op, dst, a, b, t) }

func reduceKernel(op reduceOp, dst, a, b []float32, cols int) { reducePortable(op, dst, a, b, cols) }

func windowKernel(op reduceOp, dst, src []float32, w *windowCall) { windowPortable(op, dst, src, w) }

func softmaxKernel(log bool, dst, src []float32, rows, cols int) {
	softmaxComposed(log, dst, src, rows, cols)
}

func layerNormKernel(dst, src, gamma, beta []float32, rows, cols int, eps float32) {
	layerNormComposed(dst, src, gamma, beta, rows, cols, eps)
}

func transposeKernel(dst []uint32, dstStride int, src []uint32, srcStride, rows, cols int) {
	transposePortable(dst, dstStride, src, srcStride, rows, cols)
}

func widenKernel(format halfFormat, dst []float32, src []uint16) { widenPortable(format, dst, src) }

func narrowKernel(format halfFormat, dst []uint16, src []float32) { narrowPortable(format, dst, src) }

func fromUint8Kernel(dst []float32, src []uint8) { convertPortable(dst, src) }

func fromInt32Kernel(dst []float32, src []int32) { convertPortable(dst, src) }

func toUint8Kernel(dst []uint8, src []float32) { convertPortable(dst, src) }

func toInt32Kernel(dst []int32, src []float32) { convertPortable(dst, src) }

func compareKernel(op Comparison, dst []uint8, a, b []float32) { comparePortable(op, dst, a, b) }

func selectKernel(dst []float32, mask []uint8, a, b []float32) { selectPortable(dst, mask, a, b) }

func unpoolKernel(op reduceOp, dst, gradient, src []float32, w *windowCall) {
	unpoolPortable(op, dst, gradient, src, w)
}

func addProductsKernel(dst, a, b []float32, rows, cols int, steps *RowSteps) {
	addProductsPortable(dst, a, b, rows, cols, steps)
}

func binary64Kernel(op Binary, dst, a, b []float64) { binaryRow(op, dst, a, b, 1) }

func unary64Kernel(op unaryOp, dst, src []float64, p float64) { unary64Portable(op, dst, src, p) }

func adamKernel(weights, mean, square, gradient []float32, r *AdamRates) {
	adamPortable(weights, mean, square, gradient, r)
}
