package optim

import (
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/op"
)

// Schedule returns the scalar that the learning rate is multiplied by, given the count of the steps before this one as
// a float32 scalar. It computes with ops, so that it works in a trace. It may read variables.
type Schedule func(s *eager.Scope, step *eager.Handle) *eager.Handle

// over returns a schedule that is a function of how many periods of some steps have passed.
func over(name string, steps int, f Schedule) Schedule {
	return func(s *eager.Scope, step *eager.Handle) *eager.Handle {
		if steps <= 0 {
			return eager.Poison(ops.Invalidf("%s: want a positive number of steps, got %d", name, steps))
		}
		return f(s, op.Div(s, step, steps))
	}
}

// Linear goes from 1 to final in a straight line over some steps, and stays there.
func Linear(steps int, final float64) Schedule {
	return over("Linear", steps, func(s *eager.Scope, periods *eager.Handle) *eager.Handle {
		return op.Add(s, op.Mul(s, op.Sub(s, 1, op.Minimum(s, periods, 1)), 1-final), final)
	})
}

// Cosine goes from 1 to final along half a cosine wave over some steps, and stays there.
func Cosine(steps int, final float64) Schedule {
	return over("Cosine", steps, func(s *eager.Scope, periods *eager.Handle) *eager.Handle {
		wave := op.Cos(s, op.Mul(s, op.Minimum(s, periods, 1), math.Pi))
		return op.Add(s, op.Mul(s, op.Add(s, wave, 1), (1-final)/2), final)
	})
}

// Exponential starts at 1, and changes smoothly by a factor every so many steps.
func Exponential(steps int, factor float64) Schedule {
	return over("Exponential", steps, func(s *eager.Scope, periods *eager.Handle) *eager.Handle {
		return op.Pow(s, factor, periods)
	})
}

// Staircase is like [Exponential], but changes at once after each so many steps.
func Staircase(steps int, factor float64) Schedule {
	return over("Staircase", steps, func(s *eager.Scope, periods *eager.Handle) *eager.Handle {
		return op.Pow(s, factor, op.Floor(s, periods))
	})
}

// Warmup rises from 0 to 1 in a straight line over some steps. Then another schedule starts from its own step 0, or
// if that is nil it stays at 1.
func Warmup(steps int, then Schedule) Schedule {
	rise := over("Warmup", steps, func(s *eager.Scope, periods *eager.Handle) *eager.Handle {
		return op.Minimum(s, periods, 1)
	})
	if then == nil {
		return rise
	}
	return func(s *eager.Scope, step *eager.Handle) *eager.Handle {
		later := then(s, op.Maximum(s, op.Sub(s, step, steps), 0))
		return op.Where(s, op.Less(s, step, steps), rise(s, step), later)
	}
}
