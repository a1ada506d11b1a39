package list

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// known returns a copy of what is known of the list in input 0, which may be nothing.
func known(s *ops.Shapes) *ops.ListInfo {
	info := ops.ListInfo{Len: dense.Unknown, Item: dense.AnyShape()}
	if given := s.List(0); given != nil {
		info = *given
	}
	return &info
}

// knownSize returns the constant in input i, or Unknown if there is none or it is no size.
func knownSize(s *ops.Shapes, i int) int {
	if t := s.Peek(i); t != nil && t.Len() == 1 {
		return max(t.Int(0), dense.Unknown)
	}
	return dense.Unknown
}

// knownShape returns what is known of the element_shape in input i.
func knownShape(s *ops.Shapes, i int) dense.Shape {
	if t := s.Peek(i); t != nil {
		if shape, err := partialShape(t); err == nil {
			return shape
		}
	} else if dims := s.In(i); dims.Rank() == 1 {
		return dense.OfRank(dims[0])
	}
	return dense.AnyShape()
}

// knownItem is the shape of one item, read with the element_shape in input i. That binds only an unset item.
func knownItem(s *ops.Shapes, info *ops.ListInfo, i int) dense.Shape {
	merged, ok := info.Item.Merge(knownShape(s, i))
	if info.Blank || !ok {
		return merged
	}
	return info.Item
}

// knownStack is the shape of count items, stacked with the element_shape in input i.
func knownStack(s *ops.Shapes, count, i int) dense.Shape {
	item, _ := known(s).Item.Merge(knownShape(s, i))
	return withFirst(count, item)
}

func withFirst(size int, rest dense.Shape) dense.Shape {
	if !rest.HasRank() {
		return rest
	}
	return slices.Concat(dense.Shape{size}, rest)
}

// cutFirst returns the first size of a partly known shape, and the others.
func cutFirst(shape dense.Shape) (int, dense.Shape) {
	if shape.Rank() < 1 {
		return dense.Unknown, dense.AnyShape()
	}
	return shape[0], shape[1:]
}
