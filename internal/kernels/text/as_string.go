package text

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// conversion is a directive of C's printf, with at most one flag.
type conversion struct {
	flag             string
	width, precision int
	notation         byte
}

func asString(n *ops.Node) ops.Kernel {
	f := readConversion(n)
	var write func(built []byte, t *dense.Tensor, i int) []byte
	switch dtype := n.In[0]; {
	case dtype == dense.String:
		write = func(b []byte, t *dense.Tensor, i int) []byte { return f.pad(append(b, texts(t)[i]...), 0, false) }
	case dtype == dense.Bool:
		write = func(b []byte, t *dense.Tensor, i int) []byte { return strconv.AppendBool(b, dense.Data[bool](t)[i]) }
	case dtype.IsInteger():
		write = ops.Integers(n, dtype, writeInteger[int8](f), writeInteger[int16](f), writeInteger[int32](f),
			writeInteger[int64](f), writeInteger[uint8](f), writeInteger[uint16](f), writeInteger[uint32](f),
			writeInteger[uint64](f))
	case dtype.IsFloat():
		write = func(b []byte, t *dense.Tensor, i int) []byte { return f.float(b, t.Float(i)) }
	case dtype == dense.Complex64:
		write = func(b []byte, t *dense.Tensor, i int) []byte {
			return f.pair(b, complex128(dense.Data[complex64](t)[i]))
		}
	case dtype == dense.Complex128:
		write = func(b []byte, t *dense.Tensor, i int) []byte { return f.pair(b, dense.Data[complex128](t)[i]) }
	default:
		n.Unsupported(dtype)
	}
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		out := texts(c.Out[0])
		memory := slab{hint: dense.MulSizes(len(out), max(f.width, f.precision, 8))}
		if err := c.Spend(memory.hint); err != nil {
			return err
		}
		for i := range out {
			out[i] = memory.seal(write(memory.open(), c.In[0], i))
		}
		return nil
	}}
}

func readConversion(n *ops.Node) *conversion {
	f := &conversion{flag: n.String("fill"), width: max(n.Int("width"), 0), precision: n.Int("precision")}
	f.notation = 'f'
	scientific, shortest, dtype := n.Bool("scientific"), n.Bool("shortest"), n.In[0]
	switch inexact := dtype.IsFloat() || dtype.IsComplex(); {
	case !inexact && (scientific || shortest || f.precision >= 0 && dtype != dense.String):
		n.Invalidf("scientific, shortest and precision don't apply to %v", dtype)
	case len(f.flag) > 1 || !strings.Contains(" +-0#", f.flag):
		n.Invalidf(`fill must be one of the characters " +-0#", and is %q`, f.flag)
	case scientific && shortest:
		n.Invalidf("scientific and shortest exclude each other")
	case scientific:
		f.notation = 'e'
	case shortest:
		f.notation = 'g'
	}
	if f.precision < 0 {
		f.precision = 6
	}
	if f.notation == 'g' {
		f.precision = max(f.precision, 1)
	}
	return f
}

func writeInteger[T dense.Integer](f *conversion) func(built []byte, t *dense.Tensor, i int) []byte {
	signed := ^T(0) < 0
	return func(built []byte, t *dense.Tensor, i int) []byte {
		v := dense.Data[T](t)[i]
		magnitude := uint64(v)
		if signed {
			if built = f.sign(built, v < 0); v < 0 {
				magnitude = -magnitude
			}
		}
		return f.pad(strconv.AppendUint(built, magnitude, 10), 0, true)
	}
}

func (f *conversion) sign(built []byte, negative bool) []byte {
	switch {
	case negative:
		return append(built, '-')
	case f.flag == "+" || f.flag == " ":
		return append(built, f.flag...)
	default:
		return built
	}
}

// pad widens the field that begins at start.
func (f *conversion) pad(built []byte, start int, digits bool) []byte {
	missing, filler := f.width-(len(built)-start), byte(' ')
	switch {
	case missing <= 0:
		return built
	case f.flag == "-":
		start = len(built)
	case f.flag == "0" && digits:
		if filler = '0'; built[start] == '-' {
			start++
		}
	}
	built = append(built, make([]byte, missing)...)
	copy(built[start+missing:], built[start:])
	for i := range missing {
		built[start+i] = filler
	}
	return built
}

func (f *conversion) float(built []byte, v float64) []byte {
	start := len(built)
	built = f.sign(built, math.Signbit(v))
	switch v = math.Abs(v); {
	case math.IsNaN(v):
		return f.pad(append(built, "nan"...), start, false)
	case math.IsInf(v, 0):
		return f.pad(append(built, "inf"...), start, false)
	case f.flag == "#":
		return f.pad(append(built, f.alternate(v)...), start, true)
	default:
		return f.pad(strconv.AppendFloat(built, v, f.notation, f.precision, 64), start, true)
	}
}

// alternate formats a number as the flag # does: with a point and trailing zeros in any case.
func (f *conversion) alternate(v float64) []byte {
	notation, precision := f.notation, f.precision
	if notation == 'g' {
		notation, precision = 'e', precision-1
		_, power, _ := strings.Cut(strconv.FormatFloat(v, 'e', precision, 64), "e")
		if exponent, _ := strconv.Atoi(power); exponent >= -4 && exponent <= precision {
			notation, precision = 'f', precision-exponent
		}
	}
	digits := strconv.AppendFloat(nil, v, notation, precision, 64)
	if precision > 0 {
		return digits
	}
	mantissa, _, _ := bytes.Cut(digits, []byte("e"))
	return slices.Insert(digits, len(mantissa), '.')
}

func (f *conversion) pair(built []byte, v complex128) []byte {
	built = f.float(append(built, '('), real(v))
	return append(f.float(append(built, ','), imag(v)), ')')
}
