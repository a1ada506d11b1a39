package nn

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// The inputs of the fused batch normalisations.
const (
	normX = iota
	normScale
	normOffset
	normMean
	normVariance
	normSide
)

// normAttrs are the attributes that a fused batch normalisation shares with its gradient.
type normAttrs struct {
	epsilon         float64
	first, training bool
}

func readNormAttrs(n *ops.Node) normAttrs {
	return normAttrs{float64(n.Float("epsilon")), channelsFirst(n), n.Bool("is_training")}
}

// channels checks the rank of the op's first input. The sizes are Unknown if that is.
func (a normAttrs) channels(s *ops.Shapes) (channels, error) {
	switch x := s.In(0); x.Rank() {
	case dense.Unknown:
		return channels{dense.Unknown, dense.Unknown, dense.Unknown}, nil
	case 4, 5:
		return channelsOf(x, a.first), nil
	default:
		return channels{}, ops.Invalidf("%s must have rank 4 or 5, and has the shape %v", s.Name(0), x)
	}
}

func (a normAttrs) inverseDeviation(variance float32) float64 {
	return 1 / math.Sqrt(float64(variance)+a.epsilon)
}

// normalizer is a fused batch normalisation, with the vectors of one binding.
type normalizer struct {
	normAttrs
	momentum   float64 // The weight of the batch's moments in the running ones.
	side, relu bool

	mean, variance, factor, offset []float32
}

func batchNorm(n *ops.Node) ops.Kernel {
	b := normalizer{normAttrs: readNormAttrs(n), momentum: float64(n.Float("exponential_avg_factor"))}
	if b.side = len(n.In) > normSide; len(n.In) > normSide+1 {
		n.Invalidf("num_side_inputs must be 0 or 1, and is %d", len(n.In)-normSide)
	}
	if declares(n, "activation_mode") {
		mode := n.String("activation_mode")
		if b.relu = mode == "Relu"; !b.relu && mode != "Identity" {
			n.Invalidf("activation_mode must be Identity or Relu, and is %q", mode)
		}
	}
	return ops.Kernel{InPlace: !b.side, AnyRank: true, Shape: b.rule}
}

func (b normalizer) rule(s *ops.Shapes) error {
	ch, err := b.channels(s)
	if err != nil {
		return err
	}
	vectors := []int{normScale, normOffset, normMean, normVariance}
	if b.training && b.momentum == 1 { // The running moments are not read.
		vectors = vectors[:2]
	}
	if err := s.Ranks(dense.Unknown, 1, 1, 1, 1); err != nil {
		return err
	}
	if err := needShapes(s, dense.Shape{ch.count}, vectors...); err != nil {
		return err
	}
	if b.side {
		if err := s.Need(normSide, s.In(normX)...); err != nil {
			return err
		}
	}
	s.Set(0, s.In(normX))
	for i := 1; i <= 4; i++ {
		s.Set(i, s.In(normScale))
	}
	if s.NumOut() > 5 {
		s.SetDims(5)
	}
	if s.Binding() {
		s.Bind(b.runner(ch))
	}
	return nil
}

func (b normalizer) runner(ch channels) ops.Runner {
	b.mean, b.variance = make([]float32, ch.count), make([]float32, ch.count)
	b.factor, b.offset = make([]float32, ch.count), make([]float32, ch.count)
	moments, normalize := b.givenMoments, ch.overBlocks(2, b.normalize)
	if b.training {
		moments = b.batchMoments(ch)
	}
	return func(c *ops.Call) error {
		moments(c)
		copy(floats(c.Out[3]), b.mean)
		copy(floats(c.Out[4]), b.variance)
		if len(c.Out) > 5 {
			c.Out[5].Zero()
		}
		if ch.population() == 0 {
			fill(floats(c.Out[1]), float32(math.NaN()))
			fill(floats(c.Out[2]), float32(math.NaN()))
		}
		vec.Add.VectorScalar(b.factor, b.variance, float32(b.epsilon))
		vec.Rsqrt(b.factor, b.factor)
		vec.Mul.Vectors(b.factor, b.factor, floats(c.In[normScale]))
		copy(b.offset, floats(c.In[normOffset]))
		return normalize(c)
	}
}

func (b *normalizer) givenMoments(c *ops.Call) {
	copy(b.mean, floats(c.In[normMean]))
	copy(b.variance, floats(c.In[normVariance]))
	copy(floats(c.Out[1]), b.mean)
	copy(floats(c.Out[2]), b.variance)
}

// batchMoments returns the function that measures the batch, and moves the running moments towards it.
func (b *normalizer) batchMoments(ch channels) func(c *ops.Call) {
	n := float64(ch.population())
	sum := ch.summer(firstInput)
	sumSquares := ch.summer(func(c *ops.Call, part block, spare []float32) []float32 {
		part.apply(vec.SquaredDifference, spare, part.of(c.In[normX]), b.mean)
		return spare
	})
	blend := func(running *dense.Tensor, i int, measured float64) float32 {
		if b.momentum == 1 {
			return float32(measured)
		}
		return float32((1-b.momentum)*float64(floats(running)[i]) + b.momentum*measured)
	}
	return func(c *ops.Call) {
		for i, total := range sum(c) {
			b.mean[i] = float32(total / n)
			floats(c.Out[1])[i] = blend(c.In[normMean], i, total/n)
		}
		for i, total := range sumSquares(c) {
			b.variance[i] = float32(total / n)
			floats(c.Out[2])[i] = blend(c.In[normVariance], i, total/max(n-1, 1))
		}
	}
}

// normalize subtracts the mean first, which stays accurate where it dwarfs the deviation.
func (b *normalizer) normalize(c *ops.Call, part block) {
	y := part.of(c.Out[0])
	part.apply(vec.Sub, y, part.of(c.In[normX]), b.mean)
	part.scaleShift(y, y, b.factor, b.offset)
	if b.side {
		vec.Add.Vectors(y, y, part.of(c.In[normSide]))
	}
	if b.relu {
		vec.Relu(y, y)
	}
}
