package ops

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
)

// leastMetered is the size in bytes from which a step's outputs count towards the memory limit.
const leastMetered = 4 << 10

// Spend returns an error if the run's memory limit leaves no room for so many bytes more. A kernel asks before it
// allocates anything besides outputs that can be much larger than its operands. It is not for the body of For.
func (c *Call) Spend(bytes int) error { return c.Team.Meter.Spend(c.Env.limits(), bytes) }

func (e *Env) limits() *limits.Limits {
	if e == nil {
		return new(limits.Limits)
	}
	return &e.Limits
}

// Afford is like Call.Spend for a rule, which asks before it prepares for a tensor of a known shape.
func (s *Shapes) Afford(dtype dense.DType, shape dense.Shape) error {
	if err := dense.CheckSize(dtype, shape); err != nil || !s.Binding() {
		return err
	}
	return s.env.limits().CheckMemory("the op", dense.SizeOf(dtype, shape))
}

// spendOn is Spend for an output, whose memory may be there from an earlier run.
func (c *Call) spendOn(out *Output, shape dense.Shape) error {
	if size := dense.SizeOf(out.DType, shape); size >= leastMetered && (out.Home == nil || size > out.Home.Size()) {
		return c.Spend(size)
	}
	return nil
}

// metered returns a runner that also counts the memory which outputs don't show: the text of strings, and the
// operands that a list or a resource may keep. It returns run itself for a kernel that has none.
func metered(k *Kernel, run Runner) Runner {
	keeps := slices.Contains(k.Node.Out, dense.Variant) || k.Writes()
	if run == nil || k.View || !keeps && !slices.Contains(k.Node.Out, dense.String) {
		return run
	}
	return func(c *Call) error {
		if err := run(c); err != nil {
			return err
		}
		size := 0
		if keeps {
			// An operand may be the caller's, and then is no fault however large it is.
			if size = dense.Footprint(c.In); size > leastMetered {
				size = min(size, (c.Env.limits().MaxMemory()-c.Team.Meter.Held())/2)
			}
		}
		for _, t := range c.Out {
			size = dense.AddSizes(size, t.TextSize())
		}
		return c.Team.Meter.Spent(c.Env.limits(), size)
	}
}
