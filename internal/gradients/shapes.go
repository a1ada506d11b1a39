package gradients

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// These functions touch a tensor only where its static shape falls short, so that a loop need not save it for its
// shape's sake. They take a variable's handle for its value.

func staticShape(h *eager.Handle) dense.Shape {
	if v := core(h).Variable(); v != nil {
		return v.Shape()
	}
	return core(h).Shape()
}

// staticInts returns the elements of an integer tensor, unless they are unknown until a trace runs, or would have
// to be fetched from a device.
func staticInts(h *eager.Handle) ([]int, bool) {
	if core(h).Native() != nil {
		return nil, false
	}
	t, err := core(h).Tensor()
	if err != nil {
		return nil, false
	}
	values := make([]int, t.Len())
	for i := range values {
		values[i] = t.Int(i)
	}
	return values, true
}

// staticAxes is staticInts for axes of a shape, and counts them from the front.
func staticAxes(h *eager.Handle, shape dense.Shape) ([]int, bool) {
	axes, ok := staticInts(h)
	for i, axis := range axes {
		if axis < 0 {
			axes[i] += shape.Rank()
		}
	}
	return axes, ok && shape.HasRank()
}

// shapeOf returns h's shape as an int32 vector.
func shapeOf(s *eager.Scope, h *eager.Handle) *eager.Handle { return shapeAs(s, h, dense.Int32) }

func shapeAs(s *eager.Scope, h *eager.Handle, dtype dense.DType) *eager.Handle {
	if shape := staticShape(h); shape.Known() {
		return s.HandleAs([]int(shape), tensor.DType(dtype))
	}
	op := "Shape"
	if core(h).DType() == dense.Resource {
		op = "VariableShape"
	}
	return executeWith(s, op, "out_type", tensor.DType(dtype), h)
}

// rankOf returns an int32 scalar.
func rankOf(s *eager.Scope, h *eager.Handle) *eager.Handle {
	if shape := staticShape(h); shape.HasRank() {
		return s.Handle(len(shape))
	}
	return execute(s, "Size", shapeOf(s, h))
}

// staticSize returns the size of an axis, which may count from the end, or Unknown.
func staticSize(h *eager.Handle, axis int) int {
	shape := staticShape(h)
	if !shape.HasRank() || axis >= len(shape) || axis < -len(shape) {
		return dense.Unknown
	}
	return shape[(axis+len(shape))%len(shape)]
}

// sizeOf returns the size of an axis, which may count from the end, as an int32 scalar.
func sizeOf(s *eager.Scope, h *eager.Handle, axis int) *eager.Handle {
	if size := staticSize(h, axis); size != dense.Unknown {
		return s.Handle(size)
	}
	return executeWith(s, "StridedSlice", "shrink_axis_mask", 1, shapeOf(s, h), []int{axis}, []int{axis + 1}, []int{1})
}

// headOf returns vector[:end], and tailOf vector[start:]. The bound is an int or an int32 scalar.
func headOf(s *eager.Scope, vector *eager.Handle, end eager.Operand) *eager.Handle {
	return executeWith(s, "StridedSlice", "begin_mask", 1, vector, []int{0}, vectorOf(s, end), []int{1})
}

func tailOf(s *eager.Scope, vector *eager.Handle, start eager.Operand) *eager.Handle {
	return executeWith(s, "StridedSlice", "end_mask", 1, vector, vectorOf(s, start), []int{0}, []int{1})
}

// vectorOf stacks scalars, and joined concatenates vectors.
func vectorOf(s *eager.Scope, scalars ...eager.Operand) *eager.Handle {
	return execute(s, "Pack", scalars)
}

func joined(s *eager.Scope, vectors ...eager.Operand) *eager.Handle {
	return execute(s, "ConcatV2", vectors, 0)
}

// axesOf returns 0, 1 and so on, for each axis of h.
func axesOf(s *eager.Scope, h *eager.Handle) *eager.Handle {
	return raw.Range(s, 0, rankOf(s, h), 1)
}

// frontAxes returns axes of h as int32s that count from the front.
func frontAxes(s *eager.Scope, axes, h *eager.Handle) *eager.Handle {
	return raw.FloorMod(s, castTo(s, axes, dense.Int32), raw.Maximum(s, rankOf(s, h), 1))
}

