// Package random holds the ops that draw random numbers. Equal seeds give the numbers that TensorFlow's CPU kernels
// give, whatever the number of threads.
package random

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/philox"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("RandomUniform StatelessRandomUniform StatelessRandomUniformV2 StatefulUniform", sampled(uniform))
	r.Add("RandomStandardNormal StatelessRandomNormal StatelessRandomNormalV2 StatefulStandardNormalV2",
		sampled(normal), ops.HalfViaFloat32)
	r.Add("TruncatedNormal StatelessTruncatedNormal StatelessTruncatedNormalV2 StatefulTruncatedNormal",
		sampled(truncatedNormal), ops.HalfViaFloat32)
	r.Add("RandomUniformInt StatelessRandomUniformInt StatelessRandomUniformIntV2 StatefulUniformInt "+
		"StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 StatefulUniformFullInt", sampled(integers))
	r.Add("RandomGamma StatelessRandomGammaV2 StatelessRandomGammaV3", parameterised(gamma))
	r.Add("RandomPoisson RandomPoissonV2 StatelessRandomPoisson", parameterised(poisson))
	r.Add("StatelessRandomBinomial StatefulRandomBinomial", parameterised(binomial))
	r.Add("ParameterizedTruncatedNormal StatelessParameterizedTruncatedNormal", boundedNormal, ops.HalfViaFloat32)
	r.Add("Multinomial StatelessMultinomial", multinomial)
	r.Add("RandomShuffle StatelessShuffle", shuffle)
	r.Add("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", keyAndCounter)
	r.Add("StatelessRandomGetAlg", defaultAlgorithm)
	r.Add("RngReadAndSkip RngSkip", skip)
}

// reserved is how many blocks are set aside for each sample, so that rejection never reaches another's.
const reserved = 256

// distribution fills a tensor in groups, each of which has its own place in the stream.
type distribution struct {
	group int // The samples in a group.
	cost  int // Of a group.
	// fill writes the elements [lo, hi) of c.Out[0], where lo begins a group. stream is that of element 0.
	fill  func(c *ops.Call, stream philox.Stream, lo, hi int)
	check func(c *ops.Call) error // May be nil.
}

// sampled builds an op whose parameters, if it has any, are scalars.
func sampled(choose func(n *ops.Node, from source) distribution) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		from := sourceOf(n)
		d := choose(n, from)
		return ops.Kernel{State: from.state, AnyRank: true, Shape: func(s *ops.Shapes) error {
			shape, err := from.outputShape(s)
			for i := from.parameters; i < s.NumIn() && err == nil; i++ {
				_, err = s.Dims(i, 0)
			}
			if err != nil {
				return err
			}
			if s.Set(0, shape); s.Binding() {
				s.Bind(d.runner(from, shape.Len()))
			}
			return nil
		}}
	}
}

func (d distribution) runner(from source, n int) ops.Runner {
	var stream philox.Stream
	body := func(c *ops.Call, lo, hi int) { d.fill(c, stream, lo*d.group, min(hi*d.group, n)) }
	return func(c *ops.Call) (err error) {
		if d.check != nil && n > 0 {
			if err := d.check(c); err != nil {
				return err
			}
		}
		if stream, err = from.open(c, uint64(n)*reserved); err == nil {
			c.For((n+d.group-1)/d.group, d.cost, body)
		}
		return err
	}
}

func samples[T any](c *ops.Call, lo, hi int) []T { return dense.Data[T](c.Out[0])[lo:hi] }
