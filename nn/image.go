package nn

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
)

// Conv2D slides square filters over images: it turns [batch, height, width, in] into [batch, rows, columns, out].
type Conv2D struct {
	owner
	Kernel *eager.Variable // [size, size, in, out]
	Bias   *eager.Variable // [out], or nil.

	in       int
	settings settings
}

// NewConv2D takes [WithStride], [WithPadding], [WithActivation], [WithInitializer] and [WithoutBias].
func NewConv2D(w *Weights, name string, in, out, size int, options ...Option) *Conv2D {
	const takes = "WithStride WithPadding WithActivation WithInitializer WithoutBias"
	w, c := newLayer(w, name, options, takes, in, out, size)
	kernel := w.New("kernel", c.initializerOr(GlorotUniform()), size, size, in, out)
	return &Conv2D{owner{w}, kernel, newBias(w, c, out), in, c}
}

// Apply implements [Layer].
func (l *Conv2D) Apply(s *eager.Scope, images eager.Operand, mode Mode) *eager.Handle {
	h := op.Conv2D(s, l.input(s, images, false, -1, -1, -1, l.in), l.Kernel, l.settings.stride, l.settings.padding)
	return l.settings.activation.Apply(s, addBias(s, h, l.Bias), mode)
}

// MaxPool2D returns a layer that keeps the greatest element of each square of size by size pixels, and drops what
// is left over at the edges. [op.MaxPool2D] has other strides and padding.
func MaxPool2D(size int) Func {
	return func(s *eager.Scope, x eager.Operand) *eager.Handle { return op.MaxPool2D(s, x, size, size, op.Valid) }
}

// AvgPool2D is like [MaxPool2D] for the mean.
func AvgPool2D(size int) Func {
	return func(s *eager.Scope, x eager.Operand) *eager.Handle { return op.AvgPool2D(s, x, size, size, op.Valid) }
}

// GlobalAvgPool2D returns a layer that turns [batch, height, width, channels] into its means [batch, channels].
func GlobalAvgPool2D() Func {
	return func(s *eager.Scope, x eager.Operand) *eager.Handle { return op.Mean(s, x, 1, 2) }
}
