package variable

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// The functions here are those of package vec, with plain loops for float64.

func singles[T dense.Float](x []T) []float32 {
	s, _ := any(x).([]float32)
	return s
}

func apply[T dense.Float](op vec.Binary, a, b T) T {
	switch op {
	case vec.Add:
		return a + b
	case vec.Sub:
		return a - b
	case vec.Mul:
		return a * b
	case vec.Div:
		return a / b
	default:
		return max(a, b)
	}
}

func combine[T dense.Float](op vec.Binary, dst, a, b []T) {
	if d := singles(dst); d != nil {
		op.Vectors(d, singles(a), singles(b))
		return
	}
	for i := range dst {
		dst[i] = apply(op, a[i], b[i])
	}
}

func withScalar[T dense.Float](op vec.Binary, dst, a []T, b float64) {
	if d := singles(dst); d != nil {
		op.VectorScalar(d, singles(a), float32(b))
		return
	}
	for i := range dst {
		dst[i] = apply(op, a[i], T(b))
	}
}

func axpy[T dense.Float](dst []T, alpha float64, x []T) {
	if d := singles(dst); d != nil {
		vec.Axpy(d, float32(alpha), singles(x))
		return
	}
	for i := range dst {
		dst[i] += T(alpha) * x[i]
	}
}

func lerp[T dense.Float](dst, a, b []T, t float64) {
	if d := singles(dst); d != nil {
		vec.Lerp(d, singles(a), singles(b), float32(t))
		return
	}
	for i := range dst {
		dst[i] = a[i] + (b[i]-a[i])*T(t)
	}
}

func sqrt[T dense.Float](dst, src []T) {
	if d := singles(dst); d != nil {
		vec.Sqrt(d, singles(src))
		return
	}
	for i := range dst {
		dst[i] = T(math.Sqrt(float64(src[i])))
	}
}
