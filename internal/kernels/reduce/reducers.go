package reduce

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Signed integers wrap as unsigned ones do, so sums and products of both share their code.

func sum(n *ops.Node) reducer {
	return reducer{fold: ops.Numbers(n, n.In[0], vectorFold(vec.SumRows, vec.SumColumns), sumOf[float64],
		sumOf[uint8], sumOf[uint16], sumOf[uint32], sumOf[uint64],
		sumOf[uint8], sumOf[uint16], sumOf[uint32], sumOf[uint64], sumOf[complex64], sumOf[complex128])}
}

func product(n *ops.Node) reducer {
	return reducer{fold: ops.Numbers[fold](n, n.In[0], productOf[float32], productOf[float64],
		productOf[uint8], productOf[uint16], productOf[uint32], productOf[uint64],
		productOf[uint8], productOf[uint16], productOf[uint32], productOf[uint64],
		productOf[complex64], productOf[complex128])}
}

func maximum(n *ops.Node) reducer {
	return reducer{fold: ops.Reals(n, n.In[0], vectorFold(vec.MaxRows, vec.MaxColumns), maxOf(math.Inf(-1)),
		maxOf[int8](math.MinInt8), maxOf[int16](math.MinInt16), maxOf[int32](math.MinInt32),
		maxOf[int64](math.MinInt64), maxOf[uint8](0), maxOf[uint16](0), maxOf[uint32](0), maxOf[uint64](0))}
}

func minimum(n *ops.Node) reducer {
	return reducer{fold: ops.Reals(n, n.In[0], vectorFold(vec.MinRows, vec.MinColumns), minOf(math.Inf(1)),
		minOf[int8](math.MaxInt8), minOf[int16](math.MaxInt16), minOf[int32](math.MaxInt32),
		minOf[int64](math.MaxInt64), minOf[uint8](math.MaxUint8), minOf[uint16](math.MaxUint16),
		minOf[uint32](math.MaxUint32), minOf[uint64](math.MaxUint64))}
}

func truth(n *ops.Node) reducer {
	if n.Op() == "All" {
		return reducer{fold: minOf[uint8](1)}
	}
	return reducer{fold: maxOf[uint8](0)}
}

func mean(n *ops.Node) reducer {
	total := sum(n).fold
	return ops.Numbers(n, n.In[0],
		reducer{fold: total, finish: divideFloat32}, reducer{fold: total, finish: divideFloat64},
		integerMean[int8, int64](), integerMean[int16, int64](),
		integerMean[int32, int64](), integerMean[int64, int64](),
		integerMean[uint8, uint64](), integerMean[uint16, uint64](),
		integerMean[uint32, uint64](), integerMean[uint64, uint64](),
		reducer{fold: total, finish: divideComplex[complex64]}, reducer{fold: total, finish: divideComplex[complex128]})
}

func divideFloat32(dst, src *dense.Tensor, count int) {
	vec.Div.VectorScalar(dense.Data[float32](dst), dense.Data[float32](src), float32(count))
}

func divideFloat64(dst, src *dense.Tensor, count int) {
	results := dense.Data[float64](dst)
	for i, x := range dense.Data[float64](src) {
		results[i] = x / float64(count)
	}
}

// divideComplex gives 0 for the mean of nothing, as TensorFlow does for all but real floats.
func divideComplex[T dense.Complex](dst, src *dense.Tensor, count int) {
	results, n := dense.Data[T](dst), float64(max(count, 1))
	for i, x := range dense.Data[T](src) {
		z := complex128(x)
		results[i] = T(complex(real(z)/n, imag(z)/n))
	}
}

// integerMean sums in 64 bits, so that the mean of narrow integers doesn't wrap.
func integerMean[T dense.Integer, Wide int64 | uint64]() reducer {
	return reducer{
		fold:  sumOf[uint64],
		terms: dense.TypeOf[Wide](),
		prepare: func(dst, src *dense.Tensor) {
			terms := dense.Data[Wide](dst)
			for i, x := range dense.Data[T](src) {
				terms[i] = Wide(x)
			}
		},
		finish: func(dst, src *dense.Tensor, count int) {
			results := dense.Data[T](dst)
			for i, x := range dense.Data[Wide](src) {
				results[i] = T(x / Wide(max(count, 1)))
			}
		},
	}
}

func norm(n *ops.Node) reducer {
	r := sum(n)
	r.terms, r.finish = n.In[0], squareRoots
	r.prepare = ops.Numbers(n, n.In[0], squares[float32], squares[float64],
		squares[uint8], squares[uint16], squares[uint32], squares[uint64],
		squares[uint8], squares[uint16], squares[uint32], squares[uint64],
		squaredModuli[complex64], squaredModuli[complex128])
	if n.In[0].IsComplex() {
		r.finish = ops.Inexact(n, n.In[0], nil, nil, complexRoots[complex64], complexRoots[complex128])
	}
	return r
}

func squares[T dense.Real](dst, src *dense.Tensor) {
	terms := dense.Data[T](dst)
	for i, x := range dense.Data[T](src) {
		terms[i] = x * x
	}
}

func squaredModuli[T dense.Complex](dst, src *dense.Tensor) {
	terms := dense.Data[T](dst)
	for i, x := range dense.Data[T](src) {
		z := complex128(x)
		terms[i] = T(complex(real(z)*real(z)+imag(z)*imag(z), 0))
	}
}

func squareRoots(dst, src *dense.Tensor, _ int) {
	if dst.DType() == dense.Float32 {
		vec.Sqrt(dense.Data[float32](dst), dense.Data[float32](src))
		return
	}
	for i := range dst.Len() {
		dst.SetFloat(i, math.Sqrt(src.Float(i)))
	}
}

func complexRoots[T dense.Complex](dst, src *dense.Tensor, _ int) {
	results := dense.Data[T](dst)
	for i, x := range dense.Data[T](src) {
		results[i] = T(complex(math.Sqrt(real(complex128(x))), 0))
	}
}
