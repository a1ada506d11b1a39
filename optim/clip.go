package optim

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// gradient is that of a whole variable, or if rows is not nil that of some distinct rows. Without values it is absent.
type gradient struct{ values, rows *eager.Handle }

func newGradient(s *eager.Scope, h *eager.Handle, byRows bool) gradient {
	indices, values, sparse := grad.Sparse(h)
	switch {
	case !sparse:
		return gradient{values: h}
	case !byRows:
		return gradient{values: raw.Identity(s, h)} // Makes it whole, once.
	}
	rows, places := raw.Unique(s, indices)
	return gradient{raw.UnsortedSegmentSum(s, values, places, op.Size(s, rows)), rows}
}

func withClip(limit float64, clip func(s *eager.Scope, gradients []gradient)) Option {
	return Option{func(c *settings) {
		c.require(limit > 0, "want a positive limit to clip at, got %v", limit)
		c.require(c.clip == nil, "gradients can be clipped in only one way")
		c.clip = clip
	}}
}

// WithClipValue keeps each element of the gradients between -limit and limit.
func WithClipValue(limit float64) Option {
	return withClip(limit, func(s *eager.Scope, gradients []gradient) {
		for i, g := range gradients {
			if g.values != nil {
				gradients[i].values = op.Clip(s, g.values, -limit, limit)
			}
		}
	})
}

// WithClipNorm scales each variable's gradient down to a Euclidean norm of at most limit.
func WithClipNorm(limit float64) Option {
	return withClip(limit, func(s *eager.Scope, gradients []gradient) {
		for i := range gradients {
			clipNorm(s, gradients[i:i+1], limit)
		}
	})
}

// WithClipGlobalNorm scales all gradients down by one factor, so that together they have a norm of at most limit.
func WithClipGlobalNorm(limit float64) Option {
	return withClip(limit, func(s *eager.Scope, gradients []gradient) { clipNorm(s, gradients, limit) })
}

func clipNorm(s *eager.Scope, gradients []gradient, limit float64) {
	var halfSquares []*eager.Handle
	for _, g := range gradients {
		if g.values != nil {
			halfSquares = append(halfSquares, op.Cast(s, raw.L2Loss(s, g.values), tensor.Float64))
		}
	}
	if halfSquares == nil {
		return
	}
	norm := op.Sqrt(s, op.Mul(s, raw.AddN(s, halfSquares), 2))
	factor := op.Minimum(s, op.Div(s, limit, norm), 1)
	for i, g := range gradients {
		if g.values != nil {
			gradients[i].values = op.Mul(s, g.values, op.Cast(s, factor, g.values.DType()))
		}
	}
}
