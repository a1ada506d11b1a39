package elementwise

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
	"github.com/tenon-ml/tenon/status"
)

func cast(n *ops.Node) ops.Kernel {
	from, to := n.In[0], n.Out[0]
	if from == to {
		return unchanged()
	}
	if !from.IsPlain() || !to.IsPlain() {
		n.Fail(status.Errorf(status.Unimplemented, "%v can't be cast to %v", from, to))
		return ops.Kernel{}
	}
	l, cost := castLoop(n, from), costScalar
	if n.Bool("Truncate") && truncates(from, to) {
		l = truncating(from, mantissaBits(to))
	} else if from == dense.Float32 && hasVectorCast(to) || to == dense.Float32 && hasVectorCast(from) {
		cost = costVector
	}
	return mapping(cost, l)
}

// hasVectorCast reports whether package vec converts a dtype to and from float32.
func hasVectorCast(dtype dense.DType) bool {
	return dtype.IsHalf() || dtype == dense.Bool || dtype == dense.Uint8 || dtype == dense.Int32
}

func castLoop(n *ops.Node, from dense.DType) loop {
	switch toFloats := n.Out[0] == dense.Float32; {
	case toFloats && (from == dense.Bool || from == dense.Uint8):
		return func(n int, out, x, _, _ window) { vec.FromUint8(elements[float32](out, n), elements[uint8](x, n)) }
	case toFloats && from == dense.Int32:
		return func(n int, out, x, _, _ window) { vec.FromInt32(elements[float32](out, n), elements[int32](x, n)) }
	case from == dense.Bool:
		return castReal[uint8]
	case from.IsHalf():
		return castHalf(from)
	case from == dense.Complex64:
		return castComplex[complex64]
	case from == dense.Complex128:
		return castComplex[complex128]
	}
	return ops.Reals[loop](n, from, castFloat32, castReal[float64], castReal[int8], castReal[int16], castReal[int32],
		castReal[int64], castReal[uint8], castReal[uint16], castReal[uint32], castReal[uint64])
}

func castReal[S dense.Real](n int, out, x, _, _ window) { store(out, elements[S](x, n)) }

func castFloat32(n int, out, x, _, _ window) { storeFloats(out, elements[float32](x, n)) }

func storeFloats(out window, src []float32) {
	switch out.t.DType() {
	case dense.Float16:
		vec.ToFloat16(elements[uint16](out, len(src)), src)
	case dense.Bfloat16:
		vec.ToBfloat16(elements[uint16](out, len(src)), src)
	case dense.Uint8:
		vec.ToUint8(elements[uint8](out, len(src)), src)
	case dense.Int32:
		vec.ToInt32(elements[int32](out, len(src)), src)
	case dense.Bool:
		for at := 0; at < len(src); at += strip {
			vec.NotEqual.Vectors(elements[uint8](out, len(src))[at:min(at+strip, len(src))], src[at:], zeros[:])
		}
	default:
		store(out, src)
	}
}

// store converts src to the dtype of out.
func store[S dense.Real](out window, src []S) {
	switch n := len(src); out.t.DType().Storage() {
	case dense.Float32:
		convert(elements[float32](out, n), src)
	case dense.Float64:
		convert(elements[float64](out, n), src)
	case dense.Int8, dense.Uint8:
		wrap(elements[int8](out, n), src)
	case dense.Int16, dense.Uint16:
		wrap(elements[int16](out, n), src)
	case dense.Int32:
		convert(elements[int32](out, n), src)
	case dense.Uint32:
		wrap(elements[uint32](out, n), src)
	case dense.Int64:
		convert(elements[int64](out, n), src)
	case dense.Uint64:
		convert(elements[uint64](out, n), src)
	case dense.Bool:
		dst := elements[bool](out, n)
		for i, v := range src {
			dst[i] = v != 0
		}
	case dense.Complex64:
		dst := elements[complex64](out, n)
		for i, v := range src {
			dst[i] = complex(float32(v), 0)
		}
	case dense.Complex128:
		dst := elements[complex128](out, n)
		for i, v := range src {
			dst[i] = complex(float64(v), 0)
		}
	default:
		var scratch [strip]float32
		for part := range slices.Chunk(src, strip) {
			convert(scratch[:], part)
			storeFloats(out, scratch[:len(part)])
			out.at += len(part)
		}
	}
}

