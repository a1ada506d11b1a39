package variant

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Optional is either some Heap tensors or, if Values is nil, nothing.
type Optional struct{ Values []*dense.Tensor }

// Ragged is a ragged tensor: Heap values, and the row splits that divide them, outermost first.
type Ragged struct {
	Splits [][]int64
	Values *dense.Tensor
}

// Adder adds the elements of src to those of dst, which has the same shape and a dtype that is not Variant.
type Adder func(dst, src *dense.Tensor) error

// Spender returns an error if so many bytes more can't be had. Variants that share their parts take far more memory
// when they are added or zeroed.
type Spender func(bytes int) error

// walk is a place among nested variants.
type walk struct {
	spend Spender
	depth int
}

// enter accounts for a tensor like t, and returns the place inside it.
func (w walk) enter(t *dense.Tensor) (walk, error) {
	const overhead = 128 // Of a header and of what holds it.
	if w.depth == maxDepth && t.DType() == dense.Variant {
		return w, status.Errorf(status.InvalidArgument, "variants are nested more than %d deep", maxDepth)
	}
	return walk{w.spend, w.depth + 1}, w.spend(overhead + dense.SizeOf(t.DType(), t.Shape()))
}

// maxDepth bounds how deeply variants may hold each other where they are added or zeroed.
const maxDepth = 64

// Zeros returns the Heap tensor that changes nothing when it is added to t, whose dtype may be Variant.
func Zeros(t *dense.Tensor, spend Spender) (*dense.Tensor, error) {
	return zeros(t, walk{spend: spend})
}

func zeros(t *dense.Tensor, at walk) (_ *dense.Tensor, err error) {
	if at, err = at.enter(t); err != nil {
		return nil, err
	}
	out := dense.Like(t)
	if t.DType() != dense.Variant {
		return out, nil
	}
	for i, boxed := range dense.Data[any](t) {
		if dense.Data[any](out)[i], err = zeroOf(boxed, at); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func zeroOf(boxed any, at walk) (_ any, err error) {
	switch v := boxed.(type) {
	case nil:
		return nil, nil
	case *List:
		return v.mapped(v.shape, func(i int) (*dense.Tensor, error) {
			if item, ok := v.Item(i); ok {
				return zeros(&item, at)
			}
			return nil, nil
		})
	case *Optional:
		values := slices.Clone(v.Values)
		for i := 0; i < len(values) && err == nil; i++ {
			values[i], err = zeros(values[i], at)
		}
		return &Optional{values}, err
	case *Ragged:
		values, err := zeros(v.Values, at)
		return &Ragged{v.Splits, values}, err
	}
	return nil, status.Errorf(status.InvalidArgument, "a variant of type %T has no zero", boxed)
}

// Sum returns a+b as a Heap tensor. They must have one shape and one dtype, which may be Variant.
func Sum(a, b *dense.Tensor, add Adder, spend Spender) (*dense.Tensor, error) {
	return sum(a, b, add, walk{spend: spend})
}

func sum(a, b *dense.Tensor, add Adder, at walk) (_ *dense.Tensor, err error) {
	if a.DType() != b.DType() || !a.Shape().Equal(b.Shape()) {
		return nil, status.Errorf(status.InvalidArgument, "%s and %s can't be added", a.String(), b.String())
	}
	if at, err = at.enter(a); err != nil {
		return nil, err
	}
	out := a.Clone()
	if a.DType() != dense.Variant {
		return out, add(out, b)
	}
	boxes := dense.Data[any](out)
	for i, boxed := range dense.Data[any](b) {
		if boxes[i], err = sumOf(boxes[i], boxed, add, at); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func sumOf(a, b any, add Adder, at walk) (_ any, err error) {
	if b == nil {
		return a, nil
	}
	switch x := a.(type) {
	case nil:
		return b, nil
	case *List:
		if y, ok := b.(*List); ok {
			return x.plus(y, add, at)
		}
	case *Optional:
		if y, ok := b.(*Optional); ok && len(x.Values) == len(y.Values) {
			values := slices.Clone(x.Values)
			for i := 0; i < len(values) && err == nil; i++ {
				values[i], err = sum(values[i], y.Values[i], add, at)
			}
			return &Optional{values}, err
		}
	case *Ragged:
		if y, ok := b.(*Ragged); ok && slices.EqualFunc(x.Splits, y.Splits, slices.Equal) {
			values, err := sum(x.Values, y.Values, add, at)
			return &Ragged{x.Splits, values}, err
		}
	}
	return nil, status.Errorf(status.InvalidArgument, "variants of the types %T and %T differ in structure", a, b)
}

func (l *List) plus(other *List, add Adder, at walk) (*List, error) {
	shape, ok := l.shape.Merge(other.shape)
	if ok && !shape.Equal(l.shape) {
		for item := range l.Shapes() {
			ok = ok && shape.Compatible(item)
		}
	}
	if !ok || l.dtype != other.dtype || l.length != other.length {
		return nil, status.Errorf(status.InvalidArgument, "lists of %d %v %v and of %d %v %v can't be added",
			l.length, l.dtype, l.shape, other.length, other.dtype, other.shape)
	}
	// The sum is a later version of l, so a loop that adds one item at a time doesn't rebuild the rest.
	total := new(*l)
	total.listType = &listType{l.dtype, shape, l.limit}
	for i := range other.length {
		y, ok := other.Item(i)
		if !ok {
			continue
		}
		item, err := new(y), error(nil)
		if x, ok := l.Item(i); ok {
			item, err = sum(&x, item, add, at)
		}
		if err == nil {
			total, err = total.Set(i, item)
		}
		if err != nil {
			return nil, err
		}
	}
	return total, nil
}

// mapped returns a list as long as l with the items that item gives. Nil leaves one unset.
func (l *List) mapped(shape dense.Shape, item func(i int) (*dense.Tensor, error)) (*List, error) {
	out := NewList(l.dtype, shape, l.limit)
	out.length = l.length
	for i := range l.length {
		t, err := item(i)
		if err == nil && t != nil {
			out, err = out.Set(i, t)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
