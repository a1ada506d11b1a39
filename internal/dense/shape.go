package dense

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// Shape lists the sizes of a tensor's dimensions; nil is a scalar's. Shapes are shared, so never modify one that
// you didn't make. During inference a size may be Unknown, and the whole shape may be AnyShape.
type Shape []int

const (
	// Unknown stands for a size that inference doesn't know.
	Unknown = -1
	// MaxRank is the most dimensions that a tensor may have, as in TensorFlow.
	MaxRank = 254

	anyRank = math.MinInt
)

var anyShape = Shape{anyRank}

// AnyShape returns the shape of unknown rank. Its elements mean nothing: ask HasRank first.
func AnyShape() Shape { return anyShape }

// WithRows returns the shape of so many rows of the shape row.
func WithRows(rows int, row Shape) Shape { return slices.Concat(Shape{rows}, row) }

// OfRank returns a new shape whose sizes are all Unknown, or AnyShape if rank is Unknown or too large to exist.
func OfRank(rank int) Shape {
	if rank < 0 || rank > MaxRank {
		return anyShape
	}
	return slices.Repeat(Shape{Unknown}, rank)
}

// HasRank reports whether the number of dimensions is known.
func (s Shape) HasRank() bool { return len(s) != 1 || s[0] != anyRank }

// Rank is the number of dimensions, or Unknown.
func (s Shape) Rank() int {
	if !s.HasRank() {
		return Unknown
	}
	return len(s)
}

// Known reports whether the rank and every size are known.
func (s Shape) Known() bool {
	for _, size := range s {
		if size < 0 {
			return false
		}
	}
	return true
}

// Len is the number of elements, or Unknown. It saturates at math.MaxInt.
func (s Shape) Len() int {
	n := 1
	for _, size := range s {
		n = MulSizes(n, size)
	}
	return n
}

// Equal reports whether the two say exactly the same, unknowns included.
func (s Shape) Equal(other Shape) bool { return slices.Equal(s, other) }

// Clone returns a copy that may be modified.
func (s Shape) Clone() Shape { return slices.Clone(s) }

// Compatible reports whether some tensor could have both shapes.
func (s Shape) Compatible(other Shape) bool {
	return !s.HasRank() || !other.HasRank() || slices.EqualFunc(s, other, SizesAgree)
}

// Merge returns all that either shape knows, and false if they contradict each other.
func (s Shape) Merge(other Shape) (Shape, bool) {
	switch {
	case !s.Compatible(other):
		return anyShape, false
	case s.Known() || !other.HasRank():
		return s, true
	case other.Known() || !s.HasRank():
		return other, true
	}
	merged := make(Shape, len(s))
	for i := range merged {
		merged[i] = max(s[i], other[i])
	}
	return merged, true
}

// Relax returns only what both shapes agree on.
func (s Shape) Relax(other Shape) Shape {
	if s.Equal(other) {
		return s
	}
	if !s.HasRank() || s.Rank() != other.Rank() {
		return anyShape
	}
	relaxed := s.Clone()
	for i, size := range other {
		if size != s[i] {
			relaxed[i] = Unknown
		}
	}
	return relaxed
}

// Strides returns the distance in elements between neighbours along each dimension of a known shape.
func (s Shape) Strides() []int {
	strides := make([]int, len(s))
	for i, stride := len(s)-1, 1; i >= 0; i-- {
		strides[i] = stride
		stride *= s[i]
	}
	return strides
}

// String gives such as "[?,224,3]", and "[...]" for an unknown rank.
func (s Shape) String() string {
	if !s.HasRank() {
		return "[...]"
	}
	text := []byte{'['}
	for i, size := range s {
		if i > 0 {
			text = append(text, ',')
		}
		if size == Unknown {
			text = append(text, '?')
		} else {
			text = strconv.AppendInt(text, int64(size), 10)
		}
	}
	return string(append(text, ']'))
}

// Broadcast returns the shape that NumPy's rules give to a pair of operands, and false if they don't fit.
func Broadcast(a, b Shape) (Shape, bool) {
	if !a.HasRank() || !b.HasRank() {
		return anyShape, true
	}
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(b) == 0 || a.Equal(b) {
		return a, true
	}
	out := a.Clone()
	for i, size := range b {
		switch at := &out[len(a)-len(b)+i]; {
		case size == 1 || size == *at:
		case *at == 1 || *at == Unknown:
			*at = size
		case size != Unknown:
			return anyShape, false
		}
	}
	return out, true
}

// SizesAgree reports whether two sizes are equal or either is Unknown. What both know is then their max.
func SizesAgree(a, b int) bool { return a == b || a == Unknown || b == Unknown }

// MulSizes multiplies sizes that may be Unknown, and saturates at math.MaxInt.
func MulSizes(a, b int) int {
	switch {
	case a == 0 || b == 0:
		return 0
	case a < 0 || b < 0:
		return Unknown
	}
	if high, low := bits.Mul(uint(a), uint(b)); high == 0 && low <= math.MaxInt {
		return int(low)
	}
	return math.MaxInt
}

// AddSizes adds sizes that may be Unknown, and saturates at math.MaxInt.
func AddSizes(a, b int) int {
	if a < 0 || b < 0 {
		return Unknown
	}
	return a + min(b, math.MaxInt-a)
}
