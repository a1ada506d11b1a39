package eightbit

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// span is the range of real numbers that the levels of a tensor stand for. A level may go either way by the last bit
// of a result, so the methods keep TensorFlow's mix of precisions.
type span struct{ low, high float32 }

// grid is the levels of a dtype.
type grid struct{ lowest, count float64 }

var narrow, wide = grid{0, 1 << 8}, grid{math.MinInt32, 1 << 32}

// spanAt reads the inputs i and i+1.
func spanAt(c *ops.Call, i int) span { return span{number(c.In[i]), number(c.In[i+1])} }

func number(t *dense.Tensor) float32 { return dense.Data[float32](t)[0] }

func symmetric(bound float32) span { return span{-bound, bound} }

func (s span) magnitude() float32 { return max(-s.low, s.low, -s.high, s.high) }

// write makes s the last two outputs.
func (s span) write(c *ops.Call) {
	last := len(c.Out) - 1
	dense.Data[float32](c.Out[last-1])[0], dense.Data[float32](c.Out[last])[0] = s.low, s.high
}

// width includes the last level's step.
func (s span) width(g grid) float64 { return float64(s.high-s.low) * (g.count / (g.count - 1)) }

// level returns the level of x, which may lie outside the grid.
func (s span) level(g grid, x float32) float64 {
	if s.low == s.high {
		return g.lowest
	}
	scale := g.count / s.width(g)
	return math.Round(float64(x)*scale) - math.Round(float64(s.low)*scale) + g.lowest
}

func (g grid) clamp(level float64) float64 { return min(max(level, g.lowest), g.lowest+g.count-1) }

// value returns the number that a level stands for.
func (s span) value(g grid, level float64) float32 {
	if s.low == s.high {
		return s.low
	}
	step := s.width(g) / g.count
	return float32(float64(round(s.low/float32(step))*float32(step)) + float64((level-g.lowest)*step))
}

func round(x float32) float32 { return float32(math.Round(float64(x))) }

// table maps each of the 256 levels to another number.
type table [256]float64

func tabulate(f func(level float64) float64) *table {
	t := new(table)
	for i := range t {
		t[i] = f(float64(i))
	}
	return t
}

// convert maps narrow levels of s to the levels of another span, computing in float32.
func (s span) convert(to span, g grid) *table {
	step, base, scale := float32(float64(s.high-s.low)/(narrow.count-1)), s.low, float32(0)
	if s.low != s.high {
		base = round(s.low/step) * step
	}
	if to.low != to.high {
		scale = float32((g.count - 1) / float64(to.high-to.low))
	}
	return tabulate(func(level float64) float64 {
		x := float32(level*float64(step) + float64(base)) // The product is not rounded.
		return g.clamp(float64(round(x*scale) - (round(to.low*scale) - float32(g.lowest))))
	})
}

// mapped returns the entries of a table that a narrow tensor selects.
func mapped[T dense.Real](t *dense.Tensor, entries *table) *dense.Tensor {
	out := make([]T, t.Len())
	for i, level := range dense.Data[uint8](t) {
		out[i] = T(entries[level])
	}
	return dense.Of(out, t.Shape().Clone()...)
}
