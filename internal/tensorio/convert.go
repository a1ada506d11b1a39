package tensorio

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// convert returns t's values as another dtype. Floats are rounded; any other value that doesn't fit is an error.
func (r *Reader) convert(t *dense.Tensor, dtype dense.DType) (*dense.Tensor, error) {
	from := t.DType()
	switch {
	case from == dtype:
		return t, nil
	case !from.IsPlain() || !dtype.IsPlain() || from.IsComplex() && !dtype.IsComplex():
		return nil, invalid("want %v, got %v", dtype, t)
	}
	out, err := dense.New(dtype, t.Shape())
	if err != nil {
		return nil, err
	}
	rounded := 0
	for i := range t.Len() {
		switch {
		case from.IsComplex():
			err = setComplex(out, i, complexAt(t, i))
		case from.IsFloat():
			err = setFloat(out, i, t.Float(i))
		default:
			value := integerAt(t, i)
			if err = setInteger(out, i, value); dtype.IsFloat() && out.Float(i) != value.float() {
				rounded++
			}
		}
		if err != nil {
			return nil, status.Annotate(err, "element %v", indexOf(i, t.Shape()))
		}
	}
	if rounded > 0 {
		r.notef("%d of the integers were rounded to the nearest %v", rounded, dtype)
	}
	return out, nil
}

func indexOf(offset int, shape dense.Shape) dense.Shape {
	index := make(dense.Shape, len(shape))
	for axis := len(shape) - 1; axis >= 0; axis-- {
		offset, index[axis] = offset/shape[axis], offset%shape[axis]
	}
	return index
}

// integer holds any value of any integer dtype.
type integer struct {
	size     uint64
	negative bool
}

func (n integer) float() float64 {
	if n.negative {
		return -float64(n.size)
	}
	return float64(n.size)
}

func (n integer) String() string {
	if n.negative {
		return "-" + strconv.FormatUint(n.size, 10)
	}
	return strconv.FormatUint(n.size, 10)
}

func integerAt(t *dense.Tensor, i int) integer {
	var value int64
	switch t.DType() {
	case dense.Uint64:
		return integer{size: dense.Data[uint64](t)[i]}
	case dense.Uint32:
		return integer{size: uint64(dense.Data[uint32](t)[i])}
	case dense.Int64:
		value = dense.Data[int64](t)[i]
	default:
		value = int64(t.Int(i))
	}
	if value < 0 {
		return integer{-uint64(value), true}
	}
	return integer{size: uint64(value)}
}

func complexAt(t *dense.Tensor, i int) complex128 {
	if t.DType() == dense.Complex64 {
		return complex128(dense.Data[complex64](t)[i])
	}
	return dense.Data[complex128](t)[i]
}

func setInteger(t *dense.Tensor, i int, n integer) error {
	dtype := t.DType().Storage()
	if dtype.IsFloat() || dtype.IsComplex() {
		return setFloat(t, i, n.float())
	}
	most := uint64(math.MaxUint64) >> (64 - 8*dtype.Size())
	switch {
	case dtype == dense.Bool:
		most = 1
	case dtype.IsSigned() && n.negative:
		most = most/2 + 1
	case dtype.IsSigned():
		most /= 2
	}
	if n.size > most || n.negative && n.size > 0 && !dtype.IsSigned() {
		return invalid("%v doesn't fit %v", n, t.DType())
	}
	bits := n.size
	if n.negative {
		bits = -bits
	}
	switch {
	case dtype == dense.Bool:
		dense.Data[bool](t)[i] = bits != 0
	case dtype.Size() == 8:
		dense.Data[uint64](t)[i] = bits
	default:
		t.SetInt(i, int(bits))
	}
	return nil
}

func setFloat(t *dense.Tensor, i int, value float64) error {
	switch dtype := t.DType(); {
	case dtype.IsComplex():
		return setComplex(t, i, complex(value, 0))
	case dtype.IsFloat():
		if t.SetFloat(i, value); math.IsInf(t.Float(i), 0) && !math.IsInf(value, 0) {
			return invalid("%v doesn't fit %v", value, dtype)
		}
		return nil
	case value != math.Trunc(value):
		return invalid("want %v, got %v, which is not a whole number", dtype, value)
	case math.Abs(value) >= 1<<64:
		return invalid("%v doesn't fit %v", value, dtype)
	}
	return setInteger(t, i, integer{uint64(math.Abs(value)), value < 0})
}

func setComplex(t *dense.Tensor, i int, value complex128) error {
	parts := partsOf(t)
	return errors.Join(setFloat(parts, 2*i, real(value)), setFloat(parts, 2*i+1, imag(value)))
}

// partsOf views complex numbers as pairs of floats.
func partsOf(t *dense.Tensor) *dense.Tensor {
	return t.Bitcast(partType(t.DType()), append(t.Shape().Clone(), 2))
}

func partType(dtype dense.DType) dense.DType {
	if dtype == dense.Complex64 {
		return dense.Float32
	}
	return dense.Float64
}

// isNumber reports whether text is a decimal number, or a spelling of infinity or NaN.
func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "_xX")
}

// setNumber parses text into element i of a plain tensor. Integers never pass through a float, so they stay exact.
func setNumber(t *dense.Tensor, i int, text string) error {
	dtype, bits := t.DType(), 64
	if dtype == dense.Float32 {
		bits = 32
	}
	value, err := strconv.ParseFloat(text, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return invalid("%s doesn't fit %v", quote(text), dtype)
	case err != nil || strings.ContainsAny(text, "_xX"):
		return invalid("want %v, got %s", dtype, quote(text))
	case dtype.IsFloat() || dtype.IsComplex():
		return setFloat(t, i, value)
	}
	if size, err := strconv.ParseUint(strings.TrimPrefix(text, "-"), 10, 64); err == nil {
		return setInteger(t, i, integer{size, value < 0})
	}
	const longest = 100 // Parsing exactly takes quadratic time.
	if math.Abs(value) < 1<<53 || math.Abs(value) > 1<<64 || math.IsNaN(value) || len(text) > longest {
		return setFloat(t, i, value)
	}
	exact, _ := new(big.Rat).SetString(text)
	size := new(big.Int).Abs(exact.Num())
	if !exact.IsInt() || !size.IsUint64() {
		return invalid("%s doesn't fit %v", quote(text), dtype)
	}
	return setInteger(t, i, integer{size.Uint64(), value < 0})
}
