package collective

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Merge is how a reduction combines two values, by the name that the ops give it.
type Merge string

// The merges.
const (
	Add Merge = "Add"
	Mul Merge = "Mul"
	Min Merge = "Min"
	Max Merge = "Max"
)

// into merges other into dst. Their dtype is a float, int32 or int64.
func (m Merge) into(dst, other *dense.Tensor) {
	switch dst.DType() {
	case dense.Float64:
		mergeScalars[float64](m, dst, other)
	case dense.Int32:
		mergeScalars[int32](m, dst, other)
	case dense.Int64:
		mergeScalars[int64](m, dst, other)
	default:
		asFloat32(dst, other, func(dst, other []float32) { m.vector().Vectors(dst, other, dst) })
	}
}

func (m Merge) vector() vec.Binary {
	switch m {
	case Mul:
		return vec.Mul
	case Min:
		return vec.Min
	case Max:
		return vec.Max
	}
	return vec.Add
}

func mergeScalars[T float64 | int32 | int64](m Merge, dst, other *dense.Tensor) {
	to, from := dense.Data[T](dst), dense.Data[T](other)
	switch m {
	case Add:
		for i, x := range from {
			to[i] += x
		}
	case Mul:
		for i, x := range from {
			to[i] *= x
		}
	case Min:
		for i, x := range from {
			to[i] = min(to[i], x)
		}
	case Max:
		for i, x := range from {
			to[i] = max(to[i], x)
		}
	}
}

// divide rounds integers toward zero.
func divide(t *dense.Tensor, n int) {
	switch t.DType() {
	case dense.Float64:
		divideScalars[float64](t, n)
	case dense.Int32:
		divideScalars[int32](t, n)
	case dense.Int64:
		divideScalars[int64](t, n)
	default:
		asFloat32(t, t, func(dst, src []float32) { vec.Div.VectorScalar(dst, src, float32(n)) })
	}
}

func divideScalars[T float64 | int32 | int64](t *dense.Tensor, n int) {
	data := dense.Data[T](t)
	for i := range data {
		data[i] /= T(n)
	}
}

// asFloat32 has update change dst, given other. Half types go through it a block at a time, and are rounded again.
func asFloat32(dst, other *dense.Tensor, update func(dst, other []float32)) {
	widen, narrow := vec.FromFloat16, vec.ToFloat16
	switch dst.DType() {
	case dense.Float32:
		update(dense.Data[float32](dst), dense.Data[float32](other))
		return
	case dense.Bfloat16:
		widen, narrow = vec.FromBfloat16, vec.ToBfloat16
	}
	const block = 2048
	to, from := dense.Data[uint16](dst), dense.Data[uint16](other)
	a, b := make([]float32, min(block, len(to))), make([]float32, min(block, len(to)))
	for at := 0; at < len(to); at += block {
		n := min(block, len(to)-at)
		widen(a[:n], to[at:at+n])
		widen(b[:n], from[at:at+n])
		update(a[:n], b[:n])
		narrow(to[at:at+n], a[:n])
	}
}
