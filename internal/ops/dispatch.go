package ops

import "github.com/tenon-ml/tenon/internal/dense"

// Choose returns the function for a dtype, from lists of one length. If there is none, it records that on n.
// A quantised dtype that is not listed gets the function of the integer that stores it.
func Choose[F any](n *Node, dtype dense.DType, dtypes []dense.DType, choices ...F) F {
	for _, wanted := range [...]dense.DType{dtype, dtype.Storage()} {
		for i := range dtypes {
			if dtypes[i] == wanted {
				return choices[i]
			}
		}
	}
	n.Unsupported(dtype)
	var none F
	return none
}

var numbers = []dense.DType{
	dense.Complex64, dense.Complex128, dense.Float32, dense.Float64,
	dense.Int8, dense.Int16, dense.Int32, dense.Int64, dense.Uint8, dense.Uint16, dense.Uint32, dense.Uint64,
}

// Floats chooses among the instances of a generic function over dense.Float.
func Floats[F any](n *Node, dtype dense.DType, f32, f64 F) F {
	return Choose(n, dtype, numbers[2:4], f32, f64)
}

// Inexact is like Floats, with dense.Complex too.
func Inexact[F any](n *Node, dtype dense.DType, f32, f64, c64, c128 F) F {
	return Choose(n, dtype, numbers[:4], c64, c128, f32, f64)
}

// Indices is like Floats, over dense.Index.
func Indices[F any](n *Node, dtype dense.DType, i32, i64 F) F {
	return Choose(n, dtype, numbers[6:8], i32, i64)
}

// Integers is like Floats, over dense.Integer.
func Integers[F any](n *Node, dtype dense.DType, i8, i16, i32, i64, u8, u16, u32, u64 F) F {
	return Choose(n, dtype, numbers[4:], i8, i16, i32, i64, u8, u16, u32, u64)
}

// Reals is like Floats, over dense.Real.
func Reals[F any](n *Node, dtype dense.DType, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 F) F {
	return Choose(n, dtype, numbers[2:], f32, f64, i8, i16, i32, i64, u8, u16, u32, u64)
}

// Numbers is like Floats, over dense.Number.
func Numbers[F any](n *Node, dtype dense.DType, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, c64, c128 F) F {
	return Choose(n, dtype, numbers, c64, c128, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64)
}

// BySize chooses among the instances of a function that only moves elements, and so serves every dtype: those for
// uint8, uint16, uint32, uint64, complex128, string and any.
func BySize[F any](dtype dense.DType, u8, u16, u32, u64, c128, text, boxed F) F {
	switch dtype.Size() {
	case 1:
		return u8
	case 2:
		return u16
	case 4:
		return u32
	case 8:
		return u64
	case 16:
		return c128
	}
	if dtype == dense.String {
		return text
	}
	return boxed
}
