package nn

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

// Dropout sets a random share of the elements to zero in training, and scales up the others to keep the mean.
type Dropout struct {
	owner
	rate   float64
	random *op.Random
}

// NewDropout takes the share to drop, which is at least 0 and less than 1. Its variable is the state of its generator.
func NewDropout(w *Weights, name string, rate float64) *Dropout {
	w = w.In(name)
	w.require(rate >= 0 && rate < 1, "want a rate of at least 0 and less than 1, got %v", rate)
	return &Dropout{owner{w}, rate, w.NewRandom("random")}
}

// Apply implements [Layer].
func (l *Dropout) Apply(s *eager.Scope, x eager.Operand, mode Mode) *eager.Handle {
	h := l.input(s, x, true)
	if mode == Inference || l.rate == 0 || h.Err() != nil {
		return h
	}
	kept := op.GreaterEqual(s, l.random.Uniform(s, tensor.Float32, sizesOf(s, h)...), l.rate)
	return op.Where(s, kept, op.Mul(s, h, 1/(1-l.rate)), 0)
}
