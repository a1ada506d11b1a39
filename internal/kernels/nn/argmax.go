package nn

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// winners writes, for each output element of some pixels, the position in src of the first maximum of its window.
type winners func(g *grid, dst []int64, src *dense.Tensor, lo, hi int)

func chooseWinners(n *ops.Node) winners {
	return ops.Reals[winners](n, n.In[0], findWinners[float32], findWinners[float64],
		findWinners[int8], findWinners[int16], findWinners[int32], findWinners[int64],
		findWinners[uint8], findWinners[uint16], findWinners[uint32], findWinners[uint64])
}

// noWinner is the position for a window that is all padding.
const noWinner = -1

func findWinners[T dense.Real](g *grid, dst []int64, input *dense.Tensor, lo, hi int) {
	src := dense.Data[T](input)
	g.walk(lo, hi, func(out int, taps []tap) {
		for i := range g.channels {
			best := noWinner
			for _, t := range taps {
				if at := t.input + i; best == noWinner || src[at] > src[best] {
					best = at
				}
			}
			dst[out+i] = int64(best)
		}
	})
}

// locator returns a function that finds the winners of all windows over the op's first input. Its result is valid
// until its next call.
func (find winners) locator(g grid) func(c *ops.Call) []int64 {
	var positions []int64
	body := func(c *ops.Call, lo, hi int) { find(&g, positions, c.In[0], lo, hi) }
	return func(c *ops.Call) []int64 {
		if positions == nil {
			positions = make([]int64, g.batch*g.outputs()*g.channels)
		}
		c.For(g.batch*g.outputs(), dense.MulSizes(g.pixelCost(), scalarCost), body)
		return positions
	}
}

// pick sets each element of dst to that of src at a position.
func pick(dst, src *dense.Tensor, positions []int64) {
	move := ops.BySize(dst.DType(), pickOf[uint8], pickOf[uint16], pickOf[uint32], pickOf[uint64], nil, nil, nil)
	move(dst, src, positions)
}

func pickOf[T any](dst, src *dense.Tensor, positions []int64) {
	to, from := dense.Data[T](dst), dense.Data[T](src)
	clear(to)
	for i, at := range positions {
		if at != noWinner {
			to[i] = from[at]
		}
	}
}

// A scatterer is the adjoint of pick: it sums into each element of dst those of src that have its position.
type scatterer func(dst, src *dense.Tensor, positions []int64)

func chooseScatterer(n *ops.Node) scatterer {
	return ops.Reals[scatterer](n, n.Out[0], scatter[float32], scatter[float64],
		scatter[uint8], scatter[uint16], scatter[uint32], scatter[uint64],
		scatter[uint8], scatter[uint16], scatter[uint32], scatter[uint64])
}

func scatter[T dense.Real](dst, src *dense.Tensor, positions []int64) {
	to, from := dense.Data[T](dst), dense.Data[T](src)
	clear(to)
	for i, at := range positions {
		if at != noWinner {
			to[at] += from[i]
		}
	}
}

func maxPoolWithArgmax(n *ops.Node) ops.Kernel {
	w, find, withBatch := readWindow(n), chooseWinners(n), n.Bool("include_batch_in_index")
	store := ops.Indices(n, n.Out[1], storePositions[int32], storePositions[int64])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		g, out, err := w.overInput(s)
		if err != nil {
			return err
		}
		s.Set(0, out)
		if s.Set(1, out); !s.Binding() {
			return nil
		}
		locate, period := find.locator(g), int64(math.MaxInt64)
		if !withBatch {
			period = int64(g.inputs() * g.channels)
		}
		s.Bind(func(c *ops.Call) error {
			positions := locate(c)
			pick(c.Out[0], c.In[0], positions)
			store(c.Out[1], positions, period)
			return nil
		})
		return nil
	}}
}

func storePositions[I dense.Index](dst *dense.Tensor, positions []int64, period int64) {
	out := dense.Data[I](dst)
	for i, at := range positions {
		out[i] = I(at % period)
	}
}

// loadPositions reads an argmax operand as positions in the whole of an image.
func loadPositions[I dense.Index](argmax, image *dense.Tensor, withBatch bool) ([]int64, error) {
	positions := make([]int64, argmax.Len())
	if len(positions) == 0 {
		return nil, nil
	}
	perItem, limit := argmax.Len()/argmax.Shape()[0], image.Len()
	if !withBatch {
		limit /= image.Shape()[0]
	}
	for i, at := range dense.Data[I](argmax) {
		if at < 0 || int64(at) >= int64(limit) {
			return nil, ops.Invalidf("element %d of argmax is %d, and must be in [0, %d)", i, at, limit)
		}
		if positions[i] = int64(at); !withBatch {
			positions[i] += int64(i / perItem * limit)
		}
	}
	return positions, nil
}
