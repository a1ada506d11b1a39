package optim

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
)

// NewSGD returns an optimiser that moves each variable by its gradient times the rate. It also takes [WithMomentum]
// and [WithNesterov]. Without momentum, a sparse gradient costs only as much as its rows.
func NewSGD(s *eager.Scope, variables []*eager.Variable, rate float64, options ...Option) *Optimizer {
	c := newSettings("SGD", rate, options)
	if c.momentum == 0 {
		return newOptimizer(s, variables, c, method{byRows: true, prepare: descend})
	}
	prepare := func(s *eager.Scope, rate, _ *eager.Handle) update {
		momentum := s.HandleAs(c.momentum, rate.DType())
		return func(v *eager.Variable, slots []*eager.Variable, g gradient) {
			raw.ResourceApplyKerasMomentum(s, v, slots[0], rate, g.values, momentum, raw.WithUseNesterov(c.nesterov))
		}
	}
	return newOptimizer(s, variables, c, method{slots: []string{"momentum"}, prepare: prepare})
}

func descend(s *eager.Scope, rate, _ *eager.Handle) update {
	return func(v *eager.Variable, _ []*eager.Variable, g gradient) {
		if g.rows != nil {
			raw.ResourceScatterSub(s, v, g.rows, op.Mul(s, g.values, rate))
		} else {
			raw.ResourceApplyGradientDescent(s, v, rate, g.values)
		}
	}
}

// NewAdam returns an optimiser that moves each element by the moving mean of its gradient, over the root of the moving
// mean of its square. It also takes [WithBetas] and [WithEpsilon]. A usual rate is 0.001.
func NewAdam(s *eager.Scope, variables []*eager.Variable, rate float64, options ...Option) *Optimizer {
	c := newSettings("Adam", rate, options)
	prepare := func(s *eager.Scope, rate, steps *eager.Handle) update {
		dtype := rate.DType()
		beta1, beta2, epsilon := s.HandleAs(c.beta1, dtype), s.HandleAs(c.beta2, dtype), s.HandleAs(c.epsilon, dtype)
		count := op.Cast(s, op.Add(s, steps, 1), dtype)
		power1, power2 := op.Pow(s, beta1, count), op.Pow(s, beta2, count)
		return func(v *eager.Variable, slots []*eager.Variable, g gradient) {
			raw.ResourceApplyAdam(s, v, slots[0], slots[1], power1, power2, rate, beta1, beta2, epsilon, g.values)
		}
	}
	return newOptimizer(s, variables, c, method{slots: []string{"momentum", "velocity"}, prepare: prepare})
}

// NewAdamW is [NewAdam] with a weight decay of 0.004, unless [WithWeightDecay] gives another.
func NewAdamW(s *eager.Scope, variables []*eager.Variable, rate float64, options ...Option) *Optimizer {
	return NewAdam(s, variables, rate, append([]Option{WithWeightDecay(0.004)}, options...)...)
}
