package tensor

import "github.com/tenon-ml/tenon/internal/dense"

// DType is the type of a tensor's elements. The numbers are those of TensorFlow's DataType.
type DType int32

// The dtypes. A String is any bytes. Resource and Variant tensors hold the runtime's own objects, and have no Go
// element type.
const (
	Float16    DType = 19
	Bfloat16   DType = 14
	Float32    DType = 1
	Float64    DType = 2
	Complex64  DType = 8
	Complex128 DType = 18
	Int8       DType = 6
	Int16      DType = 5
	Int32      DType = 3
	Int64      DType = 9
	Uint8      DType = 4
	Uint16     DType = 17
	Uint32     DType = 22
	Uint64     DType = 23
	Qint8      DType = 11
	Qint16     DType = 15
	Qint32     DType = 13
	Quint8     DType = 12
	Quint16    DType = 16
	Bool       DType = 10
	String     DType = 7
	Resource   DType = 20
	Variant    DType = 21
)

// String returns the name that TensorFlow's Python API uses, such as "float32".
func (d DType) String() string { return dense.DType(d).String() }

// F16 holds the bits of a [Float16] element.
type F16 uint16

// NewF16 returns the nearest half-precision number.
func NewF16(x float32) F16 { return F16(dense.ToF16(x)) }

// Float32 returns h exactly.
func (h F16) Float32() float32 { return dense.F16(h).Float32() }

// BF16 holds the bits of a [Bfloat16] element.
type BF16 uint16

// NewBF16 returns the nearest bfloat16 number.
func NewBF16(x float32) BF16 { return BF16(dense.ToBF16(x)) }

// Float32 returns b exactly.
func (b BF16) Float32() float32 { return dense.BF16(b).Float32() }

// Shape lists the sizes of dimensions. A scalar's is empty. Where a shape describes what a model takes or gives,
// a size of -1 is open, and a nil Shape leaves even the rank open.
type Shape []int

// String gives such as "[?,224,224,3]", and "[...]" for nil.
func (s Shape) String() string {
	if s == nil {
		return dense.AnyShape().String()
	}
	return dense.Shape(s).String()
}
