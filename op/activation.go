package op

import (
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/op/raw"
)

// Relu returns max(x, 0).
func Relu(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Relu(s, x) }

// Relu6 returns min(max(x, 0), 6).
func Relu6(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Relu6(s, x) }

// Elu returns x where that is positive, and exp(x) - 1 elsewhere.
func Elu(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Elu(s, x) }

// Sigmoid returns 1 / (1 + exp(-x)).
func Sigmoid(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Sigmoid(s, x) }

// Tanh returns hyperbolic tangents.
func Tanh(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Tanh(s, x) }

// Softplus returns log(1 + exp(x)).
func Softplus(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.Softplus(s, x) }

// Softmax returns the probabilities that logits stand for, along the last axis.
func Softmax(s *eager.Scope, logits eager.Operand) *eager.Handle { return raw.Softmax(s, logits) }

// LogSoftmax returns the logarithm of [Softmax], without its rounding to 0.
func LogSoftmax(s *eager.Scope, logits eager.Operand) *eager.Handle { return raw.LogSoftmax(s, logits) }

// LeakyRelu returns x where that is positive, and slope * x elsewhere.
func LeakyRelu(s *eager.Scope, x eager.Operand, slope float64) *eager.Handle {
	return raw.LeakyRelu(s, x, raw.WithAlpha(float32(slope)))
}

// Silu returns x * sigmoid(x), which is also called swish.
func Silu(s *eager.Scope, x eager.Operand) *eager.Handle {
	h := s.Handle(x)
	return Mul(s, h, Sigmoid(s, h))
}

// Gelu returns x times the standard normal distribution function of x, exactly and not by way of tanh.
func Gelu(s *eager.Scope, x eager.Operand) *eager.Handle {
	return (*eager.Handle)((*engine.Scope)(s).Elementwise((*engine.Handle)(s.Handle(x)), gelu, geluSlope))
}

func gelu(scope *engine.Scope, x *engine.Handle) *engine.Handle {
	s, h := (*eager.Scope)(scope), (*eager.Handle)(x)
	return (*engine.Handle)(Mul(s, Mul(s, 0.5, h), Add(s, 1.0, raw.Erf(s, Div(s, h, math.Sqrt2)))))
}

// geluSlope is the distribution function plus x times the density.
func geluSlope(scope *engine.Scope, x *engine.Handle) *engine.Handle {
	s, h := (*eager.Scope)(scope), (*eager.Handle)(x)
	u := Mul(s, h, 1/math.Sqrt2)
	bell := Mul(s, Mul(s, u, Exp(s, Neg(s, Square(s, u)))), 2/math.SqrtPi)
	return (*engine.Handle)(Mul(s, Add(s, Add(s, raw.Erf(s, u), bell), 1.0), 0.5))
}
