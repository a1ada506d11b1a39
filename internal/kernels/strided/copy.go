// Package strided copies between regularly spaced parts of tensors, which is all that most data-movement ops do.
package strided

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// View places the cells of a box among a tensor's elements. A stride may be negative, and a source's may be zero.
type View struct {
	Offset  int
	Strides []int // Nil means all zero: every cell is the element at Offset.
}

// Whole returns the view of all of a tensor. Its strides are new, and may be modified.
func Whole(shape dense.Shape) View { return View{Strides: shape.Strides()} }

// Shifted returns v moved by some steps along an axis. The two share their strides.
func (v View) Shifted(axis, steps int) View { return View{v.Offset + steps*v.Strides[axis], v.Strides} }

// Flipped returns the view that runs backwards along an axis, from the cell that is `from` steps along it in v.
func (v View) Flipped(axis, from int) View {
	flipped := View{v.Offset + from*v.Strides[axis], slices.Clone(v.Strides)}
	flipped.Strides[axis] = -v.Strides[axis]
	return flipped
}

// axis is a dimension of a copy: its size, and its strides in the destination and the source.
type axis struct{ n, dst, src int }

// Copy is a planned copy of a box. It is for one goroutine at a time.
type Copy struct {
	to, from, size int
	// The work is tiles of height rows by width cols. The outer axes, innermost first, count planes of such tiles.
	rows, cols    axis
	height, width int
	outer         []axis
	tiles         int
	transposes    bool // Tiles are of 4-byte elements, with rows dense in the source and cols in the destination.

	// A copy of one tile has small, a short plain run has neither function, and any other copy has body.
	small    func(p *Copy, dst, src *dense.Tensor, from int)
	body     func(c *ops.Call, lo, hi int)
	dst, src *dense.Tensor // Set while body runs.
}

// Plan returns the copy of a box of the given sizes between two views, whose cells must not overlap.
func Plan(dtype dense.DType, box []int, dst, src View) *Copy {
	p := &Copy{to: dst.Offset, from: src.Offset, size: dense.Shape(box).Len()}
	if p.size == 0 {
		return p
	}
	axes := collapse(box, dst, src)
	if p.cols, p.rows = axes[0], axes[1]; p.contiguous() && p.size <= serialRun {
		return p
	}
	crosses := p.cols.dst == 1 && abs(p.cols.src) > 1
	if at := slices.IndexFunc(axes, func(a axis) bool { return a.src == 1 }); crosses && at > 0 {
		axes[1], axes[at] = axes[at], axes[1]
		p.rows, p.transposes = axes[1], dtype.Size() == 4 && p.cols.src > 0 && axes[1].dst > 0
	}
	p.outer = axes[2:]
	p.cutTiles(crosses)
	if p.tiles == 1 && !p.transposes {
		p.small = ops.BySize(dtype, copySmall[uint8], copySmall[uint16], copySmall[uint32], copySmall[uint64],
			copySmall[complex128], copySmall[string], copySmall[any])
		return p
	}
	p.body = ops.BySize(dtype, bodyOf[uint8], bodyOf[uint16], bodyOf[uint32], bodyOf[uint64], bodyOf[complex128],
		bodyOf[string], bodyOf[any])(p)
	return p
}

// serialRun is the longest plain run that is not worth threads.
const serialRun = 1 << 15

// collapse returns the fewest axes that describe the box, but at least two, by rising stride in the destination.
func collapse(box []int, dst, src View) []axis {
	axes := make([]axis, 0, len(box)+2)
	for i, n := range slices.Backward(box) {
		if n == 1 {
			continue
		}
		a := axis{n: n, dst: dst.Strides[i]}
		if src.Strides != nil {
			a.src = src.Strides[i]
		}
		axes = append(axes, a)
	}
	slices.SortStableFunc(axes, func(a, b axis) int { return cmp.Compare(abs(a.dst), abs(b.dst)) })
	merged := axes[:0]
	for _, a := range axes {
		if last := len(merged) - 1; last >= 0 &&
			a.dst == merged[last].n*merged[last].dst && a.src == merged[last].n*merged[last].src {
			merged[last].n *= a.n
		} else {
			merged = append(merged, a)
		}
	}
	for len(merged) < 2 {
		merged = append(merged, axis{1, 1, 1})
	}
	return merged
}

// cutTiles sizes the tiles. Those of a copy that reads across rows are near square, so that they stay in cache.
func (p *Copy) cutTiles(crosses bool) {
	const area, side = 1 << 12, 64
	p.width = min(p.cols.n, 2*area)
	if crosses {
		p.width = min(p.cols.n, max(side, area/p.rows.n))
	}
	p.height = min(p.rows.n, max(1, area/p.width))
	p.tiles = p.size / (p.rows.n * p.cols.n) * ceilDiv(p.rows.n, p.height) * ceilDiv(p.cols.n, p.width)
}

func (p *Copy) contiguous() bool { return p.cols == axis{p.size, 1, 1} }

// Fills reports whether the copy takes one run of the source, from start, to all of a destination of n elements.
func (p *Copy) Fills(n int) (start int, ok bool) { return p.from, p.size == n && p.contiguous() }

// Run copies, in parallel if that pays. It must not be called from the body of a Call.For.
func (p *Copy) Run(c *ops.Call, dst, src *dense.Tensor) { p.RunFrom(c, dst, src, p.from) }

// RunFrom is Run with another offset for the source's view.
func (p *Copy) RunFrom(c *ops.Call, dst, src *dense.Tensor, from int) {
	switch {
	case p.size == 0:
	case p.small != nil:
		p.small(p, dst, src, from)
	case p.body == nil:
		dense.Copy(dst, p.to, src, from, p.size)
	default:
		cost := p.height * p.width
		if p.cols.dst != 1 || p.cols.src != 1 && !p.transposes || p.width < shortRun {
			cost *= 4
		}
		planned := p.from
		p.dst, p.src, p.from = dst, src, from
		c.For(p.tiles, cost, p.body)
		p.dst, p.src, p.from = nil, nil, planned
	}
}

func abs(x int) int { return max(x, -x) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