func convert[D, S dense.Real](dst []D, src []S) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = D(v)
	}
}

// wrap goes through int64, so that a float outside D's range gives the same low bits on every processor.
func wrap[D dense.Integer, S dense.Real](dst []D, src []S) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = D(int64(v))
	}
}

func castHalf(from dense.DType) loop {
	widen := func(dst []float32, src []uint16) {
		if from == dense.Float16 {
			vec.FromFloat16(dst, src)
		} else {
			vec.FromBfloat16(dst, src)
		}
	}
	return func(n int, out, x, _, _ window) {
		if out.t.DType() == dense.Float32 {
			widen(elements[float32](out, n), elements[uint16](x, n))
			return
		}
		var scratch [strip]float32
		for part := range slices.Chunk(elements[uint16](x, n), strip) {
			widen(scratch[:len(part)], part)
			storeFloats(out, scratch[:len(part)])
			out.at += len(part)
		}
	}
}

func castComplex[S dense.Complex](n int, out, x, _, _ window) {
	var scratch [strip / 4]complex128
	for part := range slices.Chunk(elements[S](x, n), len(scratch)) {
		for i, v := range part {
			scratch[i] = complex128(v)
		}
		storeComplex(out, scratch[:len(part)])
		out.at += len(part)
	}
}

// storeComplex converts at most a quarter of a strip. A real dtype takes the real parts.
func storeComplex(out window, src []complex128) {
	switch out.t.DType() {
	case dense.Complex128:
		copy(elements[complex128](out, len(src)), src)
	case dense.Complex64:
		dst := elements[complex64](out, len(src))
		for i, v := range src {
			dst[i] = complex64(v)
		}
	default:
		var parts [strip / 4]float64
		for i, v := range src {
			parts[i] = real(v)
		}
		store(out, parts[:len(src)])
	}
}

// truncates reports whether TensorFlow heeds the Truncate attribute for a pair of dtypes.
func truncates(from, to dense.DType) bool {
	if to == dense.Bfloat16 {
		return from == dense.Float32
	}
	return mantissaBits(to) > 0 && mantissaBits(from) > mantissaBits(to)
}

// mantissaBits is 0 for a dtype that holds no floats.
func mantissaBits(dtype dense.DType) int {
	switch dtype {
	case dense.Bfloat16:
		return 7
	case dense.Float16:
		return 10
	case dense.Float32, dense.Complex64:
		return 23
	case dense.Float64, dense.Complex128:
		return 52
	}
	return 0
}

// truncating returns the cast that first clears all but the leading bits of each mantissa.
func truncating(from dense.DType, kept int) loop {
	chop := func(v float64) float64 {
		if math.IsNaN(v) {
			return v
		}
		return math.Float64frombits(math.Float64bits(v) &^ (1<<(52-kept) - 1))
	}
	return func(n int, out, x, _, _ window) {
		var scratch [strip / 4]complex128
		for at := 0; at < n; at += len(scratch) {
			part := scratch[:min(len(scratch), n-at)]
			for i := range part {
				v := complexAt(x.t, from, x.at+at+i)
				part[i] = complex(chop(real(v)), chop(imag(v)))
			}
			storeComplex(window{out.t, out.at + at}, part)
		}
	}
}

func complexAt(t *dense.Tensor, dtype dense.DType, i int) complex128 {
	switch dtype {
	case dense.Float32:
		return complex(float64(floats(t)[i]), 0)
	case dense.Float64:
		return complex(dense.Data[float64](t)[i], 0)
	case dense.Complex64:
		return complex128(dense.Data[complex64](t)[i])
	}
	return dense.Data[complex128](t)[i]
}
