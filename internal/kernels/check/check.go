// Package check has the ops that watch a run: assertions, checks of numbers, printing and the clock.
package check

import (
	"math"
	"strings"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops to r.
func Register(r *ops.Registry) {
	r.Add("Assert", assert)
	r.Add("CheckNumerics CheckNumericsV2", checkNumerics)
	r.Add("Print", printThrough)
	r.Add("PrintV2", printText)
	r.Add("Timestamp", timestamp)
	r.Add("FakeParam", fakeParam)
}

func assert(n *ops.Node) ops.Kernel {
	limit := n.Int("summarize")
	return ops.Kernel{Run: func(c *ops.Call) error {
		if c.In[0].Rank() != 0 {
			return ops.Invalidf("the condition must be a scalar, and has the shape %v", c.In[0].Shape())
		}
		if dense.Data[bool](c.In[0])[0] {
			return nil
		}
		return ops.Invalidf("assertion failed: %s", summaries(c.In[1:], limit, " "))
	}}
}

func checkNumerics(n *ops.Node) ops.Kernel {
	message := n.String("message")
	finite := ops.Choose(n, n.In[0], []dense.DType{dense.Float32, dense.Float64, dense.Float16, dense.Bfloat16},
		exponentsBelow[uint32](0xff<<23), exponentsBelow[uint64](0x7ff<<52),
		exponentsBelow[uint16](0x1f<<10), exponentsBelow[uint16](0xff<<7))
	return ops.Kernel{Shape: ops.SameShape, View: true, AnyRank: true, Run: func(c *ops.Call) error {
		if finite(c.In[0]) {
			return nil
		}
		return ops.Invalidf("%s : Tensor had %s values", message, oddities(c.In[0]))
	}}
}

// exponentsBelow returns a test that no element has all the bits of its exponent set.
func exponentsBelow[T uint16 | uint32 | uint64](mask T) func(t *dense.Tensor) bool {
	return func(t *dense.Tensor) bool {
		for _, bits := range dense.Data[T](t) {
			if bits&mask == mask {
				return false
			}
		}
		return true
	}
}

// oddities names the kinds of elements in t that are not finite.
func oddities(t *dense.Tensor) string {
	var infinite, undefined bool
	for i := range t.Len() {
		x := t.Float(i)
		infinite, undefined = infinite || math.IsInf(x, 0), undefined || math.IsNaN(x)
	}
	var kinds []string
	if infinite {
		kinds = append(kinds, "Inf")
	}
	if undefined {
		kinds = append(kinds, "NaN")
	}
	return strings.Join(kinds, " and ")
}

func timestamp(*ops.Node) ops.Kernel {
	return ops.Kernel{
		State: ops.ReadOnly,
		Shape: ops.Scalars,
		Run: func(c *ops.Call) error {
			dense.Data[float64](c.Out[0])[0] = float64(time.Now().UnixMicro()) / 1e6
			return nil
		},
	}
}

// fakeParam stands for a value that only another branch computes. Sizes that are open become 0.
func fakeParam(n *ops.Node) ops.Kernel {
	var shape dense.Shape
	if declared := n.Shape("shape"); declared.HasRank() {
		for _, size := range declared {
			shape = append(shape, max(size, 0))
		}
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.Set(0, shape)
			return nil
		},
		Run: func(c *ops.Call) error {
			c.Out[0].Zero()
			return nil
		},
	}
}
