package elementwise

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Link is one op of a Chain: Unary if that is set, and otherwise Binary.
type Link struct {
	Unary    func(dst, src []float32)
	Binary   vec.Binary
	Operands [2]Source
	IsOutput bool // Its result is the chain's next output.
}

// Source names an operand of a link.
type Source struct {
	index    int
	isResult bool
}

// Input is an input of the chain.
func Input(i int) Source { return Source{index: i} }

// Result is the result of an earlier link.
func Result(link int) Source { return Source{link, true} }

// cover is how an operand covers a result that is seen as rows along its last axis.
type cover uint8

const (
	whole cover = iota
	oneNumber
	oneRow
	oneColumn
	irregular
)

// chainBlock is how many elements each link does at a time.
const chainBlock = 1024

func coverOf(result, operand dense.Shape) cover {
	switch {
	case !operand.Known():
		return irregular
	case operand.Len() == result.Len():
		return whole
	case operand.Len() == 1:
		return oneNumber
	}
	switch columns, last := result[len(result)-1], operand[len(operand)-1]; {
	case columns < narrowRow || columns > 4*chainBlock:
	case last == columns && operand.Len() == columns:
		return oneRow
	case last == 1 && operand.Len() == result.Len()/columns:
		return oneColumn
	}
	return irregular
}

// CanChain reports whether a binary op on operands of these shapes can be a link.
func CanChain(result, left, right dense.Shape) bool {
	a, b := coverOf(result, left), coverOf(result, right)
	return min(a, b) == whole && max(a, b) != irregular
}

// OnRows returns the function that applies an op that CanChain to some rows of its operands, and which of those are
// shared by all rows, and so are passed whole.
func OnRows(op vec.Binary, result, left, right dense.Shape) (apply func(dst, a, b []float32), shared [2]bool) {
	a, b := coverOf(result, left), coverOf(result, right)
	return func(dst, x, y []float32) { applyCovered(op, dst, x, y, a, b) },
		[2]bool{a == oneNumber || a == oneRow, b == oneNumber || b == oneRow}
}

// Chain returns the float32 kernel that runs the links block by block. All their results have one shape.
func Chain(shape dense.Shape, links []Link) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		for i := range s.NumOut() {
			s.Set(i, shape)
		}
		if s.Binding() {
			p := newChainPlan(s, shape, links)
			s.Bind(ops.Parallel(shape.Len()/p.unit, p.unit*len(links), p.run))
		}
		return nil
	}}
}

type chainPlan struct {
	links  []Link
	covers []cover // By input.
	// places tells where each link's result goes: to that output, or below zero to the scratch block -1-place.
	places      []int
	blocks      int
	unit, block int // Ranges are in units of elements: rows, if some input needs them.
}

func newChainPlan(s *ops.Shapes, shape dense.Shape, links []Link) *chainPlan {
	p := &chainPlan{links: links, unit: 1}
	for i := range s.NumIn() {
		if p.covers = append(p.covers, coverOf(shape, s.In(i))); p.covers[i] >= oneRow {
			p.unit = shape[len(shape)-1]
		}
	}
	p.block = max(chainBlock/p.unit, 1) * p.unit
	var free []int
	outputs := 0
	for i, link := range links {
		for j, from := range link.Operands {
			readLater := slices.ContainsFunc(links[i+1:], func(l Link) bool { return slices.Contains(l.Operands[:], from) })
			if from.isResult && p.places[from.index] < 0 && !readLater && (j == 0 || from != link.Operands[0]) {
				free = append(free, p.places[from.index])
			}
		}
		switch last := len(free) - 1; {
		case link.IsOutput:
			p.places = append(p.places, outputs)
			outputs++
		case last >= 0:
			p.places, free = append(p.places, free[last]), free[:last]
		default:
			p.blocks++
			p.places = append(p.places, -p.blocks)
		}
	}
	return p
}

func (p *chainPlan) run(c *ops.Call, first, last int) {
	scratch := c.Team.Scratch(c.Member, p.blocks*p.block)
	for lo, end := first*p.unit, last*p.unit; lo < end; lo += p.block {
		hi := min(lo+p.block, end)
		result := func(link int) []float32 {
			place := p.places[link]
			if place < 0 {
				return scratch[(-1-place)*p.block:][:hi-lo]
			}
			return floats(c.Out[place])[lo:hi]
		}
		operand := func(from Source) ([]float32, cover) {
			if from.isResult {
				return result(from.index), whole
			}
			switch data, how := floats(c.In[from.index]), p.covers[from.index]; how {
			case whole:
				return data[lo:hi], how
			case oneColumn:
				return data[lo/p.unit : hi/p.unit], how
			default:
				return data, how
			}
		}
		for i := range p.links {
			link := &p.links[i]
			a, left := operand(link.Operands[0])
			if link.Unary != nil {
				link.Unary(result(i), a)
				continue
			}
			b, right := operand(link.Operands[1])
			applyCovered(link.Binary, result(i), a, b, left, right)
		}
	}
}

func applyCovered(op vec.Binary, dst, a, b []float32, left, right cover) {
	switch {
	case left == right:
		op.Vectors(dst, a, b)
	case right == oneNumber:
		op.VectorScalar(dst, a, b[0])
	case left == oneNumber:
		op.ScalarVector(dst, a[0], b)
	case right == oneRow:
		op.MatrixRow(dst, a, b)
	case left == oneRow:
		op.RowMatrix(dst, a, b)
	case right == oneColumn:
		op.MatrixColumn(dst, a, b)
	default:
		op.ColumnMatrix(dst, a, b)
	}
}
