package collective

import (
	"slices"
	"strconv"

	"github.com/tenon-ml/tenon/internal/dense"
)

// These decide the keys and the lengths of buffers, so they must be TensorFlow's.
const (
	chunkAlignment = 64
	largeChunk     = 4 << 20
)

// ring is an order of a group's members, as one of them sees it.
type ring struct {
	size, place    int
	previous, next int // Ranks in the group.
}

// ring returns the order in which each task's members begin at an offset, and are reversed if that is negative.
func (c *call) ring(offset int) ring {
	order := make([]int, 0, len(c.members))
	for _, ranks := range byTask(c.members) {
		start := offset % len(ranks)
		if offset < 0 {
			slices.Reverse(ranks)
			start = -start
		}
		order = append(append(order, ranks[start:]...), ranks[:start]...)
	}
	n, place := len(order), slices.Index(order, c.rank)
	return ring{n, place, order[(place+n-1)%n], order[(place+1)%n]}
}

// relay does a member's step in taking a chunk once round a ring, from the place start. The member there sends own.
// Each other one receives into chunk, calls arrived, and passes it on unless it is the last.
func (c *call) relay(r ring, pass, index, start int, own, chunk []byte, arrived func(last bool)) error {
	last := (r.place+1)%r.size == start
	if r.place != start {
		if err := c.take(r.previous, c.key(pass, index, (r.place+r.size-1)%r.size), chunk); err != nil {
			return err
		}
		if own = chunk; arrived != nil {
			arrived(last)
		}
	}
	if last {
		return nil
	}
	return c.give(r.next, c.key(pass, index, r.place), own)
}

// subdivisions returns the offsets of the rings of a reduction.
func (c *call) subdivisions() []int {
	if len(c.op.Subdivisions) > 0 {
		return c.op.Subdivisions
	}
	devices, rings := len(c.members)/len(byTask(c.members)), 1
	most, share := dense.MulSizes(c.op.RingsPerDevice, devices), len(c.op.Out.Bytes())/len(c.members)
	for rings < most && share/rings > largeChunk {
		rings++
	}
	offsets := make([]int, rings)
	for i := range offsets {
		if offsets[i] = i * max(devices/rings, 1); i%2 == 1 {
			offsets[i] = -offsets[i]
		}
	}
	return offsets
}

// reduce cuts the tensor into a chunk for each member and ring. Each goes round once to be merged, and once more to be
// handed out, so every member ends with the same bits.
func (c *call) reduce(offsets []int) error {
	op, n := c.op, len(c.members)
	if n == 1 || op.Out.Len() == 0 {
		op.Out.CopyFrom(op.In)
		return nil
	}
	rings := make([]ring, len(offsets))
	for i, offset := range offsets {
		rings[i] = c.ring(offset)
	}
	total, unit := op.Out.Len(), chunkAlignment/op.Out.DType().Size()
	length := ceilDiv(ceilDiv(total, n*len(rings)), unit) * unit
	return c.together(ceilDiv(total, length), func(index int) error {
		r, start := rings[index%len(rings)], index/len(rings)
		shape := dense.Shape{min(length, total-index*length)}
		own, chunk := op.In.Section(index*length, shape), op.Out.Section(index*length, shape)
		err := c.relay(r, 0, index, start, own.Bytes(), chunk.Bytes(), func(last bool) {
			if op.Merge.into(&chunk, &own); last && op.Divide {
				divide(&chunk, n)
			}
		})
		if err != nil {
			return err
		}
		return c.relay(r, 1, index, (start+n-1)%n, chunk.Bytes(), chunk.Bytes(), nil)
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// gather takes each member's tensor round the ring.
func (c *call) gather() error {
	own, all, r := c.op.In.Bytes(), c.op.Out.Bytes(), c.ring(0)
	if len(own) == 0 {
		return nil
	}
	copy(all[c.rank*len(own):], own)
	return c.together(r.size, func(rank int) error {
		return c.relay(r, 0, rank, rank, own, all[rank*len(own):][:len(own)], nil)
	})
}

// allToAll sends row i of the input to the member of rank i, and puts what that sends in row i of the output.
func (c *call) allToAll() error {
	n := len(c.members)
	row := func(t *dense.Tensor, i int) []byte {
		length := len(t.Bytes()) / n
		return t.Bytes()[i*length:][:length]
	}
	target := func(from int) []byte {
		if c.op.Rows != nil {
			from = c.op.Rows[from]
		}
		return row(c.op.Out, from)
	}
	key := func(from, to int) string { return c.prefix + strconv.Itoa(from) + strconv.Itoa(to) }
	return c.together(2*n, func(i int) error {
		switch other, sends := i/2, i%2 == 0; {
		case other == c.rank && sends:
			copy(target(other), row(c.op.In, other))
		case other == c.rank:
		case sends:
			return c.give(other, key(c.rank, other), row(c.op.In, other))
		default:
			return c.take(other, key(other, c.rank), target(other))
		}
		return nil
	})
}
