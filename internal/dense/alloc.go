package dense

import (
	"math"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/status"
)

// Alignment is that of every buffer that this package allocates, unless it is smaller than this itself.
const Alignment = 64

// SizeOf returns the bytes that the elements of a tensor of a known shape take, without what they refer to.
func SizeOf(dtype DType, shape Shape) int { return MulSizes(shape.Len(), dtype.width()) }

// TextSize returns the bytes of t's strings together, as if none were shared. It is 0 for other dtypes.
func (t *Tensor) TextSize() int {
	if t.dtype != String || t.data == nil {
		return 0
	}
	size := 0
	for _, text := range unsafe.Slice((*string)(t.data), t.length) {
		size += len(text)
	}
	return size
}

// Footprint estimates the bytes that it takes to keep copies of some tensors.
func Footprint(tensors []*Tensor) (size int) {
	for _, t := range tensors {
		size = AddSizes(size, int(unsafe.Sizeof(*t))+t.length*t.dtype.width()+t.TextSize())
	}
	return size
}

// CheckSize returns an error unless a tensor of this dtype and shape can be allocated.
func CheckSize(dtype DType, shape Shape) error {
	const alwaysFits = 1 << 20
	n := shape.Len()
	switch {
	case !dtype.Valid():
		return status.Errorf(status.Unimplemented, "tensors of %v are not supported", dtype)
	case len(shape) > MaxRank:
		return status.Errorf(status.InvalidArgument, "a tensor has %d dimensions, and the most is %d", len(shape),
			MaxRank)
	case !shape.Known():
		return status.Errorf(status.InvalidArgument, "a tensor can't have the shape %v", shape)
	case n == math.MaxInt:
		return status.Errorf(status.InvalidArgument, "the shape %v has more elements than can be counted", shape)
	case n > alwaysFits && MulSizes(n, dtype.width()) > limits.Machine():
		return status.Errorf(status.ResourceExhausted, "a tensor of %v %v needs more than the %s of memory here",
			dtype, shape, limits.Size(limits.Machine()))
	}
	return nil
}

// New returns a zeroed Heap tensor, or Allocate's error.
func New(dtype DType, shape Shape) (*Tensor, error) {
	t := new(Tensor)
	if err := t.Allocate(dtype, shape, nil); err != nil {
		return nil, err
	}
	return t, nil
}

// Like returns a zeroed Heap tensor with t's dtype and shape.
func Like(t *Tensor) *Tensor {
	return &Tensor{data: newElements(t.dtype, t.length), shape: t.shape, length: t.length, dtype: t.dtype}
}

// Clone returns a Heap copy of t.
func (t *Tensor) Clone() *Tensor {
	clone := Like(t)
	clone.CopyFrom(t)
	return clone
}

// CloneInto makes t a Heap copy of a tensor of a plain dtype, in new memory that the caller has allocated.
func (t *Tensor) CloneInto(source *Tensor, memory []byte) {
	elements := source.Bytes()
	copy(memory[:len(elements)], elements)
	t.data, t.owner = unsafe.Pointer(unsafe.SliceData(memory)), Heap
	t.shape, t.length, t.dtype = source.shape, source.length, source.dtype
}

// Describe makes t a header with a dtype and a shape, but no memory yet.
func (t *Tensor) Describe(dtype DType, shape Shape) {
	*t = Tensor{shape: shape, length: shape.Len(), dtype: dtype}
}

// Allocate makes t a tensor over home's memory, whose content is undefined, or over new zeroed Heap memory if home
// is nil. Whatever was in home before is no longer valid. It fails as CheckSize does, or if the memory is full.
func (t *Tensor) Allocate(dtype DType, shape Shape, home *Buffer) error {
	if err := CheckSize(dtype, shape); err != nil {
		return err
	}
	if size := SizeOf(dtype, shape); home == nil || size > home.Size() {
		if err := limits.CheckRoom("a tensor", size); err != nil {
			return err
		}
	}
	t.Describe(dtype, shape)
	t.Lodge(home)
	return nil
}

// Lodge gives memory to a header whose size has been checked, as Allocate does.
func (t *Tensor) Lodge(home *Buffer) {
	if home == nil {
		t.data, t.owner = newElements(t.dtype, t.length), Heap
	} else {
		t.data, t.owner = home.elements(t.dtype, t.length), Arena
	}
}

// Place points a header of a plain dtype at a byte offset in an arena.
func (t *Tensor) Place(arena []byte, offset int) {
	t.data, t.owner = unsafe.Pointer(unsafe.SliceData(arena[offset:][:t.length*t.dtype.Size()])), Arena
}

// Unplace undoes Place, so that the header doesn't keep the arena alive.
func (t *Tensor) Unplace() { t.data = nil }

// Buffer is memory for one tensor at a time, which grows as needed. The zero value is ready to use.
type Buffer struct {
	bytes   []byte
	strings []string
	boxes   []any
	peak    int // The most bytes that have been used since Forget.
}

// Size returns the bytes that b holds.
func (b *Buffer) Size() int { return len(b.bytes) + (cap(b.strings)+cap(b.boxes))*String.width() }

// Used returns how many of its bytes b has needed since Forget.
func (b *Buffer) Used() int { return b.peak + (len(b.strings)+len(b.boxes))*String.width() }

// Forget drops the strings and other objects that b's elements refer to.
func (b *Buffer) Forget() {
	clear(b.strings)
	clear(b.boxes)
	b.strings, b.boxes, b.peak = b.strings[:0], b.boxes[:0], 0
}

func (b *Buffer) elements(dtype DType, n int) unsafe.Pointer {
	switch size := dtype.Size() * n; {
	case dtype.IsPlain():
		if b.peak = max(b.peak, size); size > len(b.bytes) {
			b.bytes = AlignedBytes(max(size, len(b.bytes)+len(b.bytes)/4))
		}
		return unsafe.Pointer(unsafe.SliceData(b.bytes))
	case dtype == String:
		return extend(&b.strings, n)
	}
	return extend(&b.boxes, n)
}

// extend makes s at least n long. Its length is the most that has been used since Forget.
func extend[T any](s *[]T, n int) unsafe.Pointer {
	if n > cap(*s) {
		*s = make([]T, n, max(n, cap(*s)+cap(*s)/4))
	} else if n > len(*s) {
		*s = (*s)[:n]
	}
	return unsafe.Pointer(unsafe.SliceData(*s))
}

func newElements(dtype DType, n int) unsafe.Pointer {
	switch {
	case dtype.IsPlain():
		return unsafe.Pointer(unsafe.SliceData(AlignedBytes(n * dtype.Size())))
	case dtype == String:
		return unsafe.Pointer(unsafe.SliceData(make([]string, n)))
	}
	return unsafe.Pointer(unsafe.SliceData(make([]any, n)))
}

// AlignedBytes returns n zero bytes, at a multiple of Alignment if n is at least that, and of 8 otherwise.
func AlignedBytes(n int) []byte {
	if n < Alignment {
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(make([]uint64, (n+7)/8)))), n)
	}
	// The allocator aligns a multiple of 64 bytes by itself, though it doesn't promise to.
	memory := make([]byte, (n+Alignment-1)&^(Alignment-1))
	if uintptr(unsafe.Pointer(&memory[0]))%Alignment != 0 {
		memory = make([]byte, n+Alignment)
		memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%Alignment:]
	}
	return memory[:n:n]
}

// AlignedFloats returns n zeros, aligned as by AlignedBytes.
func AlignedFloats(n int) []float32 { return unsafe.Slice((*float32)(newElements(Float32, n)), n) }
