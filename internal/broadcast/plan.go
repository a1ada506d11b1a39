// Package broadcast walks operands that NumPy's rules stretch to one shape.
//
// A Plan is made once for a set of shapes. It merges neighbouring dimensions that every operand treats alike, and
// then cuts any range of the result into matrices, without state and without allocating.
package broadcast

import "github.com/tenon-ml/tenon/internal/dense"

// MaxOperands is the most operands that a Plan takes.
const MaxOperands = 3

// Offsets holds a number of elements for each operand.
type Offsets [MaxOperands]int

type axis struct {
	size int
	step Offsets // Zero for an operand that is stretched along the axis.
}

// Plan is the way through a result and its operands. It is safe for concurrent use.
type Plan struct {
	cols, rows axis
	outer      []axis // From the inside out.
}

// New returns the plan for operands whose known shapes all broadcast to result, which must not be empty.
func New(result dense.Shape, operands ...dense.Shape) *Plan {
	axes := make([]axis, 0, max(len(result), 2))
	lengths := Offsets{1, 1, 1}
	for back := 1; back <= len(result); back++ {
		next := axis{size: result[len(result)-back]}
		if next.size == 1 {
			continue
		}
		for i, shape := range operands {
			if back <= len(shape) && shape[len(shape)-back] != 1 {
				next.step[i] = lengths[i]
				lengths[i] *= next.size
			}
		}
		if last := len(axes) - 1; last >= 0 && axes[last].continuesAs(next) {
			axes[last].size *= next.size
		} else {
			axes = append(axes, next)
		}
	}
	for len(axes) < 2 {
		axes = append(axes, axis{size: 1})
	}
	return &Plan{cols: axes[0], rows: axes[1], outer: axes[2:]}
}

func (a axis) continuesAs(next axis) bool {
	for i, step := range a.step {
		if next.step[i] != step*a.size {
			return false
		}
	}
	return true
}

// Block is a run of the result, seen as a matrix. Its element [r,c] comes from operand i's element
// At[i] + r·RowStep[i] + c·ColStep[i]. A ColStep is 0 or 1. Where there are several rows, a RowStep is either 0 or
// the number of elements that the operand gives to a row.
type Block struct {
	Rows, Cols           int
	At, RowStep, ColStep Offsets
}

// Len returns the number of the result's elements in b.
func (b *Block) Len() int { return b.Rows * b.Cols }

// Block sets b to the largest block that begins at the result's element lo, and ends at hi or before.
func (p *Plan) Block(b *Block, lo, hi int) {
	b.At, b.RowStep, b.ColStep = Offsets{}, p.rows.step, p.cols.step
	rest, col := p.cols.advance(&b.At, lo)
	rest, row := p.rows.advance(&b.At, rest)
	for i := 0; rest > 0; i++ {
		rest, _ = p.outer[i].advance(&b.At, rest)
	}
	b.Rows, b.Cols = 1, min(p.cols.size-col, hi-lo)
	if b.Cols == p.cols.size {
		if b.Rows = p.rows.size - row; b.Len() > hi-lo {
			b.Rows = (hi - lo) / b.Cols
		}
	}
}

// advance splits a position into its index along a, by which it moves at, and the rest.
func (a *axis) advance(at *Offsets, position int) (rest, index int) {
	if position == 0 {
		return 0, 0
	}
	rest, index = position/a.size, position%a.size
	for i := range at {
		at[i] += index * a.step[i]
	}
	return rest, index
}
