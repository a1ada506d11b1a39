package gradients

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

func addNormalizations(t table) {
	t.add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batchNormRule)
	t.add("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", batchNormGradRule)
	t.add("BatchNormWithGlobalNormalization", globalNormRule)
	t.add("LRN", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling("LRNGrad", c.Up[0], c.In[0], c.Out[0])}
	})
}

// batchNormRule follows TensorFlow, where no gradient flows from the moments that come out, or to those that go in.
func batchNormRule(c *Call) []*eager.Handle {
	if c.Up[0] == nil {
		return nil
	}
	moments := c.In[3:5]
	if c.Node.Bool("is_training") {
		moments = c.Out[3:5]
	}
	operands := []eager.Operand{c.Up[0], c.In[0], c.In[1], moments[0], moments[1]}
	if len(c.Out) > 5 {
		operands = append(operands, c.Out[5])
	}
	return c.siblings(strings.Replace(c.Node.Op(), "Norm", "NormGrad", 1), operands...)[:3]
}

// batchNormGradRule spells the op out in plain ones, and differentiates those.
func batchNormGradRule(c *Call) []*eager.Handle {
	seeded := positions(3, func(i int) bool { return c.Up[i] != nil })
	s, tape := NewTape(c.S, false)
	for _, h := range pick(c.In, positions(3, func(i int) bool { return c.Wanted[i] })) {
		tape.Watch(h)
	}
	results, err := tape.Gradient(pick(plainBatchNormGrad(s, c), seeded), pick(c.Up, seeded), c.In[:3])
	if err != nil {
		return slices.Repeat([]*eager.Handle{eager.Poison(err)}, 3)
	}
	return results
}

// plainBatchNormGrad returns the gradients of x, the scale and the offset.
func plainBatchNormGrad(s *eager.Scope, c *Call) []*eager.Handle {
	rank := len(c.Node.String("data_format"))
	channel, perChannel := rank-1, slices.Repeat([]int{1}, rank)
	if c.channelsFirst() {
		channel = 1
	}
	perChannel[channel] = -1
	others := positions(rank, func(axis int) bool { return axis != channel })
	mean := func(x *eager.Handle) *eager.Handle { return raw.Mean(s, x, others, raw.WithKeepDims(true)) }
	vector := func(i int) *eager.Handle { return raw.Reshape(s, c.In[i], perChannel) }
	dy, x := castTo(s, c.In[0], dense.Float32), castTo(s, c.In[1], dense.Float32)

	training := c.Node.Bool("is_training")
	var centred, variance *eager.Handle
	if training {
		centred = raw.Sub(s, x, mean(x))
		variance = mean(raw.Square(s, centred))
	} else {
		centred, variance = raw.Sub(s, x, vector(3)), vector(4)
	}
	inverse := raw.Rsqrt(s, raw.AddV2(s, variance, c.Node.Float("epsilon")))
	normal := raw.Mul(s, centred, inverse)
	products, dx := raw.Mul(s, dy, normal), dy
	if training {
		dx = raw.Sub(s, raw.Sub(s, dy, mean(dy)), raw.Mul(s, normal, mean(products)))
	}
	dx = castLike(s, raw.Mul(s, dx, raw.Mul(s, vector(2), inverse)), c.In[1])
	return []*eager.Handle{dx, raw.Sum(s, products, others), raw.Sum(s, dy, others)}
}

func globalNormRule(c *Call) []*eager.Handle {
	s, x, mean, variance, gamma := c.S, c.In[0], c.In[1], c.In[2], c.In[4]
	total := func(h *eager.Handle) *eager.Handle { return raw.BiasAddGrad(s, h) }
	products := func() *eager.Handle { return total(raw.Mul(s, c.Up[0], raw.Sub(s, x, mean))) }
	inverse := raw.Rsqrt(s, raw.AddV2(s, variance, float64(c.Node.Float("variance_epsilon"))))
	gain, ofGamma := inverse, c.zerosFor(4)
	if c.Node.Bool("scale_after_normalization") {
		gain, ofGamma = raw.Mul(s, inverse, gamma), func() *eager.Handle { return raw.Mul(s, products(), inverse) }
	}
	return partials{
		func() *eager.Handle { return raw.Mul(s, c.Up[0], gain) },
		func() *eager.Handle { return raw.Neg(s, raw.Mul(s, total(c.Up[0]), gain)) },
		func() *eager.Handle {
			return raw.Mul(s, raw.Mul(s, products(), gain), raw.Mul(s, raw.Square(s, inverse), -0.5))
		},
		func() *eager.Handle { return total(c.Up[0]) },
		ofGamma,
	}.of(c)
}
