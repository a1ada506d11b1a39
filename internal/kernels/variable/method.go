package variable

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// method is a rule for updating a variable by its gradient.
type method uint8

const (
	gradientDescent method = iota
	momentum
	kerasMomentum
	adam
	amsgrad
	adaMax
	adagrad
	adadelta
	rmsProp
	centeredRMSProp
	ftrl
	proximalDescent
	proximalAdagrad
)

// methods maps the ends of the ops' names to their rules. An operand that a version lacks counts as zero.
func methods() map[string]method {
	return map[string]method{
		"GradientDescent": gradientDescent, "Momentum": momentum, "KerasMomentum": kerasMomentum,
		"Adam": adam, "AdamWithAmsgrad": amsgrad, "AdaMax": adaMax, "Adagrad": adagrad, "AdagradV2": adagrad,
		"Adadelta": adadelta, "RMSProp": rmsProp, "CenteredRMSProp": centeredRMSProp, "Ftrl": ftrl, "FtrlV2": ftrl,
		"ProximalGradientDescent": proximalDescent, "ProximalAdagrad": proximalAdagrad,
	}
}

// block is the same elements of a variable, its other slots in the op's order, its gradient and two temporaries.
type block[T dense.Float] struct {
	slots    [mostSlots][]T
	gradient []T
	t, u     []T
}

func (b block[T]) update(s *settings) {
	switch s.method {
	case gradientDescent:
		axpy(b.slots[0], -s.rate, b.gradient)
	case momentum:
		b.momentum(s, 1, -s.rate)
	case kerasMomentum:
		b.momentum(s, -s.rate, 1)
	case adam, amsgrad:
		b.adam(s)
	case adaMax:
		b.adaMax(s)
	case adagrad:
		b.adagrad(s)
	case adadelta:
		b.adadelta(s)
	case rmsProp, centeredRMSProp:
		b.rmsProp(s)
	case ftrl:
		b.ftrl(s)
	case proximalDescent, proximalAdagrad:
		b.proximal(s)
	}
}

// momentum scales the gradient by in as it joins the velocity, and the velocity by out as it joins the variable.
func (b block[T]) momentum(s *settings, in, out float64) {
	variable, velocity := b.slots[0], b.slots[1]
	withScalar(vec.Mul, velocity, velocity, s.momentum)
	axpy(velocity, in, b.gradient)
	if s.nesterov {
		axpy(variable, in*out, b.gradient)
		out *= s.momentum
	}
	axpy(variable, out, velocity)
}

// averageSquare moves a mean towards x².
func (b block[T]) averageSquare(mean, x []T, decay float64) {
	combine(vec.Mul, b.u, x, x)
	lerp(mean, mean, b.u, 1-decay)
}

// descend subtracts rate·step/(√scale+epsilon) from the variable.
func (b block[T]) descend(rate float64, step, scale []T, epsilon float64) {
	sqrt(b.u, scale)
	withScalar(vec.Add, b.u, b.u, epsilon)
	combine(vec.Div, b.u, step, b.u)
	axpy(b.slots[0], -rate, b.u)
}

func (b block[T]) adam(s *settings) {
	step, scale := b.slots[1], b.slots[2]
	rate := s.rate * math.Sqrt(1-s.beta2Power) / (1 - s.beta1Power)
	if weights := singles(b.slots[0]); weights != nil && s.method == adam && !s.nesterov {
		vec.Adam(weights, singles(step), singles(scale), singles(b.gradient), vec.AdamRates{
			Step: float32(rate), Mean: float32(1 - s.beta1), Square: float32(1 - s.beta2), Epsilon: float32(s.epsilon),
		})
		return
	}
	lerp(step, step, b.gradient, 1-s.beta1)
	b.averageSquare(scale, b.gradient, s.beta2)
	if s.method == amsgrad {
		combine(vec.Max, b.slots[3], b.slots[3], scale)
		scale = b.slots[3]
	}
	if s.nesterov {
		lerp(b.t, step, b.gradient, 1-s.beta1)
		step = b.t
	}
	b.descend(rate, step, scale, s.epsilon)
}

