package dense

import (
	"bytes"
	"slices"
)

// Int returns element i of an integer or bool tensor. It is for parameters, and too slow for a kernel's inner loop.
func (t *Tensor) Int(i int) int {
	switch t.dtype.Storage() {
	case Int32:
		return int(Data[int32](t)[i])
	case Int64, Uint64:
		return int(Data[int64](t)[i])
	case Int16:
		return int(Data[int16](t)[i])
	case Int8:
		return int(Data[int8](t)[i])
	case Uint32:
		return int(Data[uint32](t)[i])
	case Uint16:
		return int(Data[uint16](t)[i])
	case Uint8, Bool:
		return int(Data[uint8](t)[i])
	}
	panic("dense: " + t.dtype.String() + " read as an integer")
}

// Ints returns a copy of all the elements of an integer or bool tensor.
func (t *Tensor) Ints() []int {
	values := make([]int, t.length)
	for i := range values {
		values[i] = t.Int(i)
	}
	return values
}

// SetInt sets element i of an integer tensor, wrapping a value that doesn't fit.
func (t *Tensor) SetInt(i, value int) {
	switch t.dtype.Storage() {
	case Int32, Uint32:
		Data[int32](t)[i] = int32(value)
	case Int64, Uint64:
		Data[int64](t)[i] = int64(value)
	case Int16, Uint16:
		Data[int16](t)[i] = int16(value)
	case Int8, Uint8:
		Data[int8](t)[i] = int8(value)
	default:
		panic("dense: " + t.dtype.String() + " written as an integer")
	}
}

// Float returns element i of a real or bool tensor. It is for parameters, and too slow for a kernel's inner loop.
func (t *Tensor) Float(i int) float64 {
	switch t.dtype {
	case Float32:
		return float64(Data[float32](t)[i])
	case Float64:
		return Data[float64](t)[i]
	case Float16:
		return float64(Data[F16](t)[i].Float32())
	case Bfloat16:
		return float64(Data[BF16](t)[i].Float32())
	case Uint64:
		return float64(Data[uint64](t)[i])
	}
	return float64(t.Int(i))
}

// SetFloat sets element i of a tensor of numbers, converting as Go does.
func (t *Tensor) SetFloat(i int, value float64) {
	switch t.dtype {
	case Float32:
		Data[float32](t)[i] = float32(value)
	case Float64:
		Data[float64](t)[i] = value
	case Float16:
		Data[F16](t)[i] = ToF16(float32(value))
	case Bfloat16:
		Data[BF16](t)[i] = ToBF16(float32(value))
	case Complex64:
		Data[complex64](t)[i] = complex(float32(value), 0)
	case Complex128:
		Data[complex128](t)[i] = complex(value, 0)
	case Bool:
		Data[bool](t)[i] = value != 0
	default:
		t.SetInt(i, int(value))
	}
}

// Boxed returns what the first element of a Resource or Variant tensor holds, and nil for any other or empty tensor.
func (t *Tensor) Boxed() any {
	if t.dtype.Storage() != Variant || t.length == 0 {
		return nil
	}
	return Data[any](t)[0]
}

// Identical reports whether two tensors have one dtype, one shape and the same bits. Resources and variants are
// compared with ==, so they must hold pointers or other comparable values.
func Identical(a, b *Tensor) bool {
	switch {
	case a.dtype != b.dtype || !a.shape.Equal(b.shape):
		return false
	case a.dtype.IsPlain():
		return bytes.Equal(a.Bytes(), b.Bytes())
	case a.dtype == String:
		return slices.Equal(Data[string](a), Data[string](b))
	}
	return slices.Equal(Data[any](a), Data[any](b))
}
