// Package dense is the runtime's tensor: a dtype, a shape, and a row-major buffer with a known owner.
//
// The public package tensor wraps it. Misuse here is a programming error and panics; callers validate user input.
package dense

import "strconv"

// DType is an element type. The numbers are those of TensorFlow's DataType.
type DType int32

// The dtypes. A quantised type is stored as the integer of its width, String as a Go string, and Resource and
// Variant as an any.
const (
	Invalid    DType = 0
	Float32    DType = 1
	Float64    DType = 2
	Int32      DType = 3
	Uint8      DType = 4
	Int16      DType = 5
	Int8       DType = 6
	String     DType = 7
	Complex64  DType = 8
	Int64      DType = 9
	Bool       DType = 10
	Qint8      DType = 11
	Quint8     DType = 12
	Qint32     DType = 13
	Bfloat16   DType = 14
	Qint16     DType = 15
	Quint16    DType = 16
	Uint16     DType = 17
	Complex128 DType = 18
	Float16    DType = 19
	Resource   DType = 20
	Variant    DType = 21
	Uint32     DType = 22
	Uint64     DType = 23
)

// refOffset is what TensorFlow adds to a dtype's number to mean a reference to it.
const refOffset = 100

var dtypes = [...]struct {
	name    string
	size    int
	storage DType
}{
	Float32: {"float32", 4, Float32}, Float64: {"float64", 8, Float64},
	Float16: {"float16", 2, Float16}, Bfloat16: {"bfloat16", 2, Bfloat16},
	Complex64: {"complex64", 8, Complex64}, Complex128: {"complex128", 16, Complex128},
	Int8: {"int8", 1, Int8}, Int16: {"int16", 2, Int16}, Int32: {"int32", 4, Int32}, Int64: {"int64", 8, Int64},
	Uint8: {"uint8", 1, Uint8}, Uint16: {"uint16", 2, Uint16},
	Uint32: {"uint32", 4, Uint32}, Uint64: {"uint64", 8, Uint64},
	Qint8: {"qint8", 1, Int8}, Qint16: {"qint16", 2, Int16}, Qint32: {"qint32", 4, Int32},
	Quint8: {"quint8", 1, Uint8}, Quint16: {"quint16", 2, Uint16},
	Bool: {"bool", 1, Bool}, String: {"string", 0, String},
	Resource: {"resource", 0, Variant}, Variant: {"variant", 0, Variant},
}

// BaseType returns the dtype with TensorFlow's number n, or the one that it refers to if n is a reference type.
func BaseType[N ~int32](n N) DType {
	if n > refOffset {
		n -= refOffset
	}
	return DType(n)
}

// Valid reports whether tensors of this dtype can exist.
func (d DType) Valid() bool { return d > Invalid && int(d) < len(dtypes) }

func (d DType) String() string {
	if !d.Valid() {
		return "dtype " + strconv.Itoa(int(d))
	}
	return dtypes[d].name
}

// Size is the width of an element in bytes, and 0 for a dtype that is not plain.
func (d DType) Size() int {
	if !d.Valid() {
		return 0
	}
	return dtypes[d].size
}

// Storage is the dtype whose Go type holds d's elements.
func (d DType) Storage() DType {
	if !d.Valid() {
		return Invalid
	}
	return dtypes[d].storage
}

// IsPlain reports whether elements hold no pointers, and so can be moved as bytes.
func (d DType) IsPlain() bool { return d.Size() > 0 }

// IsHalf reports whether d is Float16 or Bfloat16.
func (d DType) IsHalf() bool { return d == Float16 || d == Bfloat16 }

// IsFloat reports whether d is a real floating-point type, the half types included.
func (d DType) IsFloat() bool { return d == Float32 || d == Float64 || d.IsHalf() }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return d == Complex64 || d == Complex128 }

// IsSigned reports whether d is a signed integer type that is not quantised.
func (d DType) IsSigned() bool { return d == Int32 || d == Int64 || d == Int16 || d == Int8 }

// IsUnsigned reports whether d is an unsigned integer type that is not quantised.
func (d DType) IsUnsigned() bool { return d == Uint8 || d == Uint16 || d == Uint32 || d == Uint64 }

// IsInteger reports whether d is an integer type that is not quantised.
func (d DType) IsInteger() bool { return d.IsSigned() || d.IsUnsigned() }

// Constraints for generic loops. The half types are in none of them.
type (
	// Float is float32 or float64.
	Float interface{ float32 | float64 }
	// Complex is a complex type.
	Complex interface{ complex64 | complex128 }
	// Signed is a signed integer type.
	Signed interface{ int8 | int16 | int32 | int64 }
	// Unsigned is an unsigned integer type.
	Unsigned interface {
		uint8 | uint16 | uint32 | uint64
	}
	// Integer is an integer type.
	Integer interface{ Signed | Unsigned }
	// Index is a type that ops take indices in.
	Index interface{ int32 | int64 }
	// Real is an ordered number.
	Real interface{ Integer | Float }
	// Number is any type with arithmetic.
	Number interface{ Real | Complex }
)

// TypeOf returns the dtype whose elements are of Go type T: Variant for any, and Invalid if there is none.
func TypeOf[T any]() DType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	case *bool:
		return Bool
	case *string:
		return String
	case *complex64:
		return Complex64
	case *complex128:
		return Complex128
	case *F16:
		return Float16
	case *BF16:
		return Bfloat16
	case *any:
		return Variant
	}
	return Invalid
}
