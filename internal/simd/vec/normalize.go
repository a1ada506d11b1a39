package vec

import "math"

// Softmax normalises each row of cols elements to eˣ/Σeˣ.
func Softmax(dst, src []float32, cols int) { softmax(false, dst, src, cols) }

// LogSoftmax computes the logarithm of [Softmax] without its underflow.
func LogSoftmax(dst, src []float32, cols int) { softmax(true, dst, src, cols) }

func softmax(log bool, dst, src []float32, cols int) {
	need(src, len(dst))
	rows := rowsOf(len(dst), cols)
	for r, step := 0, rowsPerCall(rows, cols); r < rows; r += step {
		if cols > reduceSpan {
			softmaxComposed(log, dst[r*cols:], src[r*cols:], min(step, rows-r), cols)
		} else {
			softmaxKernel(log, dst[r*cols:], src[r*cols:], min(step, rows-r), cols)
		}
	}
}

// softmaxComposed builds softmax from simpler kernels. It serves long rows, and is the portable twin.
func softmaxComposed(log bool, dst, src []float32, rows, cols int) {
	for r := range rows {
		out, in := dst[r*cols:][:cols], src[r*cols:][:cols]
		Sub.VectorScalar(out, in, MaxOf(in))
		if !log {
			Exp(out, out)
			Mul.VectorScalar(out, out, 1/Sum(out))
			continue
		}
		var block [256]float32
		sum := 0.0
		for at := 0; at < cols; at += len(block) {
			part := block[:min(len(block), cols-at)]
			Exp(part, out[at:])
			sum += float64(Sum(part))
		}
		Sub.VectorScalar(out, out, float32(math.Log(sum)))
	}
}

// LayerNorm maps each row of cols elements to (x-mean)/√(variance+eps)·gamma + beta. Each of gamma and beta has cols
// elements or none. The variance is taken about the mean, in a second pass.
func LayerNorm(dst, src []float32, cols int, gamma, beta []float32, eps float32) {
	need(src, len(dst))
	rows := rowsOf(len(dst), cols)
	if len(gamma) != 0 && len(gamma) != cols || len(beta) != 0 && len(beta) != cols {
		panic("vec: gamma or beta is not as long as a row")
	}
	for r, step := 0, rowsPerCall(rows, cols); r < rows; r += step {
		if cols > reduceSpan {
			layerNormComposed(dst[r*cols:], src[r*cols:], gamma, beta, min(step, rows-r), cols, eps)
		} else {
			layerNormKernel(dst[r*cols:], src[r*cols:], gamma, beta, min(step, rows-r), cols, eps)
		}
	}
}

// layerNormComposed builds LayerNorm from simpler kernels. It serves long rows, and is the portable twin.
func layerNormComposed(dst, src, gamma, beta []float32, rows, cols int, eps float32) {
	for r := range rows {
		out, in := dst[r*cols:][:cols], src[r*cols:][:cols]
		Sub.VectorScalar(out, in, Sum(in)/float32(cols))
		variance := SumSquares(out) / float32(cols)
		Mul.VectorScalar(out, out, float32(1/math.Sqrt(float64(variance+eps))))
		if len(gamma) > 0 {
			Mul.Vectors(out, out, gamma)
		}
		if len(beta) > 0 {
			Add.Vectors(out, out, beta)
		}
	}
}
