package random

import (
	"math"

	"github.com/tenon-ml/tenon/internal/broadcast"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/philox"
	"github.com/tenon-ml/tenon/status"
)

// maxRejections bounds the tries for one sample of a truncated normal distribution.
const maxRejections = 1000

// boundedNormal draws between bounds that are operands. TensorFlow's numbers depend on how it shares the work among
// threads: these are those of one thread.
func boundedNormal(n *ops.Node) ops.Kernel {
	from := sourceOf(n)
	byRow := from.state == ops.ReadOnly // The older op's parameters go with the first axis, not the last ones.
	return ops.Kernel{State: from.state, Shape: func(s *ops.Shapes) error {
		shape, err := from.outputShape(s)
		if err != nil || !shape.HasRank() {
			return err
		}
		batch, fits := dense.Shape{}, true
		for i := from.parameters; i < s.NumIn() && fits; i++ {
			batch, fits = dense.Broadcast(batch, s.In(i))
		}
		if byRow {
			fits = fits && len(shape) > 0 && len(batch) <= 1 &&
				(dense.SizesAgree(batch.Len(), 1) || dense.SizesAgree(batch.Len(), shape[0]))
		} else {
			fits = fits && len(batch) <= len(shape) && batch.Compatible(shape[len(shape)-len(batch):])
		}
		if !fits {
			return ops.Invalidf("the shapes of the parameters don't fit each other and the shape %v", shape)
		}
		if s.Set(0, shape); !s.Binding() {
			return nil
		}
		sets, each := batch.Len(), shape.Len()/max(batch.Len(), 1)
		switch {
		case byRow && sets == 1 && len(s.In(s.NumIn()-2)) == 0 && len(s.In(s.NumIn()-1)) == 0:
			each = 100
			sets = (shape.Len() + each - 1) / each
		case byRow:
			sets, each = shape[0], shape[1:].Len()
		}
		s.Bind(func(c *ops.Call) error {
			stream, err := from.open(c, uint64(sets)*2*maxRejections*uint64(each+3)/4)
			d := drawer{stream: stream, wide: c.Out[0].DType() == dense.Float64}
			for set := 0; set < sets && err == nil && shape.Len() > 0; set++ {
				var p [4]float64
				for k, parameter := range c.In[from.parameters:] {
					p[k] = parameter.Float(broadcast.Offset(set%batch.Len(), batch, parameter.Shape()))
				}
				if byRow {
					err = d.fill(c.Out[0], set*each, 1, min(each, shape.Len()-set*each), p)
				} else {
					err = d.fill(c.Out[0], set, sets, each, p)
				}
			}
			return err
		})
		return nil
	}}
}

// drawer turns each block into two samples of float64's precision, or four of float32's.
type drawer struct {
	stream philox.Stream
	wide   bool
}

func (d *drawer) uniforms() (u [4]float64, n int) {
	block := d.stream.Next()
	if d.wide {
		pair := uniformPair(block)
		return [4]float64{pair[0], pair[1]}, 2
	}
	for i, word := range block {
		u[i] = float64(philox.Float32(word))
	}
	return u, 4
}

// propose returns n candidates for a standard normal sample in [low, high], with NaN for those that are rejected.
// It takes the method that rejects least: plain normal samples, or Robert's (1995) uniform or exponential ones.
func (d *drawer) propose(low, high float64) (z [4]float64, n int) {
	const wideEnough = 1.3
	u, n := d.uniforms()
	root := math.Sqrt(low*low + 4)
	keep := func(i int, value float64, accepted bool) {
		if z[i] = value; !accepted {
			z[i] = math.NaN()
		}
	}
	switch {
	case low < -wideEnough && high >= 0 || high > wideEnough && low <= 0:
		for i := range n {
			value := boxMuller(u[i&^1], 2*math.Pi*u[i|1])[i&1]
			keep(i, value, low <= value && value <= high)
		}
	case high-low < 2*math.Exp(0.5+low*(low-root)/4)/(low+root):
		tests, _ := d.uniforms()
		for i := range n {
			value, peak := low+u[i]*(high-low), max(low, 0)
			keep(i, value, tests[i] <= math.Exp((peak*peak-value*value)/2))
		}
	default:
		n /= 2
		for i, rate := 0, (low+root)/2; i < n; i++ {
			value := low - math.Log(u[2*i])/rate
			keep(i, value, u[2*i+1] <= math.Exp(-(rate-value)*(rate-value)/2) && value < high)
		}
	}
	return z, n
}

// fill writes count samples, a stride apart. p is the mean, the deviation and the two bounds.
func (d *drawer) fill(out *dense.Tensor, at, stride, count int, p [4]float64) error {
	mean, deviation, low, high := p[0], p[1], p[2], p[3]
	if !(deviation > 0 && low < high) || math.IsInf(low, 0) && math.IsInf(high, 0) {
		return ops.Invalidf("want a positive deviation and rising bounds, one of them finite; got %v, %v and %v",
			deviation, low, high)
	}
	if math.IsInf(low, -1) || high < mean {
		low, high, deviation = high, low, -deviation
	}
	for rejected := 0; count > 0; {
		z, n := d.propose((low-mean)/deviation, (high-mean)/deviation)
		for _, value := range z[:n] {
			if rejected++; !math.IsNaN(value) && count > 0 {
				out.SetFloat(at, value*deviation+mean)
				at, count, rejected = at+stride, count-1, 0
			}
		}
		if rejected > maxRejections {
			return status.Errorf(status.Internal, "no sample between %v and %v was found in %d tries",
				p[2], p[3], rejected)
		}
	}
	return nil
}
