package dense

import (
	"fmt"
	"unsafe"
)

// Owner says how long a buffer lives, and so what may be done with it.
type Owner uint8

const (
	// Heap memory is the collector's. Once written it never changes, so it can be shared freely.
	Heap Owner = iota
	// Arena memory is reused when the run's step no longer needs it.
	Arena
	// Borrowed memory is the caller's, for one call. It is never written, and need not be aligned to more than
	// its element.
	Borrowed
	// Foreign memory is outside Go, and is given back when its last reference is released.
	Foreign
)

// Tensor is a header for a buffer. Plans reuse headers as well as buffers, so whoever holds on to a tensor past
// the call that gave it must Keep it.
type Tensor struct {
	data    unsafe.Pointer
	shape   Shape
	length  int
	dtype   DType
	owner   Owner
	foreign *foreignBuffer
}

// DType returns the type of the elements.
func (t *Tensor) DType() DType { return t.dtype }

// Shape returns the shape, which must not be modified.
func (t *Tensor) Shape() Shape { return t.shape }

// Rank returns the number of dimensions.
func (t *Tensor) Rank() int { return len(t.shape) }

// Len returns the number of elements.
func (t *Tensor) Len() int { return t.length }

// Owner returns who owns the buffer.
func (t *Tensor) Owner() Owner { return t.owner }

// String gives the dtype and shape, such as "float32 [2,3]".
func (t *Tensor) String() string { return t.dtype.String() + " " + t.shape.String() }

// Data returns the elements without copying. T is string for String, any for Resource and Variant, and for a plain
// dtype any pointer-free type of the same size, so that data can be moved by width alone.
func Data[T any](t *Tensor) []T {
	var zero T
	if size := unsafe.Sizeof(zero); int(size) != dtypes[t.dtype].size || size == unsafe.Sizeof("") {
		t.checkElement(int(size), TypeOf[T]())
	}
	return unsafe.Slice((*T)(t.data), t.length)
}

func (t *Tensor) checkElement(size int, as DType) {
	fits := as == t.dtype.Storage()
	if t.dtype.IsPlain() {
		fits = size == t.dtype.Size() && as != String && as != Variant
	}
	if !fits {
		panic(fmt.Sprintf("dense: %v elements read as %d-byte %v", t.dtype, size, as))
	}
}

// Bytes returns the memory of a tensor of a plain dtype, without copying.
func (t *Tensor) Bytes() []byte {
	if !t.dtype.IsPlain() {
		panic("dense: bytes of a " + t.dtype.String() + " tensor")
	}
	return unsafe.Slice((*byte)(t.data), t.length*t.dtype.Size())
}

// Wrap returns a Heap tensor over data, whose type must suit dtype as for Data.
func Wrap[T any](dtype DType, data []T, shape Shape) *Tensor {
	if shape.Len() != len(data) {
		panic(fmt.Sprintf("dense: %d elements wrapped as %v", len(data), shape))
	}
	t := &Tensor{data: unsafe.Pointer(unsafe.SliceData(data)), shape: shape, length: len(data), dtype: dtype}
	Data[T](t)
	return t
}

// Of returns a Heap tensor over data, with the dtype of T.
func Of[T any](data []T, shape ...int) *Tensor { return Wrap(TypeOf[T](), data, shape) }

// Vector returns a one-dimensional Heap tensor over values.
func Vector[T any](values ...T) *Tensor { return Of(values, len(values)) }

// Scalar returns a Heap tensor of rank 0.
func Scalar[T any](value T) *Tensor { return Of([]T{value}) }

// Box returns a scalar of dtype Resource or Variant that holds value.
func Box(dtype DType, value any) *Tensor { return Wrap(dtype, []any{value}, nil) }

// View makes t a header for source's elements under a shape of as many.
func (t *Tensor) View(source *Tensor, shape Shape) {
	*t = *source
	t.shape = shape
}

// Reshaped returns a new header for t's elements under a shape of as many.
func (t *Tensor) Reshaped(shape Shape) *Tensor {
	if shape.Len() != t.length {
		panic(fmt.Sprintf("dense: %v reshaped to %v", t.shape, shape))
	}
	view := *t
	view.shape = shape
	return &view
}

// Bitcast returns a new header for t's bytes as another plain dtype, under a shape of as many bytes.
func (t *Tensor) Bitcast(dtype DType, shape Shape) *Tensor {
	if !dtype.IsPlain() || MulSizes(shape.Len(), dtype.Size()) != len(t.Bytes()) {
		panic(fmt.Sprintf("dense: %v bitcast to %v %v", t, dtype, shape))
	}
	view := *t
	view.dtype, view.shape, view.length = dtype, shape, shape.Len()
	return &view
}

// Section returns a header for the run of t's elements that begins at start and fills shape.
func (t *Tensor) Section(start int, shape Shape) Tensor {
	view := *t
	view.shape, view.length = shape, shape.Len()
	if start < 0 || view.length < 0 || view.length > t.length-start {
		panic(fmt.Sprintf("dense: section %v at %d of %v", shape, start, t.shape))
	}
	if view.length > 0 {
		view.data = unsafe.Add(t.data, start*t.dtype.width())
	}
	return view
}

// Borrow makes t a header for source that is valid for one call only.
func (t *Tensor) Borrow(source *Tensor) {
	*t = *source
	t.owner, t.foreign = Borrowed, nil
}

// Keep returns a Heap tensor with t's value, which shares the buffer if that is safe.
func (t *Tensor) Keep() *Tensor {
	if t.owner != Heap {
		return t.Clone()
	}
	kept := *t
	return &kept
}

// SameBuffer reports whether both tensors begin at one address.
func (t *Tensor) SameBuffer(other *Tensor) bool { return t.data == other.data }

// Copy copies n elements between tensors of one dtype. The ranges may overlap.
func Copy(dst *Tensor, to int, src *Tensor, from, n int) {
	switch size := dst.dtype.Size(); {
	case size > 0:
		copy(dst.Bytes()[to*size:][:n*size], src.Bytes()[from*size:][:n*size])
	case dst.dtype == String:
		copy(Data[string](dst)[to:][:n], Data[string](src)[from:][:n])
	default:
		copy(Data[any](dst)[to:][:n], Data[any](src)[from:][:n])
	}
}

// CopyFrom copies all of source, which has t's dtype and length, into t.
func (t *Tensor) CopyFrom(source *Tensor) { Copy(t, 0, source, 0, t.length) }

// Zero sets every element to zero, false, "" or nil.
func (t *Tensor) Zero() {
	switch {
	case t.dtype.IsPlain():
		clear(t.Bytes())
	case t.dtype == String:
		clear(Data[string](t))
	default:
		clear(Data[any](t))
	}
}

// Fill sets every element of t to element i of source, which has t's dtype.
func (t *Tensor) Fill(source *Tensor, i int) {
	if t.length == 0 {
		return
	}
	const cached = 4096 // Doubling stops at this many elements, so that the source stays in the first cache.
	Copy(t, 0, source, i, 1)
	for done := 1; done < t.length; {
		n := min(done, cached, t.length-done)
		Copy(t, done, t, 0, n)
		done += n
	}
}

// width is the size of an element in memory, also for the dtypes that hold pointers.
func (d DType) width() int {
	if size := d.Size(); size > 0 {
		return size
	}
	return int(unsafe.Sizeof(""))
}
