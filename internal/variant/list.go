// Package variant holds the values that tensors of dtype Variant carry: tensor lists, optionals and ragged tensors.
//
// They never change once made, so they can be shared between runs and goroutines.
package variant

import (
	"iter"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// List is a sequence of tensors of one dtype, some of which may be unset.
//
// A changed list shares a journal with the list it came from, and sees one more of its entries. So changing the
// latest version takes amortised constant time, and only going back to change an older one copies.
type List struct {
	*listType
	length int

	rows    *rows    // The items that the list began with, or nil.
	journal *journal // The items set since, or nil.
	seen    int      // How many of the journal's entries are part of this version.
}

type listType struct {
	dtype dense.DType
	shape dense.Shape
	limit int
}

// rows are the first count slices of a tensor along its first dimension.
type rows struct {
	whole        *dense.Tensor
	shape        dense.Shape
	count, width int
}

// NewList returns an empty list for items that fit a partly known shape. It can be pushed to limit items, or without
// end if that is negative.
func NewList(dtype dense.DType, shape dense.Shape, limit int) *List {
	return &List{listType: &listType{dtype, shape, limit}}
}

// Unstack returns the list of the slices of t, which has a rank of 1 or more, along its first dimension.
func Unstack(t *dense.Tensor, shape dense.Shape) (*List, error) {
	l, item := NewList(t.DType(), shape, -1), t.Shape()[1:]
	if err := l.admit(t.DType(), item); err != nil {
		return nil, err
	}
	l.length = t.Shape()[0]
	l.rows = &rows{whole: t.Keep(), shape: item, count: l.length, width: item.Len()}
	return l, checkLength(l.length)
}

// DType returns the dtype of the items.
func (l *List) DType() dense.DType { return l.dtype }

// Shape returns the declared shape of the items, which may be partly unknown.
func (l *List) Shape() dense.Shape { return l.shape }

// Limit returns the most items that the list can be pushed to, which is negative for no limit.
func (l *List) Limit() int { return l.limit }

// Len returns the number of items, set or not.
func (l *List) Len() int { return l.length }

// Item returns a header of the Heap tensor at a position below Len, and false if that item is unset.
func (l *List) Item(i int) (dense.Tensor, bool) {
	if l.journal != nil {
		if item, ok := l.journal.find(i, l.seen); ok {
			return item, true
		}
	}
	if l.rows != nil && i < l.rows.count {
		return l.rows.whole.Section(i*l.rows.width, l.rows.shape), true
	}
	return dense.Tensor{}, false
}

// Shapes yields the shape of each item that is set. It may skip repeats.
func (l *List) Shapes() iter.Seq[dense.Shape] {
	return func(yield func(dense.Shape) bool) {
		if l.journal == nil {
			if l.rows != nil && l.rows.count > 0 {
				yield(l.rows.shape)
			}
			return
		}
		for i := range l.length {
			if item, ok := l.Item(i); ok && !yield(item.Shape()) {
				return
			}
		}
	}
}

// Set returns the list with t at a position below Len.
func (l *List) Set(i int, t *dense.Tensor) (*List, error) {
	if i < 0 || i >= l.length {
		return nil, status.Errorf(status.InvalidArgument, "a list of %d items has no item %d", l.length, i)
	}
	return l.with(i, t)
}

// Push returns the list with t added at its end.
func (l *List) Push(t *dense.Tensor) (*List, error) {
	if l.limit >= 0 && l.length >= l.limit {
		return nil, status.Errorf(status.InvalidArgument, "the list is full, at %d items", l.limit)
	}
	return l.with(l.length, t)
}

func (l *List) with(i int, t *dense.Tensor) (*List, error) {
	if err := l.admit(t.DType(), t.Shape()); err != nil {
		return nil, err
	}
	if l.journal != nil {
		if next := l.journal.extend(l, i, t); next != nil {
			return next, nil
		}
	}
	fresh := l.compacted()
	return fresh.journal.extend(fresh, i, t), nil
}

// Resize returns the list cut to n items, or extended with unset ones.
func (l *List) Resize(n int) (*List, error) {
	if err := checkLength(n); err != nil {
		return nil, err
	}
	resized := *l
	if n > l.length && l.journal != nil && l.journal.reaches(l.length) {
		resized = *l.compacted() // Items that were cut off must not come back.
	}
	if resized.length = n; l.rows != nil && l.rows.count > n {
		cut := *l.rows
		cut.count, resized.rows = n, &cut
	}
	return &resized, nil
}

// compacted returns an equal list with a journal of its own, which holds only what the list can see.
func (l *List) compacted() *List {
	fresh := *l
	fresh.journal = new(journal)
	if l.journal != nil {
		fresh.journal.inherit(l)
	}
	fresh.seen = len(fresh.journal.entries)
	return &fresh
}

func (l *List) admit(dtype dense.DType, shape dense.Shape) error {
	if dtype != l.dtype || !l.shape.Compatible(shape) {
		return status.Errorf(status.InvalidArgument, "a list of %v %v can't hold %v %v", l.dtype, l.shape, dtype, shape)
	}
	return nil
}

// checkLength refuses a list whose journal's index could not be allocated.
func checkLength(n int) error {
	if n < 0 {
		return status.Errorf(status.InvalidArgument, "a list can't have %d items", n)
	}
	return dense.CheckSize(dense.Variant, dense.Shape{n})
}
