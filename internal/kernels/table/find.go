package table

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// gatherer writes the values of the keys from first on. A key without a row gets the default that begins at
// defaultStep times its position.
type gatherer func(out, values, defaults *dense.Tensor, rows []int, first, width, defaultStep int)

func gather[T any](out, values, defaults *dense.Tensor, rows []int, first, width, defaultStep int) {
	dst, stored, fallback := dense.Data[T](out)[first*width:], dense.Data[T](values), dense.Data[T](defaults)
	for i, row := range rows {
		src, from := stored, row*width
		if row < 0 {
			src, from = fallback, (first+i)*defaultStep
		}
		if width == 1 {
			dst[i] = src[from]
		} else {
			copy(dst[i*width:][:width], src[from:])
		}
	}
}

func find(n *ops.Node) ops.Kernel {
	move := ops.BySize[gatherer](n.Out[0], gather[uint8], gather[uint16], gather[uint32], gather[uint64],
		gather[complex128], gather[string], gather[any])
	return ops.Kernel{State: ops.ReadOnly, Shape: func(s *ops.Shapes) error {
		f := &finder{move: move}
		if handle := s.Peek(0); handle != nil {
			if t, ok := handle.Boxed().(*table); ok {
				shape, err := t.valuesFor(s.In(1))
				if err != nil {
					return err
				}
				s.Set(0, shape)
				f.shaped = shape.Known()
			}
		}
		if s.Binding() {
			f.body = f.findRange
			s.Bind(onTable(f.run))
		}
		return nil
	}}
}

// finder is a look-up that is bound to the shapes of its operands.
type finder struct {
	move   gatherer
	shaped bool // The shape rule knew the table, so the output is there.
	body   func(c *ops.Call, lo, hi int)

	entries     *entries
	rows        []int
	defaultStep int
}

func (f *finder) run(c *ops.Call, t *table) error {
	keys, defaults := c.In[1], c.In[2]
	if err := t.checkTypes(keys.DType(), defaults.DType()); err != nil {
		return err
	}
	if !f.shaped {
		shape, err := t.valuesFor(keys.Shape())
		if err != nil {
			return err
		}
		if _, err := c.Alloc(0, shape...); err != nil {
			return err
		}
	}
	switch each := c.Out[0].Shape(); {
	case defaults.Shape().Equal(t.valueShape):
		f.defaultStep = 0
	case !defaults.Shape().Equal(each):
		return ops.Invalidf("default_value must have the shape %v or %v, and has %v",
			t.valueShape, each, defaults.Shape())
	case t.kind == mutable: // TensorFlow's other tables give every key the first default.
		f.defaultStep = t.valueShape.Len()
	default:
		f.defaultStep = 0
	}
	if err := t.refuseMarkers(keys); err != nil {
		return err
	}
	if f.entries = t.read(); f.entries == nil {
		return status.Errorf(status.FailedPrecondition, "table %q has not been initialised", t.name)
	}
	defer t.release()
	const probeCost = 24
	count := keys.Len() / f.entries.keys.width
	f.rows = slices.Grow(f.rows[:0], count)[:count]
	c.For(count, probeCost+f.entries.values.width, f.body)
	f.entries = nil
	return nil
}

func (f *finder) findRange(c *ops.Call, lo, hi int) {
	e, rows := f.entries, f.rows[lo:hi]
	e.locate(rows, c.In[1], lo)
	f.move(c.Out[0], e.values.data, c.In[2], rows, lo, e.values.width, f.defaultStep)
}
