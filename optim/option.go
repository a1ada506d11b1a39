package optim

import (
	"cmp"
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Option changes a default of an optimiser. One that is meant for another kind, or is out of range, is an error.
type Option struct{ apply func(*settings) }

type settings struct {
	kind, name            string
	rate                  float64
	schedule              Schedule
	clip                  func(s *eager.Scope, gradients []gradient)
	decay                 float64
	undecayed             map[*eager.Variable]bool
	momentum              float64
	nesterov              bool
	beta1, beta2, epsilon float64
	err                   error
}

func newSettings(kind string, rate float64, options []Option) settings {
	c := settings{kind: kind, name: "optimizer", rate: rate, beta1: 0.9, beta2: 0.999, epsilon: 1e-7}
	c.requireBelow("learning rate", rate, math.Inf(1))
	for _, option := range options {
		if option.apply != nil {
			option.apply(&c)
		}
	}
	return c
}

func (c *settings) require(holds bool, format string, args ...any) {
	if !holds {
		c.err = cmp.Or(c.err, ops.Invalidf(format, args...))
	}
}

func (c *settings) requireBelow(what string, value, limit float64) {
	c.require(value >= 0 && value < limit, "want a %s of at least 0 and less than %v, got %v", what, limit, value)
}

func (c *settings) requireKind(option, kind string) {
	c.require(c.kind == kind, "%s is for %s, and not for %s", option, kind, c.kind)
}

// WithName begins the names of the optimiser's variables, in place of "optimizer". Two optimisers in one checkpoint
// need different names.
func WithName(name string) Option { return Option{func(c *settings) { c.name = name }} }

// WithSchedule multiplies the learning rate by a function of the count of steps.
func WithSchedule(schedule Schedule) Option {
	return Option{func(c *settings) { c.schedule = schedule }}
}

// WithWeightDecay shrinks each variable that has a gradient by decay times the learning rate before its update, unless
// it is one of the exceptions.
func WithWeightDecay(decay float64, except ...*eager.Variable) Option {
	return Option{func(c *settings) {
		c.requireBelow("weight decay", decay, math.Inf(1))
		c.decay, c.undecayed = decay, map[*eager.Variable]bool{}
		for _, v := range except {
			c.undecayed[v] = true
		}
	}}
}

// WithMomentum has SGD add that share of its last move to the next.
func WithMomentum(momentum float64) Option {
	return Option{func(c *settings) {
		c.requireKind("momentum", "SGD")
		c.requireBelow("momentum", momentum, 1)
		c.momentum = momentum
	}}
}

// WithNesterov is like [WithMomentum], in Nesterov's form, which looks one move ahead.
func WithNesterov(momentum float64) Option {
	return Option{func(c *settings) {
		WithMomentum(momentum).apply(c)
		c.nesterov = true
	}}
}

// WithBetas is how much Adam's moving means of the gradient and of its square keep at each step, in place of 0.9
// and 0.999.
func WithBetas(beta1, beta2 float64) Option {
	return Option{func(c *settings) {
		c.requireKind("WithBetas", "Adam")
		c.requireBelow("beta", beta1, 1)
		c.requireBelow("beta", beta2, 1)
		c.beta1, c.beta2 = beta1, beta2
	}}
}

// WithEpsilon is what Adam adds to its divisor, in place of 1e-7.
func WithEpsilon(epsilon float64) Option {
	return Option{func(c *settings) {
		c.requireKind("WithEpsilon", "Adam")
		c.requireBelow("value of epsilon", epsilon, math.Inf(1))
		c.epsilon = epsilon
	}}
}