// flattened returns h as a vector.
func flattened(s *eager.Scope, h *eager.Handle) *eager.Handle {
	if staticShape(h).Rank() == 1 {
		return h
	}
	return raw.Reshape(s, h, []int{-1})
}

// reshapesAlone reports whether Reshape can take a static shape, and work out what is unknown of it.
func reshapesAlone(shape dense.Shape) bool {
	if shape.Known() || !shape.HasRank() {
		return shape.Known()
	}
	rest := shape[slices.Index(shape, dense.Unknown)+1:]
	return !slices.Contains(rest, dense.Unknown) && !slices.Contains(shape, 0)
}

// reshapeLike gives g the shape of h, which has as many elements.
func reshapeLike(s *eager.Scope, g, h *eager.Handle) *eager.Handle {
	switch shape := staticShape(h); {
	case !reshapesAlone(shape):
		return raw.Reshape(s, g, shapeOf(s, h))
	case shape.Equal(staticShape(g)):
		return g
	default:
		return raw.Reshape(s, g, []int(shape))
	}
}

// broadcastLike broadcasts g to the shape of h.
func broadcastLike(s *eager.Scope, g, h *eager.Handle) *eager.Handle {
	if shape := staticShape(h); shape.Known() && shape.Equal(staticShape(g)) {
		return g
	}
	return raw.BroadcastTo(s, g, shapeOf(s, h))
}

// sumOver takes axes as ints or as a handle.
func sumOver(s *eager.Scope, h *eager.Handle, axes eager.Operand, keep bool) *eager.Handle {
	return executeWith(s, "Sum", "keep_dims", keep, h, axes)
}

// stretchedAxes returns the axes of the broadcast of two shapes along which the first may have been repeated, and how
// many it lacks in front. It returns false if that depends on what is unknown.
func stretchedAxes(shape, other dense.Shape) (axes []int, lacking int, ok bool) {
	if !shape.HasRank() || !other.HasRank() {
		return nil, 0, false
	}
	rank := max(len(shape), len(other))
	lacking = rank - len(shape)
	for axis := range rank {
		at := axis - (rank - len(other))
		switch stretches := at >= 0 && other[at] != 1; {
		case axis < lacking, stretches && shape[axis-lacking] == 1:
			axes = append(axes, axis)
		case stretches && shape[axis-lacking] == dense.Unknown:
			return nil, 0, false
		}
	}
	return axes, lacking, true
}

// unbroadcast sums g, which has the shape that x and other broadcast to, down to the shape of x.
func unbroadcast(s *eager.Scope, g, x, other *eager.Handle) *eager.Handle {
	if x == other {
		return g
	}
	return sumDown(s, g, x, staticShape(x), staticShape(other))
}

// sumDown is unbroadcast for shapes that may be just the first sizes of x and the other, such as batches of matrices.
func sumDown(s *eager.Scope, g, x *eager.Handle, shape, other dense.Shape) *eager.Handle {
	axes, lacking, ok := stretchedAxes(shape, other)
	switch {
	case !ok:
		sizes := shapeOf(s, x)
		return raw.Reshape(s, sumOver(s, g, execute(s, "BroadcastGradientArgs", sizes, shapeOf(s, g)), true), sizes)
	case len(axes) == 0:
		return g
	case lacking == 0 || lacking == len(axes):
		return sumOver(s, g, axes, lacking == 0)
	}
	return executeWith(s, "Squeeze", "squeeze_dims", axes[:lacking], sumOver(s, g, axes, true))
}

// keptAxes returns h, which has the shape of a reduction of x, with a size of one for each axis that was reduced.
func keptAxes(s *eager.Scope, h, x, axes *eager.Handle) *eager.Handle {
	reduced, ok := staticAxes(axes, staticShape(x))
	if !ok {
		list := flattened(s, frontAxes(s, axes, x))
		places, sizes := []*eager.Handle{axesOf(s, x), list}, []*eager.Handle{shapeOf(s, x), raw.OnesLike(s, list)}
		return raw.Reshape(s, h, raw.DynamicStitch(s, places, sizes))
	}
	shape := staticShape(x).Clone()
	for _, axis := range reduced {
		shape[axis] = 1
	}
	if reshapesAlone(shape) {
		return raw.Reshape(s, h, []int(shape))
	}
	slices.Sort(reduced)
	for _, axis := range slices.Compact(reduced) {
		h = raw.ExpandDims(s, h, axis)
	}
	return h
}
