package list

import (
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

// tensorArray is TensorFlow 1's list, which is changed in place and lives for one run.
type tensorArray struct {
	dtype dense.DType
	// consumed says that a read clears the element, and uniform that the first write fixes the shape.
	consumed, uniform bool
	add               variant.Adder // Set in a gradient, whose elements sum what is written to them.

	mu            sync.Mutex
	shape         dense.Shape
	grows, closed bool
	gone          bool
	elements      []element
	gradients     map[string]*tensorArray
}

type element struct {
	value *dense.Tensor
	shape dense.Shape // Valid if sized. It outlasts the value, and without one reads as zeros.

	sized, written, read, cleared bool
}

// Reset implements resource.Resetter: the array's step has ended.
func (a *tensorArray) Reset() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	had := !a.gone
	a.elements, a.gradients, a.gone = nil, nil, true
	return had
}

// grow makes the array at least n long.
func (a *tensorArray) grow(c *ops.Call, n int) error {
	const elementBytes = 40
	if missing := n - len(a.elements); missing > 0 {
		if err := c.Spend(dense.MulSizes(missing, elementBytes)); err != nil {
			return err
		}
		a.elements = append(a.elements, make([]element, missing)...)
	}
	return nil
}

func (a *tensorArray) at(index int) (*element, error) {
	if index < 0 || index >= len(a.elements) {
		return nil, ops.Invalidf("a tensor array of %d elements has no element %d", len(a.elements), index)
	}
	return &a.elements[index], nil
}

func (a *tensorArray) write(c *ops.Call, index int, t *dense.Tensor) error {
	if a.grows && index >= len(a.elements) {
		if err := a.grow(c, index+1); err != nil {
			return err
		}
	}
	e, err := a.at(index)
	switch {
	case err != nil:
		return err
	case !a.shape.Compatible(t.Shape()):
		return ops.Invalidf("a tensor array of the element shape %v can't hold %v", a.shape, t.Shape())
	case e.read:
		return ops.Invalidf("element %d can't be written, because it has been read", index)
	case e.written && a.add == nil:
		return ops.Invalidf("element %d can't be written twice", index)
	case e.sized && !e.shape.Equal(t.Shape()):
		return ops.Invalidf("element %d has the shape %v, to which %v can't be added", index, e.shape, t.Shape())
	case e.value != nil:
		e.value, err = variant.Sum(e.value, t, a.add, c.Spend)
		return err
	case a.uniform:
		a.shape = t.Shape()
	}
	*e = element{value: t.Keep(), shape: t.Shape(), sized: true, written: true}
	return nil
}

func (a *tensorArray) writer(c *ops.Call) func(index int, t *dense.Tensor) error {
	return func(index int, t *dense.Tensor) error { return a.write(c, index, t) }
}

// take returns an element's value, which is zeros if it was never written.
func (a *tensorArray) take(index int) (*dense.Tensor, error) {
	e, err := a.at(index)
	switch {
	case err != nil:
		return nil, err
	case e.cleared:
		return nil, ops.Invalidf("element %d can't be read twice, because clear_after_read is set", index)
	case !e.sized && !a.shape.Known():
		return nil, ops.Invalidf("element %d was never written, and the element shape %v leaves sizes open",
			index, a.shape)
	case !e.sized:
		e.shape, e.sized = a.shape, true
	}
	value := e.value
	if e.read = true; a.consumed {
		e.value, e.cleared = nil, true
	}
	if value == nil {
		return dense.New(a.dtype, e.shape)
	}
	return value, nil
}

// gradient returns the array in which a source of gradients sums those of a's elements, whose shapes get a prefix.
func (a *tensorArray) gradient(source string, prefix dense.Shape, add variant.Adder) *tensorArray {
	if g := a.gradients[source]; g != nil {
		return g
	}
	prefixed := func(shape dense.Shape) dense.Shape {
		if !shape.HasRank() {
			return shape
		}
		return append(prefix.Clone(), shape...)
	}
	g := &tensorArray{dtype: a.dtype, consumed: true, uniform: a.uniform, add: add, shape: prefixed(a.shape)}
	g.elements = make([]element, len(a.elements))
	for i, e := range a.elements {
		if e.sized {
			g.elements[i] = element{shape: prefixed(e.shape), sized: true}
		}
	}
	if a.gradients == nil {
		a.gradients = map[string]*tensorArray{}
	}
	a.gradients[source], a.grows = g, false
	return g
}
