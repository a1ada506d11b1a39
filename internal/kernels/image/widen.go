package image

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// asFloats returns len(spare) elements of a real tensor from start on: the tensor's own if they are float32, and
// otherwise converted into spare.
func asFloats(t *dense.Tensor, start int, spare []float32) []float32 {
	switch t.DType() {
	case dense.Float32:
		return floats(t)[start:][:len(spare)]
	case dense.Float16:
		vec.FromFloat16(spare, dense.Data[uint16](t)[start:])
	case dense.Bfloat16:
		vec.FromBfloat16(spare, dense.Data[uint16](t)[start:])
	case dense.Uint8:
		vec.FromUint8(spare, dense.Data[uint8](t)[start:])
	case dense.Int32:
		vec.FromInt32(spare, dense.Data[int32](t)[start:])
	case dense.Float64:
		convert(spare, dense.Data[float64](t)[start:])
	case dense.Int8:
		convert(spare, dense.Data[int8](t)[start:])
	case dense.Int16:
		convert(spare, dense.Data[int16](t)[start:])
	case dense.Uint16:
		convert(spare, dense.Data[uint16](t)[start:])
	default:
		convert(spare, dense.Data[int64](t)[start:])
	}
	return spare
}

func convert[D, S dense.Real](dst []D, src []S) {
	for i, x := range src[:len(dst)] {
		dst[i] = D(x)
	}
}

// allFloats returns every element of a real tensor, in a copy unless they are float32.
func allFloats(t *dense.Tensor) []float32 {
	if t.DType() == dense.Float32 {
		return floats(t)
	}
	return asFloats(t, 0, make([]float32, t.Len()))
}

// storeFloats writes src into a float32 or float64 tensor from start on.
func storeFloats(t *dense.Tensor, start int, src []float32) {
	if t.DType() == dense.Float64 {
		convert(dense.Data[float64](t)[start:][:len(src)], src)
	} else {
		copy(floats(t)[start:], src)
	}
}
