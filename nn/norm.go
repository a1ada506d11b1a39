package nn

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// BatchNorm gives each channel of [batch, ..., channels] the mean 0 and the variance 1, then scales and shifts it.
type BatchNorm struct {
	owner
	Gamma, Beta                *eager.Variable // The scale and the shift.
	MovingMean, MovingVariance *eager.Variable // Not trained: they follow the batches.

	channels int
	settings settings
}

// NewBatchNorm takes [WithMomentum] and [WithEpsilon].
func NewBatchNorm(w *Weights, name string, channels int, options ...Option) *BatchNorm {
	w, c := newLayer(w, name, options, "WithMomentum WithEpsilon", channels)
	s := w.store.scope
	return &BatchNorm{
		owner{w}, w.New("gamma", Constant(1), channels), w.New("beta", Constant(0), channels),
		w.NewState("moving_mean", op.Zeros(s, tensor.Float32, channels)),
		w.NewState("moving_variance", op.Ones(s, tensor.Float32, channels)), channels, c,
	}
}

// Apply implements [Layer].
func (l *BatchNorm) Apply(s *eager.Scope, x eager.Operand, mode Mode) *eager.Handle {
	h := l.input(s, x, true, -1, l.channels)
	if mode == Inference {
		// The compiler folds a scale and a shift into the product or the convolution before them.
		scale := op.Mul(s, op.Rsqrt(s, op.Add(s, l.MovingVariance, l.settings.epsilon)), l.Gamma)
		return op.Add(s, op.Mul(s, h, scale), op.Sub(s, l.Beta, op.Mul(s, l.MovingMean, scale)))
	}
	y, mean, variance, _, _, _ := raw.FusedBatchNormV3(s, op.Reshape(s, h, -1, 1, 1, l.channels), l.Gamma, l.Beta,
		[]float32{}, []float32{}, raw.WithEpsilon(float32(l.settings.epsilon)))
	if y.Err() != nil {
		return y
	}
	// The op's variance has Bessel's correction, which Keras's lacks.
	count := op.Cast(s, op.FloorDiv(s, op.Size(s, h), l.channels), tensor.Float32)
	l.follow(s, l.MovingMean, mean)
	l.follow(s, l.MovingVariance, op.Mul(s, variance, op.Div(s, op.Sub(s, count, 1), count)))
	return op.Reshape(s, y, sizesOf(s, h)...)
}

func (l *BatchNorm) follow(s *eager.Scope, moving *eager.Variable, batch *eager.Handle) {
	momentum := l.settings.momentum
	moving.Assign(s, op.Add(s, op.Mul(s, moving, momentum), op.Mul(s, batch, 1-momentum)))
}

// LayerNorm gives each row of [..., width] the mean 0 and the variance 1, then scales and shifts its elements.
type LayerNorm struct {
	owner
	Gamma, Beta *eager.Variable // The scale and the shift.

	width   int
	epsilon float64
}

// NewLayerNorm takes [WithEpsilon].
func NewLayerNorm(w *Weights, name string, width int, options ...Option) *LayerNorm {
	w, c := newLayer(w, name, options, "WithEpsilon", width)
	return &LayerNorm{owner{w}, w.New("gamma", Constant(1), width), w.New("beta", Constant(0), width), width, c.epsilon}
}

// Apply implements [Layer]. The compiler makes one kernel of its ops.
func (l *LayerNorm) Apply(s *eager.Scope, x eager.Operand, _ Mode) *eager.Handle {
	h := l.input(s, x, true, l.width)
	centered := op.Sub(s, h, op.Mean(s, h, -1, op.KeepDims))
	variance := op.Mean(s, op.Square(s, centered), -1, op.KeepDims)
	normal := op.Mul(s, centered, op.Rsqrt(s, op.Add(s, variance, l.epsilon)))
	return op.Add(s, op.Mul(s, normal, l.Gamma), l.Beta)
}
