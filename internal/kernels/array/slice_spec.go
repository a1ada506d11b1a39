package array

import (
	"math/bits"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

// SliceSpec is the masks of StridedSlice and its kin. Bit i of each is about entry i of begin, end and strides.
type SliceSpec struct{ begin, end, ellipsis, newAxis, shrink uint32 }

// maxEntries is the most entries that the masks can describe.
const maxEntries = 32

// NewSliceSpec reads a node's masks.
func NewSliceSpec(n *ops.Node) SliceSpec {
	mask := func(name string) uint32 { return uint32(n.Int(name + "_mask")) }
	spec := SliceSpec{mask("begin"), mask("end"), mask("ellipsis"), mask("new_axis"), mask("shrink_axis")}
	if bits.OnesCount32(spec.ellipsis) > 1 {
		n.Invalidf("a slice may have one ellipsis, and ellipsis_mask is %#b", spec.ellipsis)
	}
	spec.newAxis &^= spec.ellipsis
	return spec
}

func has(mask uint32, entry int) bool { return mask>>entry&1 != 0 }

// bounds are the operands of a strided slice. A list that is not known is nil.
type bounds struct {
	entries             int
	begin, end, strides []int
}

// selection is what a strided slice takes from a tensor.
type selection struct {
	shape dense.Shape
	view  strided.View // It has meaning only if the tensor's shape and all the bounds are known.
	picks []pick
	// loose says that some size depends on a begin or an end.
	loose bool
}

// pick is an axis that an entry shrinks to one index.
type pick struct{ entry, size, stride int }

// offset returns the position of an index along the axis, in elements.
func (p pick) offset(index int) (int, error) {
	switch {
	case p.size == dense.Unknown:
		return 0, nil
	case index < -p.size || index >= p.size:
		return 0, ops.Invalidf("entry %d of the slice is the index %d, for an axis of size %d", p.entry, index, p.size)
	case index < 0:
		index += p.size
	}
	return index * p.stride, nil
}

// countEntries returns the length of begin, end and strides, which may be Unknown.
func countEntries(begin, end, strides dense.Shape) (int, error) {
	shape := dense.OfRank(1)
	for _, other := range [...]dense.Shape{begin, end, strides} {
		var ok bool
		if shape, ok = shape.Merge(other); !ok || shape[0] >= maxEntries {
			return 0, ops.Invalidf("begin, end and strides must be vectors of one length below %d, "+
				"and have the shapes %v, %v and %v", maxEntries, begin, end, strides)
		}
	}
	return shape[0], nil
}

// resolve works out as much of a selection as the shape, whose rank must be known, and the bounds decide.
func (spec SliceSpec) resolve(in dense.Shape, b bounds) (selection, error) {
	used := uint32(1)<<b.entries - 1
	indexed := b.entries - bits.OnesCount32((spec.ellipsis|spec.newAxis)&used)
	if indexed > len(in) {
		return selection{}, ops.Invalidf("the slice indexes %d axes of a tensor of shape %v", indexed, in)
	}
	room := len(in) + b.entries
	lists := make([]int, 2*room)
	sel := selection{shape: lists[:0:room], view: strided.View{Strides: lists[room:room]}}
	keep := func(size, stride int) {
		sel.shape, sel.view.Strides = append(sel.shape, size), append(sel.view.Strides, stride)
	}
	strides, axis := in.Strides(), 0
	for entry := range b.entries {
		switch {
		case has(spec.ellipsis, entry):
			for end := axis + len(in) - indexed; axis < end; axis++ {
				keep(in[axis], strides[axis])
			}
			continue
		case has(spec.newAxis, entry):
			keep(1, 0)
			continue
		case b.strides != nil && b.strides[entry] == 0:
			return selection{}, ops.Invalidf("strides must have no zero, and is %v", b.strides)
		case has(spec.shrink, entry):
			if err := sel.shrink(pick{entry, in[axis], strides[axis]}, b); err != nil {
				return selection{}, err
			}
		default:
			first, count, step := spec.span(entry, in[axis], b)
			sel.view.Offset += first * strides[axis]
			sel.loose = sel.loose || !has(spec.begin&spec.end, entry)
			keep(count, step*strides[axis])
		}
		axis++
	}
	for ; axis < len(in); axis++ {
		keep(in[axis], strides[axis])
	}
	return sel, nil
}

func (sel *selection) shrink(p pick, b bounds) error {
	if b.strides != nil && b.strides[p.entry] < 0 {
		return ops.Invalidf("entry %d of the slice is an index, so its stride must be positive, not %d",
			p.entry, b.strides[p.entry])
	}
	if b.begin == nil {
		sel.picks = append(sel.picks, p)
		return nil
	}
	offset, err := p.offset(b.begin[p.entry])
	sel.view.Offset += offset
	return err
}

// span returns the indices that an entry which is a range takes from an axis, by Python's rules. count may be Unknown.
func (spec SliceSpec) span(entry, size int, b bounds) (first, count, step int) {
	openBegin, openEnd := has(spec.begin, entry), has(spec.end, entry)
	if size == dense.Unknown || b.strides == nil || b.begin == nil && !openBegin || b.end == nil && !openEnd {
		return 0, dense.Unknown, 0
	}
	step = min(max(b.strides[entry], -size-1), size+1)
	low, high := 0, size
	first, last := low, high
	if step < 0 {
		low, high = -1, size-1
		first, last = high, low
	}
	clamp := func(index int) int {
		if index < 0 {
			index += size
		}
		return min(max(index, low), high)
	}
	if !openBegin {
		first = clamp(b.begin[entry])
	}
	if !openEnd {
		last = clamp(b.end[entry])
	}
	if step > 0 {
		return first, max(last-first+step-1, 0) / step, step
	}
	return first, max(first-last-step-1, 0) / -step, step
}

// selectFor resolves the slice whose bounds are inputs 1 to 3, as read gives them. The shape may be AnyShape.
// exact says that all the bounds were known.
func (spec SliceSpec) selectFor(s *ops.Shapes, in dense.Shape, read func(i int) *dense.Tensor) (
	sel selection, exact bool, err error,
) {
	entries, err := countEntries(s.In(1), s.In(2), s.In(3))
	if err != nil || entries == dense.Unknown || !in.HasRank() {
		return selection{shape: dense.AnyShape()}, false, err
	}
	exact = true
	list := func(i int) []int {
		if t := read(i); t != nil {
			return t.Ints()
		}
		exact = false
		return nil
	}
	sel, err = spec.resolve(in, bounds{entries, list(1), list(2), list(3)})
	return sel, exact, err
}

// spread returns the view that broadcasts a value of a known shape over the selection.
func (sel *selection) spread(value dense.Shape) (strided.View, error) {
	// As in NumPy, the value may have more axes than the slice if the extra ones have the size 1.
	for len(value) > len(sel.shape) && value[0] == 1 {
		value = value[1:]
	}
	if shape, ok := dense.Broadcast(value, sel.shape); !ok || !shape.Equal(sel.shape) {
		return strided.View{}, ops.Invalidf("a value of shape %v can't be broadcast to a slice of shape %v",
			value, sel.shape)
	}
	return broadcastView(value, len(sel.shape)), nil
}

// Assign overwrites a slice of dst with value, which is broadcast to it. On an error dst is unchanged.
func (spec SliceSpec) Assign(c *ops.Call, dst, begin, end, strides, value *dense.Tensor) error {
	entries, err := countEntries(begin.Shape(), end.Shape(), strides.Shape())
	if err != nil {
		return err
	}
	sel, err := spec.resolve(dst.Shape(), bounds{entries, begin.Ints(), end.Ints(), strides.Ints()})
	if err != nil || sel.shape.Len() == 0 {
		return err
	}
	src, err := sel.spread(value.Shape())
	if err == nil {
		strided.Plan(dst.DType(), sel.shape, sel.view, src).Run(c, dst, value)
	}
	return err
}
