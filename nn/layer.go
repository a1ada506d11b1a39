package nn

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Mode tells the layers that behave differently while they learn whether they do. It is an argument, and not a
// setting, because a trace would go on using the setting that it first saw.
type Mode bool

const (
	// Inference drops nothing, normalises by the moving statistics and changes no variable.
	Inference Mode = false
	// Training applies dropout, and normalises by the batch's statistics, which the moving ones then follow.
	Training Mode = true
)

// Layer is a step from one tensor to another.
type Layer interface {
	Apply(s *eager.Scope, x eager.Operand, mode Mode) *eager.Handle
}

// Sequential applies its layers in order.
type Sequential []Layer

// Apply implements [Layer].
func (layers Sequential) Apply(s *eager.Scope, x eager.Operand, mode Mode) *eager.Handle {
	h := s.Handle(x)
	for i, layer := range layers {
		if layer == nil {
			return invalidf("layer %d of a Sequential is nil", i)
		}
		h = layer.Apply(s, h, mode)
	}
	return h
}

// Func is a function of ops as a layer, such as nn.Func(op.Relu). A nil one changes nothing.
type Func func(s *eager.Scope, x eager.Operand) *eager.Handle

// Apply implements [Layer].
func (f Func) Apply(s *eager.Scope, x eager.Operand, _ Mode) *eager.Handle {
	if f == nil {
		return s.Handle(x)
	}
	return f(s, x)
}

// Flatten returns a layer that makes one axis of all but the first.
func Flatten() Func {
	return func(s *eager.Scope, x eager.Operand) *eager.Handle {
		h := s.Handle(x)
		if shape := dense.Shape(h.Shape()); len(shape) > 0 && shape[1:].Known() {
			return op.Reshape(s, h, op.Dim(s, h, 0), shape[1:].Len())
		}
		return op.Reshape(s, h, op.Dim(s, h, 0), op.Prod(s, op.Slice(s, op.Shape(s, h), "1:")))
	}
}

// owner gives a layer the lists of its own variables.
type owner struct{ weights *Weights }

// Trainable returns the layer's part of [Weights.Trainable].
func (o owner) Trainable() []*eager.Variable { return o.weights.Trainable() }

// Variables returns the layer's part of [Weights.Variables].
func (o owner) Variables() map[string]*eager.Variable { return o.weights.Variables() }

// input returns an operand as a handle, which is poisoned if the layer could not be made, or if the shape is not
// the wanted one, where -1 is any size. If anyRank is set, there may be more axes in front.
func (o owner) input(s *eager.Scope, x eager.Operand, anyRank bool, want ...int) *eager.Handle {
	if o.weights == nil {
		return invalidf("a layer must come from its New function")
	}
	if o.weights.fault != nil {
		return eager.Poison(o.weights.fault)
	}
	h := s.HandleAs(x, tensor.Float32)
	got, front := h.Shape(), ""
	last := got
	if anyRank {
		last, front = got[max(len(got)-len(want), 0):], " at its end"
	}
	if !compatible(last, want) {
		return invalidf("layer %s: want the shape %v%s, got %v", o.weights.name(), tensor.Shape(want), front, got)
	}
	return h
}

// compatible reports whether two shapes can be equal.
func compatible(a, b tensor.Shape) bool {
	return a == nil || b == nil || dense.Shape(a).Compatible(dense.Shape(b))
}

func invalidf(format string, args ...any) *eager.Handle {
	return eager.Poison(status.Errorf(status.InvalidArgument, format, args...))
}

// sizesOf returns the sizes of h one by one, so that a trace keeps those that it knows.
func sizesOf(s *eager.Scope, h *eager.Handle) []eager.Operand {
	shape := h.Shape()
	if shape == nil {
		return []eager.Operand{op.Shape(s, h)}
	}
	sizes := make([]eager.Operand, len(shape))
	for axis, size := range shape {
		if sizes[axis] = size; size < 0 {
			sizes[axis] = op.Dim(s, h, axis)
		}
	}
	return sizes
}
