package dense

import (
	"slices"
	"sync"
)

// Layout is a lossless rearrangement of float32 elements into as many. Its values must be comparable.
type Layout interface {
	Pack(dst, src []float32)
	Unpack(dst, src []float32)
}

// Constant is a value that never changes, such as a weight, with the other forms that kernels make of it. If only
// kernels that pack it have used it, the packed form is the one copy in memory. It is safe for concurrent use.
type Constant struct {
	dtype DType
	shape Shape

	mu      sync.Mutex
	plain   *Tensor // Nil while the value exists only packed.
	exposed bool    // Something else may refer to plain's buffer.
	packed  []packedForm
	derived []derivedForm
}

type packedForm struct {
	layout Layout
	data   []float32
}

type derivedForm struct{ key, value any }

// maxForms bounds the packed forms of a constant, and the derived ones. A plan keeps those that it uses alive.
const maxForms = 4

// Share returns a constant with t's value. Others may go on reading t.
func Share(t *Tensor) *Constant {
	return &Constant{dtype: t.dtype, shape: t.shape, plain: t.Keep(), exposed: true}
}

// Adopt returns a constant that takes over a Heap tensor which nothing else refers to.
func Adopt(t *Tensor) *Constant { return &Constant{dtype: t.dtype, shape: t.shape, plain: t} }

// DType returns the type of the elements.
func (c *Constant) DType() DType { return c.dtype }

// Shape returns the shape, which must not be modified.
func (c *Constant) Shape() Shape { return c.shape }

// Tensor returns the value, which from then on stays in memory in its plain form.
func (c *Constant) Tensor() *Tensor {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.plain, c.exposed = c.unpacked(), true
	return c.plain
}

// Inspect lends the value to read, which must neither keep it nor call c's methods.
func (c *Constant) Inspect(read func(t *Tensor)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lent Tensor
	lent.Borrow(c.unpacked())
	read(&lent)
}

func (c *Constant) unpacked() *Tensor {
	if c.plain != nil {
		return c.plain
	}
	t := Wrap(Float32, AlignedFloats(c.shape.Len()), c.shape)
	c.packed[0].layout.Unpack(Data[float32](t), c.packed[0].data)
	return t
}

// staging holds the copy that packing in place reads from. Reusing it spares a load most of its page faults.
var staging = sync.Pool{New: func() any { return new(Buffer) }}

// Packed returns the elements of a float32 constant in a layout. The result is shared, and must not be modified.
func (c *Constant) Packed(layout Layout) []float32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, form := range c.packed {
		if form.layout == layout {
			return form.data
		}
	}
	source := *c.unpacked()
	data := Data[float32](&source)
	if c.exposed {
		data = AlignedFloats(len(data))
	} else {
		home := staging.Get().(*Buffer)
		defer staging.Put(home)
		source.Lodge(home)
		copy(Data[float32](&source), data)
		c.plain = nil
	}
	layout.Pack(data, Data[float32](&source))
	c.packed = appendBounded(c.packed, packedForm{layout, data})
	return data
}

// Derived returns what build made of c's value for a comparable key, and calls it if that is not in c's small
// cache. build is bound by the rules of Inspect.
func Derived[V any](c *Constant, key any, build func(t *Tensor) V) V {
	return Remembered(c, key, func() V {
		var lent Tensor
		lent.Borrow(c.unpacked())
		return build(&lent)
	})
}

// Remembered is Derived for what is made of a packed form that the caller already has.
func Remembered[V any](c *Constant, key any, build func() V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, form := range c.derived {
		if form.key == key {
			return form.value.(V)
		}
	}
	value := build()
	c.derived = appendBounded(c.derived, derivedForm{key, value})
	return value
}

func appendBounded[T any](forms []T, form T) []T {
	if len(forms) == maxForms {
		forms = slices.Delete(forms, 0, 1)
	}
	return append(forms, form)
}
