package ops

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/variant"
)

// Info is what is known of a tensor before a run.
type Info struct {
	DType dense.DType
	Shape dense.Shape
	Const *dense.Constant // Its value, or nil.
	List  *ListInfo       // The tensor list that it holds, or nil if nothing is known of one.
}

// ConstInfo describes a constant.
func ConstInfo(c *dense.Constant) Info {
	info := Info{DType: c.DType(), Shape: c.Shape(), Const: c}
	if c.DType() != dense.Variant || len(c.Shape()) != 0 {
		return info
	}
	if l, ok := c.Tensor().Boxed().(*variant.List); ok {
		info.List = &ListInfo{Len: l.Len(), Item: l.Shape(), Blank: true}
		for shape := range l.Shapes() {
			info.List = info.List.Holding(shape)
		}
	}
	return info
}

// ListInfo is what is known of a tensor list. It is never modified.
type ListInfo struct {
	Len int // May be Unknown.
	// Item fits every item that has been set. While Blank, it is the list's declared element shape.
	Item dense.Shape
	// Blank says that no item has been set.
	Blank bool
}

// Holding returns what is known of the list once an item of a partly known shape has been set.
func (a *ListInfo) Holding(item dense.Shape) *ListInfo {
	if a.Blank {
		item, _ = a.Item.Merge(item)
	} else {
		item = a.Item.Relax(item)
	}
	return &ListInfo{Len: a.Len, Item: item}
}

// Relax returns what holds for a tensor that may be either a or b.
func (a Info) Relax(b Info) Info {
	relaxed := Info{DType: a.DType, Shape: a.Shape.Relax(b.Shape), List: a.List.relax(b.List)}
	if a.Const == b.Const {
		relaxed.Const = a.Const
	}
	return relaxed
}

// Equal reports whether a and b say the same.
func (a Info) Equal(b Info) bool {
	sameList := a.List == b.List || a.List != nil && b.List != nil &&
		a.List.Len == b.List.Len && a.List.Blank == b.List.Blank && a.List.Item.Equal(b.List.Item)
	return a.DType == b.DType && a.Const == b.Const && a.Shape.Equal(b.Shape) && sameList
}

func (a *ListInfo) relax(b *ListInfo) *ListInfo {
	if a == nil || b == nil {
		return nil
	}
	relaxed := &ListInfo{Len: a.Len, Item: a.Item.Relax(b.Item), Blank: a.Blank && b.Blank}
	if a.Len != b.Len {
		relaxed.Len = dense.Unknown
	}
	// A blank list can be read only in a declared shape that is whole, so it agrees with any items that fit that.
	if a.Blank != b.Blank && a.Item.Compatible(b.Item) {
		filled := a
		if a.Blank {
			filled = b
		}
		relaxed.Item = filled.Item
	}
	return relaxed
}
