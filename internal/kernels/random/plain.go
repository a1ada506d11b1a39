package random

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/philox"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// blockCost is the work of making a block, in the units of Call.For.
const blockCost = 128

// fromWords makes each sample from one word.
func fromWords[T any](sample func(word uint32) T) distribution {
	return distribution{group: 4, cost: blockCost, fill: func(c *ops.Call, stream philox.Stream, lo, hi int) {
		words, out := philox.Words{Stream: stream.Skipped(uint64(lo / 4))}, samples[T](c, lo, hi)
		for i := range out {
			out[i] = sample(words.Next())
		}
	}}
}

// fromPairs makes two float64 samples from each block.
func fromPairs(pair func(block [4]uint32) [2]float64) distribution {
	return distribution{group: 2, cost: blockCost, fill: func(c *ops.Call, stream philox.Stream, lo, hi int) {
		stream = stream.Skipped(uint64(lo / 2))
		for out := samples[float64](c, lo, hi); len(out) > 0; {
			drawn := pair(stream.Next())
			out = out[copy(out, drawn[:]):]
		}
	}}
}

func uniform(n *ops.Node, _ source) distribution {
	return ops.Choose(n, n.Out[0], []dense.DType{dense.Float32, dense.Float64, dense.Float16, dense.Bfloat16},
		distribution{group: 4, cost: blockCost, fill: func(c *ops.Call, stream philox.Stream, lo, hi int) {
			fillUniform(samples[float32](c, lo, hi), stream.Skipped(uint64(lo/4)))
		}},
		fromPairs(uniformPair),
		fromWords(func(word uint32) dense.F16 { return dense.ToF16(float32(word&0x3ff) / 0x400) }),
		fromWords(func(word uint32) dense.BF16 { return dense.ToBF16(float32(word&0x7f) / 0x80) }))
}

func fillUniform(out []float32, stream philox.Stream) {
	for ; len(out) >= 4; out = out[4:] {
		b := stream.Next()
		out[0], out[1] = philox.Float32(b[0]), philox.Float32(b[1])
		out[2], out[3] = philox.Float32(b[2]), philox.Float32(b[3])
	}
	last := stream.Next()
	for i := range out {
		out[i] = philox.Float32(last[i])
	}
}

func uniformPair(b [4]uint32) [2]float64 {
	return [2]float64{philox.Float64(b[0], b[1]), philox.Float64(b[2], b[3])}
}

// leastUniform keeps the logarithm of the Box-Muller transform finite.
const leastUniform = 1e-7

func boxMuller(u, angle float64) [2]float64 {
	radius := math.Sqrt(-2 * math.Log(max(u, leastUniform)))
	sin, cos := math.Sincos(angle)
	return [2]float64{radius * sin, radius * cos}
}

func normalPair(b [4]uint32) [2]float64 {
	u := uniformPair(b)
	return boxMuller(u[0], 2*math.Pi*u[1])
}

func angle32(u float32) float32 { return float32(2 * math.Pi * float64(u)) }

func normal(n *ops.Node, _ source) distribution {
	return ops.Floats(n, n.Out[0], distribution{group: 4, cost: 2 * blockCost, fill: fillNormal}, fromPairs(normalPair))
}

// fillNormal is the Box-Muller transform on the vector kernels.
func fillNormal(c *ops.Call, stream philox.Stream, lo, hi int) {
	const pairs = 128
	var drawn [2 * pairs]float32
	var radii, sines, cosines [pairs]float32
	for at := lo; at < hi; at += len(drawn) {
		n := min((hi-at+1)/2, pairs)
		fillUniform(drawn[:2*n], stream.Skipped(uint64(at/4)))
		radius, sin, cos := radii[:n], sines[:n], cosines[:n]
		for i := range radius {
			radius[i], cos[i] = max(drawn[2*i], leastUniform), angle32(drawn[2*i+1])
		}
		vec.Log(radius, radius)
		vec.Mul.VectorScalar(radius, radius, -2)
		vec.Sqrt(radius, radius)
		vec.Sin(sin, cos)
		vec.Cos(cos, cos)
		for i, r := range radius {
			drawn[2*i], drawn[2*i+1] = r*sin[i], r*cos[i]
		}
		copy(samples[float32](c, at, hi), drawn[:2*n])
	}
}

func truncatedNormal(n *ops.Node, _ source) distribution {
	return ops.Floats(n, n.Out[0],
		truncated(4, func(b [4]uint32) (drawn [4]float32) {
			for i := 0; i < 4; i += 2 {
				pair := boxMuller(float64(philox.Float32(b[i])), float64(angle32(philox.Float32(b[i+1]))))
				drawn[i], drawn[i+1] = float32(pair[0]), float32(pair[1])
			}
			return drawn
		}),
		truncated(2, func(b [4]uint32) [4]float64 {
			pair := normalPair(b)
			return [4]float64{pair[0], pair[1]}
		}))
}

// truncated keeps the normal samples that are within two deviations. draw makes group of them from a block.
func truncated[T dense.Float](group int, draw func(block [4]uint32) [4]T) distribution {
	return distribution{group: group, cost: 8 * blockCost, fill: func(c *ops.Call, start philox.Stream, lo, hi int) {
		for at := lo; at < hi; at += group {
			stream := start.Skipped(uint64(at) * reserved / 4)
			for out := samples[T](c, at, min(at+group, hi)); len(out) > 0; {
				drawn := draw(stream.Next())
				for _, x := range drawn[:group] {
					if len(out) > 0 && -2 < x && x < 2 {
						out[0], out = x, out[1:]
					}
				}
			}
		}
	}}
}

// integers draws from [minval, maxval), or from all of the dtype if the op has no such operands.
func integers(n *ops.Node, from source) distribution {
	at := from.parameters
	bounded := len(n.In) > at
	d := ops.Choose(n, n.Out[0], []dense.DType{dense.Int32, dense.Uint32, dense.Int64, dense.Uint64},
		integersOf[uint32], integersOf[uint32], integersOf[uint64], integersOf[uint64])
	if n.Err() != nil {
		return distribution{}
	}
	chosen := d(at, bounded)
	if bounded {
		chosen.check = func(c *ops.Call) error {
			low, high := c.In[at].Int(0), c.In[at+1].Int(0)
			unsigned := c.In[at].DType().IsUnsigned()
			if unsigned && uint(low) < uint(high) || !unsigned && low < high {
				return nil
			}
			return ops.Invalidf("minval must be below maxval, and they are %d and %d", low, high)
		}
	}
	return chosen
}

func integersOf[T uint32 | uint64](at int, bounded bool) distribution {
	group := 16 / dense.TypeOf[T]().Size()
	return distribution{group: group, cost: blockCost, fill: func(c *ops.Call, stream philox.Stream, lo, hi int) {
		words, out := philox.Words{Stream: stream.Skipped(uint64(lo / group))}, samples[T](c, lo, hi)
		for i := range out {
			if out[i] = T(words.Next()); group == 2 {
				out[i] |= T(philox.Uint64(0, words.Next()))
			}
		}
		if bounded {
			low := dense.Data[T](c.In[at])[0]
			span := dense.Data[T](c.In[at+1])[0] - low
			for i, bits := range out {
				out[i] = low + bits%span
			}
		}
	}}
}