func (b block[T]) adaMax(s *settings) {
	mean, peak := b.slots[1], b.slots[2]
	lerp(mean, mean, b.gradient, 1-s.beta1)
	withScalar(vec.Mul, peak, peak, s.beta2)
	withScalar(vec.Mul, b.t, b.gradient, -1)
	combine(vec.Max, b.t, b.t, b.gradient)
	combine(vec.Max, peak, peak, b.t)
	withScalar(vec.Add, b.t, peak, s.epsilon)
	combine(vec.Div, b.t, mean, b.t)
	axpy(b.slots[0], -s.rate/(1-s.beta1Power), b.t)
}

func (b block[T]) adagrad(s *settings) {
	if !s.frozenSlots {
		combine(vec.Mul, b.t, b.gradient, b.gradient)
		combine(vec.Add, b.slots[1], b.slots[1], b.t)
	}
	b.descend(s.rate, b.gradient, b.slots[1], s.epsilon)
}

func (b block[T]) adadelta(s *settings) {
	gradients, steps := b.slots[1], b.slots[2]
	b.averageSquare(gradients, b.gradient, s.rho)
	withScalar(vec.Add, b.t, steps, s.epsilon)
	withScalar(vec.Add, b.u, gradients, s.epsilon)
	combine(vec.Div, b.t, b.t, b.u)
	sqrt(b.t, b.t)
	combine(vec.Mul, b.t, b.t, b.gradient)
	axpy(b.slots[0], -s.rate, b.t)
	b.averageSquare(steps, b.t, s.rho)
}

func (b block[T]) rmsProp(s *settings) {
	square, velocity := b.slots[1], b.slots[2]
	if s.method == centeredRMSProp {
		mean := b.slots[1]
		square, velocity = b.slots[2], b.slots[3]
		b.averageSquare(square, b.gradient, s.rho)
		lerp(mean, mean, b.gradient, 1-s.rho)
		combine(vec.Mul, b.t, mean, mean)
		combine(vec.Sub, b.t, square, b.t)
		square = b.t
	} else {
		b.averageSquare(square, b.gradient, s.rho)
	}
	withScalar(vec.Add, b.t, square, s.epsilon)
	sqrt(b.t, b.t)
	combine(vec.Div, b.t, b.gradient, b.t)
	withScalar(vec.Mul, velocity, velocity, s.momentum)
	axpy(velocity, s.rate, b.t)
	combine(vec.Sub, b.slots[0], b.slots[0], velocity)
}

// shrink moves x towards zero by at most an amount.
func shrink(x, amount float64) float64 { return x - min(max(x, -amount), amount) }

func (b block[T]) ftrl(s *settings) {
	power, unit := math.Sqrt, 1.0
	if s.ratePower != -0.5 {
		power = func(x float64) float64 { return math.Pow(x, -s.ratePower) }
	}
	perRate := 1 / s.rate
	if s.linearByRate {
		unit, perRate = s.rate, 1
	}
	variable, total, linear := b.slots[0], b.slots[1], b.slots[2]
	for i, g := range b.gradient {
		x, before := float64(variable[i]), power(float64(total[i]))
		total[i] += g * g
		after := power(float64(total[i]))
		linear[i] += T((float64(g)+2*s.shrinkage*x)*unit - (after-before)*perRate*x)
		if variable[i] = 0; math.Abs(float64(linear[i])) > s.l1*unit {
			variable[i] = T(-shrink(float64(linear[i]), s.l1*unit) / (after*perRate + 2*s.l2*unit))
		}
	}
}

func (b block[T]) proximal(s *settings) {
	for i, g := range b.gradient {
		rate := s.rate
		if s.method == proximalAdagrad {
			b.slots[1][i] += g * g
			rate /= math.Sqrt(float64(b.slots[1][i]))
		}
		x := float64(b.slots[0][i]) - rate*float64(g)
		if s.l1 > 0 {
			x = shrink(x, rate*s.l1)
		}
		b.slots[0][i] = T(x / (1 + s.l2*rate))
	}
}
