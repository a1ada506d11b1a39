package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tenon-ml/tenon/tools/asmgen/neon"
)

// NEON's tiles multiply by single lanes of the left operand, so a row is loaded once for four steps. The largest has 24
// accumulators, 6 registers for the rows and 2 for weights.
//
// In place of a mask, the last vector is moved back until it ends with the columns. The lanes that then overlap go
// through the same sums, and so store the same results.

// lastVector holds the offset of a tile's last vector.
var lastVector = reg.RBP

// overlappingWidths has the widest first. Each takes the columns that are too many for the next.
var overlappingWidths = []tile{
	{rows: 1, vectors: 16, lanes: 4}, {rows: 3, vectors: 8, lanes: 4},
	{rows: tileRows, vectors: 4, lanes: 4}, {rows: tileRows, vectors: 3, lanes: 4},
	{rows: tileRows, vectors: 2, lanes: 4}, {rows: tileRows, vectors: 1, lanes: 4},
	{rows: tileRows, vectors: 2, lanes: 2}, {rows: tileRows, vectors: 1, lanes: 2},
	{rows: tileRows, vectors: 1, lanes: 1},
}

// requireColumns jumps away if the columns are too few for a tile, and otherwise sets lastVector.
func (p *panel) requireColumns(t tile, other LabelRef) {
	p.MOVQ(p.field("columns"), lastVector)
	p.CMPQ(lastVector, U8(max((t.vectors-1)*t.lanes+1, t.lanes)))
	p.JLT(other)
	p.SUBQ(U8(t.lanes), lastVector)
	p.SHLQ(U8(2), lastVector)
}

func (p *panel) moveLanes(lanes int, from, to Op) {
	map[int]func(...Op){1: p.VMOVSS, 2: p.VMOVSD, 4: p.VMOVUPS}[lanes](from, to)
}

func (p *panel) stepsByLane(t tile, count int) {
	for row, start := range rowStarts[:t.rows] {
		p.moveLanes(count, indexed(start, position, 1, 0), p.spare(t, row))
	}
	for k := range count {
		if t.vectors <= p.panelVectors && k%2 == 1 {
			p.fetchAhead(t)
		}
		for v := range t.vectors {
			source, weight := p.weight(v), p.spare(t, t.rows+v%2)
			if t.vectors <= p.panelVectors {
				source = p.column(t, weights, v)
			}
			p.moveLanes(t.lanes, source, weight)
			for row := range t.rows {
				neon.MultiplyLane(p.Context, p.sum(t, row, v), weight, p.spare(t, row), k)
			}
		}
		p.ADDQ(rowStep, weights)
	}
}
