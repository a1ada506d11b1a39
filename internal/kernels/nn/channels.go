package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// channels views a tensor as [outer, count, inner]. It is made of lines: pixels if inner is 1, and otherwise planes
// of one channel.
type channels struct{ outer, count, inner int }

// channelsOf splits a shape, whose rank is at least 2 if the channels come first.
func channelsOf(shape dense.Shape, first bool) channels {
	if len(shape) == 0 {
		return channels{1, 1, 1}
	}
	at := len(shape) - 1
	if first {
		at = 1
	}
	return channels{shape[:at].Len(), shape[at], shape[at+1:].Len()}
}

// population is the number of elements in each channel.
func (ch channels) population() int { return ch.outer * ch.inner }

func (ch channels) lines() (count, length int) {
	switch {
	case ch.count == 0 || ch.population() == 0:
		return 0, 1
	case ch.inner == 1:
		return ch.outer, ch.count
	}
	return ch.outer * ch.count, ch.inner
}

// A block is a range of elements that stays in the first-level cache, if its lines allow: whole pixels, or a part of
// one plane.
type block struct {
	from, to int
	channel  int // That of the plane, or allChannels.
}

const (
	allChannels = -1
	blockSize   = 2048
)

// blockRoom is the most elements that a block has.
func (ch channels) blockRoom() int { return max(blockSize, ch.count) }

// blocks covers the lines from lo to hi.
func (ch channels) blocks(lo, hi int, visit func(b block)) {
	if ch.inner == 1 {
		step := max(blockSize/ch.count, 1)
		for line := lo; line < hi; line += step {
			visit(block{line * ch.count, min(line+step, hi) * ch.count, allChannels})
		}
		return
	}
	for line := lo; line < hi; line++ {
		for from, end := line*ch.inner, (line+1)*ch.inner; from < end; from += blockSize {
			visit(block{from, min(from+blockSize, end), line % ch.count})
		}
	}
}

// overBlocks returns a runner that visits every block. cost is that of an element.
func (ch channels) overBlocks(cost int, visit func(c *ops.Call, b block)) ops.Runner {
	count, length := ch.lines()
	return ops.Parallel(count, cost*length, func(c *ops.Call, lo, hi int) {
		ch.blocks(lo, hi, func(b block) { visit(c, b) })
	})
}

// of returns the block's part of a float32 tensor.
func (b block) of(t *dense.Tensor) []float32 { return floats(t)[b.from:b.to] }

// scratch returns as many of the caller's own floats as the block has.
func (b block) scratch(c *ops.Call) []float32 { return c.Team.Scratch(c.Member, b.to-b.from) }

// apply combines each of the block's elements with its channel's operand.
func (b block) apply(op vec.Binary, dst, src, operands []float32) {
	if b.channel == allChannels {
		op.MatrixRow(dst, src, operands)
	} else {
		op.VectorScalar(dst, src, operands[b.channel])
	}
}

func (b block) scaleShift(dst, src, scale, shift []float32) {
	if b.channel == allChannels {
		vec.ScaleShift(dst, src, scale, shift)
	} else {
		b.apply(vec.Mul, dst, src, scale)
		b.apply(vec.Add, dst, dst, shift)
	}
}

// A term gives a block's values. It may write them to spare, which is as long as the block.
type term func(c *ops.Call, b block, spare []float32) []float32

// summer returns a function that sums a term over each channel. Its result is valid until its next call.
// The parts that threads take depend on the shape alone, and are joined in double precision.
// Several terms share one pass over memory, and their sums follow each other in the result.
func (ch channels) summer(terms ...term) func(c *ops.Call) []float64 {
	const mostParts, leastPart = 32, 1 << 15
	count, length := ch.lines()
	parts := max(min(mostParts, count, count*length/leastPart), 1)
	width := len(terms) * ch.count
	sums := make([]float64, parts*width)
	body := func(c *ops.Call, lo, hi int) {
		scratch := c.Team.Scratch(c.Member, ch.blockRoom()+ch.count)
		for part := lo; part < hi; part++ {
			ch.blocks(count*part/parts, count*(part+1)/parts, func(b block) {
				for i, value := range terms {
					b.addTo(sums[part*width+i*ch.count:], value(c, b, scratch[:b.to-b.from]), scratch[ch.blockRoom():])
				}
			})
		}
	}
	return func(c *ops.Call) []float64 {
		if clear(sums); count > 0 {
			c.For(parts, len(terms)*count*length/parts, body)
		}
		total := sums[:width]
		for part := 1; part < parts; part++ {
			for i, sum := range sums[part*width:][:width] {
				total[i] += sum
			}
		}
		return total
	}
}

// addTo adds the block's values to the sums of their channels. columns is spare, with a float for each channel.
func (b block) addTo(sums []float64, values, columns []float32) {
	if b.channel != allChannels {
		sums[b.channel] += float64(vec.Sum(values))
		return
	}
	vec.SumColumns(columns, values, len(values)/len(columns), len(columns))
	for i, sum := range columns {
		sums[i] += float64(sum)
	}
}

// firstInput is the term that is the op's first input itself.
func firstInput(c *ops.Call, b block, _ []float32) []float32 { return b.of(c.In[0]) }
