package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

type channelRunner func(ch channels) ops.Runner

func biasAdd(n *ops.Node) ops.Kernel {
	first := channelsFirst(n)
	plan := ops.Numbers[channelRunner](n, n.In[0], addBiasFloat32, addBias[float64],
		addBias[int8], addBias[int16], addBias[int32], addBias[int64],
		addBias[uint8], addBias[uint16], addBias[uint32], addBias[uint64], addBias[complex64], addBias[complex128])
	return ops.Kernel{InPlace: true, AnyRank: true, Shape: func(s *ops.Shapes) error {
		if s.Set(0, s.In(0)); !s.In(0).HasRank() {
			return nil
		}
		ch, err := biasedChannels(s, first)
		if err != nil {
			return err
		}
		if s.Binding() {
			s.Bind(plan(ch))
		}
		return s.Need(1, ch.count)
	}}
}

func biasedChannels(s *ops.Shapes, first bool) (channels, error) {
	if len(s.In(0)) < 2 {
		return channels{}, ops.Invalidf("%s must have rank 2 or more, and has the shape %v", s.Name(0), s.In(0))
	}
	return channelsOf(s.In(0), first), nil
}

func addBiasFloat32(ch channels) ops.Runner {
	return ch.overBlocks(1, func(c *ops.Call, b block) {
		b.apply(vec.Add, b.of(c.Out[0]), b.of(c.In[0]), floats(c.In[1]))
	})
}

func addBias[T dense.Number](ch channels) ops.Runner {
	return ch.overBlocks(scalarCost, func(c *ops.Call, b block) {
		dst, src, bias := dense.Data[T](c.Out[0])[:b.to], dense.Data[T](c.In[0])[:b.to], dense.Data[T](c.In[1])
		if b.channel != allChannels {
			bias = bias[b.channel:][:1]
		}
		for at := b.from; at < b.to; at += len(bias) {
			for i, term := range bias {
				dst[at+i] = src[at+i] + term
			}
		}
	})
}

func biasAddGrad(n *ops.Node) ops.Kernel {
	first := channelsFirst(n)
	plan := ops.Numbers[channelRunner](n, n.In[0], sumChannelsFloat32, sumChannels[float64],
		sumChannels[uint8], sumChannels[uint16], sumChannels[uint32], sumChannels[uint64],
		sumChannels[uint8], sumChannels[uint16], sumChannels[uint32], sumChannels[uint64],
		sumChannels[complex64], sumChannels[complex128])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		if s.SetDims(0, dense.Unknown); !s.In(0).HasRank() {
			return nil
		}
		ch, err := biasedChannels(s, first)
		if err != nil {
			return err
		}
		if s.SetDims(0, ch.count); s.Binding() {
			s.Bind(plan(ch))
		}
		return nil
	}}
}

func sumChannelsFloat32(ch channels) ops.Runner {
	if ch.population() == 0 { // Nothing then bounds the number of channels, for which a summer allocates.
		return sumChannels[float32](ch)
	}
	if ch.inner == 1 && ch.count >= blockSize/wideRows {
		return sumWideRows(ch)
	}
	sum := ch.summer(firstInput)
	return func(c *ops.Call) error {
		sums := floats(c.Out[0])
		for i, total := range sum(c) {
			sums[i] = float32(total)
		}
		return nil
	}
}

// wideRows is how many rows are worth summing in one go, of which a block holds too few if they are long.
const wideRows = 8

// sumWideRows sums strips of columns, whose totals stay in registers for many rows.
func sumWideRows(ch channels) ops.Runner {
	const strip = 64
	return ops.Parallel((ch.count+strip-1)/strip, strip*ch.outer, func(c *ops.Call, lo, hi int) {
		from, to := lo*strip, min(hi*strip, ch.count)
		vec.SumColumns(floats(c.Out[0])[from:to], floats(c.In[0])[from:], ch.outer, ch.count)
	})
}

func sumChannels[T dense.Number](ch channels) ops.Runner {
	return func(c *ops.Call) error {
		src, sums := dense.Data[T](c.In[0]), dense.Data[T](c.Out[0])
		for clear(sums); len(src) > 0; src = src[ch.count*ch.inner:] {
			for i := range sums {
				for _, x := range src[i*ch.inner:][:ch.inner] {
					sums[i] += x
				}
			}
		}
		return nil
	}
}
