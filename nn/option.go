package nn

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/op"
)

// Option changes a default of a layer. Each layer says which it takes, and any other is an error.
type Option struct {
	name  string
	apply func(*settings)
}

type settings struct {
	activation                 Func
	initializer                Initializer
	unbiased, causal           bool
	stride                     int
	padding                    op.Padding
	epsilon, momentum, dropout float64
}

// newLayer returns the part of w for a layer, and its settings. It takes the options whose names are listed.
func newLayer(w *Weights, name string, options []Option, takes string, sizes ...int) (*Weights, settings) {
	w = w.In(name)
	c := settings{stride: 1, padding: op.Valid, epsilon: 1e-3, momentum: 0.99}
	for _, option := range options {
		if option.apply == nil {
			continue
		}
		taken := slices.Contains(strings.Fields(takes), option.name)
		if w.require(taken, "it takes %s, and not the option %q", takes, option.name); taken {
			option.apply(&c)
		}
	}
	w.require(len(sizes) == 0 || slices.Min(sizes) > 0, "want positive sizes, got %v", sizes)
	w.require(c.stride > 0, "want a positive stride, got %d", c.stride)
	w.require(c.padding == op.Valid || c.padding == op.Same, "want op.Valid or op.Same, got %q", c.padding)
	w.require(c.epsilon >= 0, "want an epsilon of 0 or more, got %v", c.epsilon)
	w.require(c.momentum >= 0 && c.momentum <= 1, "want a momentum from 0 to 1, got %v", c.momentum)
	return w, c
}

func (c settings) initializerOr(usual Initializer) Initializer {
	if c.initializer == nil {
		return usual
	}
	return c.initializer
}

// WithActivation applies a function, such as [op.Relu], to the result.
func WithActivation(f Func) Option {
	return Option{"WithActivation", func(c *settings) { c.activation = f }}
}

// WithInitializer says how kernels and tables start.
func WithInitializer(initializer Initializer) Option {
	return Option{"WithInitializer", func(c *settings) { c.initializer = initializer }}
}

// WithoutBias leaves the bias out.
func WithoutBias() Option { return Option{"WithoutBias", func(c *settings) { c.unbiased = true }} }

// WithStride moves a filter so many pixels at a time, in place of 1.
func WithStride(stride int) Option {
	return Option{"WithStride", func(c *settings) { c.stride = stride }}
}

// WithPadding replaces [op.Valid].
func WithPadding(padding op.Padding) Option {
	return Option{"WithPadding", func(c *settings) { c.padding = padding }}
}

// WithEpsilon is what a normalisation adds to the variance, in place of 0.001.
func WithEpsilon(epsilon float64) Option {
	return Option{"WithEpsilon", func(c *settings) { c.epsilon = epsilon }}
}

// WithMomentum is how much of their value moving statistics keep at each step, in place of 0.99.
func WithMomentum(momentum float64) Option {
	return Option{"WithMomentum", func(c *settings) { c.momentum = momentum }}
}

// WithDropout drops that share of the attention weights in training.
func WithDropout(rate float64) Option {
	return Option{"WithDropout", func(c *settings) { c.dropout = rate }}
}

// WithCausalMask keeps each position from attending to later ones.
func WithCausalMask() Option { return Option{"WithCausalMask", func(c *settings) { c.causal = true }} }
