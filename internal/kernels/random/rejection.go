package random

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/broadcast"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/philox"
)

// law draws sample number index from a distribution with up to two parameters. It returns for any of them.
type law func(stream philox.Stream, index uint64, p [2]float64) float64

// parameterised builds an op whose parameters are tensors, which broadcast along the output's last dimensions.
func parameterised(draw law) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		from := sourceOf(n)
		appends := from.state == ops.ReadOnly // The older ops' shape leaves out that of the parameters.
		return ops.Kernel{State: from.state, Shape: func(s *ops.Shapes) error {
			shape, err := from.outputShape(s)
			if err != nil || !shape.HasRank() {
				return err
			}
			batch, ok := dense.Broadcast(s.In(from.parameters), s.In(s.NumIn()-1))
			if !ok {
				return ops.Invalidf("the parameters %v and %v don't broadcast",
					s.In(from.parameters), s.In(s.NumIn()-1))
			}
			if appends {
				shape = slices.Concat(shape, batch)
			}
			if len(shape) < len(batch) || !batch.Compatible(shape[len(shape)-len(batch):]) {
				return ops.Invalidf("the shape %v must end with that of the parameters, %v", shape, batch)
			}
			if s.Set(0, shape); s.Binding() {
				s.Bind(draw.over(batch, from.parameters).runner(from, shape.Len()))
			}
			return nil
		}}
	}
}

// over numbers the samples of one set of parameters together, although they lie apart in the output.
func (draw law) over(batch dense.Shape, first int) distribution {
	return distribution{group: 1, cost: 8 * blockCost, fill: func(c *ops.Call, stream philox.Stream, lo, hi int) {
		out, sets := c.Out[0], batch.Len()
		each := out.Len() / sets
		for i := lo; i < hi; i++ {
			var p [2]float64
			for k, parameter := range c.In[first:] {
				p[k] = parameter.Float(broadcast.Offset(i/each, batch, parameter.Shape()))
			}
			out.SetFloat(i%each*sets+i/each, draw(stream, uint64(i), p))
		}
	}}
}

// pairBuffer hands out the two samples of a block, the second first.
type pairBuffer struct {
	spare float64
	full  bool
}

func (b *pairBuffer) next(stream *philox.Stream, pair func([4]uint32) [2]float64) float64 {
	if b.full = !b.full; !b.full {
		return b.spare
	}
	drawn := pair(stream.Next())
	b.spare = drawn[0]
	return drawn[1]
}

// gamma is the method of Marsaglia and Tsang (2000).
func gamma(stream philox.Stream, index uint64, p [2]float64) float64 {
	stream = stream.Skipped(index * reserved)
	var normals, uniforms pairBuffer
	alpha := p[0]
	d := alpha - 1.0/3
	switch {
	case alpha == 1:
		return -math.Log1p(-uniforms.next(&stream, uniformPair))
	case !(alpha >= 0):
		return math.NaN()
	case alpha < 1:
		d = alpha + 2.0/3
	}
	for c := 1.0 / 3 / math.Sqrt(d); ; {
		x := normals.next(&stream, normalPair)
		v := 1 + c*x
		if v <= 0 {
			continue
		}
		v *= v * v
		u := uniforms.next(&stream, uniformPair)
		if u >= 1-0.0331*x*x*x*x && !(math.Log(u) < x*x/2+d*(1-v+math.Log(v))) {
			continue
		}
		if alpha < 1 {
			return d * v * math.Pow(uniforms.next(&stream, uniformPair), 1/alpha)
		}
		return d * v
	}
}

// poisson counts events for a small rate, and otherwise uses Hörmann's transformed rejection (1993).
func poisson(stream philox.Stream, index uint64, p [2]float64) float64 {
	stream = stream.Skipped(index * reserved)
	var uniforms pairBuffer
	rate := p[0]
	if rate < 10 {
		for events, product, limit := 0.0, 1.0, math.Exp(-rate); ; events++ {
			if product *= uniforms.next(&stream, uniformPair); product <= limit {
				return events
			}
		}
	}
	if !(rate <= math.MaxFloat64) {
		return rate
	}
	b := 0.931 + 2.53*math.Sqrt(rate)
	a := -0.059 + 0.02483*b
	for {
		pair := uniformPair(stream.Next())
		u, v := pair[1]-0.5, pair[0]
		margin := 0.5 - math.Abs(u)
		k := math.Floor((2*a/margin+b)*u + rate + 0.43)
		if margin >= 0.07 && v <= 0.9277-3.6224/(b-2) {
			return k
		}
		if k < 0 || margin < 0.013 && v > margin {
			continue
		}
		if math.Log(v*(1.1239+1.1328/(b-3.4))/(a/(margin*margin)+b)) <= k*math.Log(rate)-rate-logFactorial(k) {
			return k
		}
	}
}

func logFactorial(k float64) float64 {
	value, _ := math.Lgamma(k + 1)
	return value
}

func binomial(stream philox.Stream, index uint64, p [2]float64) float64 {
	count, chance := p[0], p[1]
	switch {
	case count <= 0 || chance <= 0:
		return 0
	case chance >= 1:
		return count
	case math.IsNaN(chance) || !(count <= math.MaxFloat64):
		return math.NaN()
	case chance > 0.5:
		return count - binomial(stream, index, [2]float64{count, 1 - chance})
	case count*chance >= 10:
		return binomialByRejection(stream.Skipped(index*reserved), count, chance)
	}
	// Few successes are expected, so add up the geometric waits between them.
	const reservedForWaits = 42
	stream = stream.Skipped(index * reservedForWaits)
	var uniforms pairBuffer
	for successes, trials := 0.0, 0.0; ; successes++ {
		if trials += math.Ceil(math.Log(uniforms.next(&stream, uniformPair)) / math.Log1p(-chance)); trials > count {
			return successes
		}
	}
}

// binomialByRejection is Hörmann's algorithm BTRS (1993).
func binomialByRejection(stream philox.Stream, count, chance float64) float64 {
	deviation := math.Sqrt(count * chance * (1 - chance))
	b := 1.15 + 2.53*deviation
	a := -0.0873 + 0.0248*b + 0.01*chance
	mode, logOdds := math.Floor((count+1)*chance), math.Log(chance/(1-chance))
	for {
		pair := uniformPair(stream.Next())
		u, v := pair[1]-0.5, pair[0]
		margin := 0.5 - math.Abs(u)
		k := math.Floor((2*a/margin+b)*u + count*chance + 0.5)
		if margin >= 0.07 && v <= 0.92-4.2/b {
			return k
		}
		if k < 0 || k > count {
			continue
		}
		bound := logFactorial(mode) + logFactorial(count-mode) - logFactorial(k) - logFactorial(count-k)
		bound += (k - mode) * logOdds
		if math.Log(v*(2.83+5.1/b)*deviation/(a/(margin*margin)+b)) <= bound {
			return k
		}
	}
}
