package gemm

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
)

// One call of the float64 kernel takes at most these. Its panel then stays in the first cache.
const doubleRows, doubleDepth = 24 * TileRows, 192

// DoublePlan is a [Plan] for float64, without packed weights, accumulation or an epilogue.
type DoublePlan struct {
	problem Problem
	width   int
	split   Split
	body    func(member, task int)

	team    *pool.Team
	a, b, c []float64
}

// NewDoublePlan prepares a problem whose depth is not zero.
func NewDoublePlan(problem Problem) *DoublePlan {
	p := &DoublePlan{problem: problem, width: problem.ISA.Traits().DoubleWidth}
	p.body = p.task
	return p
}

// Run computes c = a·b. It uses the scratch memory of the team's members.
func (p *DoublePlan) Run(team *pool.Team, c, a, b []float64) {
	q, items := &p.problem, 1
	for _, axis := range q.Batch {
		items *= axis.Size
	}
	// An element is as much work and memory as two of float32.
	p.split = NewSplit(items, q.Rows, 2*q.Depth, 2*q.Depth, q.Columns, p.width, team.Size())
	p.team, p.a, p.b, p.c = team, a, b, c
	team.For(p.split.Tasks, p.body)
	p.team, p.a, p.b, p.c = nil, nil, nil, nil
}

func (p *DoublePlan) task(member, task int) {
	q := &p.problem
	item, rows, columns := p.split.Task(task)
	a, b, c := Offsets(q.Batch, item)
	memory := p.team.Scratch(member, 2*(doubleDepth+doubleRows)*p.width)
	scratch := unsafe.Slice((*float64)(unsafe.Pointer(&memory[0])), len(memory)/2)
	for row := rows.From; row < rows.To; row += doubleRows {
		for column := columns.From; column < columns.To; column += p.width {
			p.panel(p.c[c+row*q.CRow+column:], p.a[a+row*q.ARow:], p.b[b+column*q.BColumn:], scratch,
				min(doubleRows, rows.To-row), min(p.width, columns.To-column))
		}
	}
}

// panel computes some rows of up to a panel's columns. The kernel takes only whole panels, so a narrow one is padded.
func (p *DoublePlan) panel(c, a, b, scratch []float64, rows, columns int) {
	q, whole := &p.problem, columns == p.width
	_, _ = a[(rows-1)*q.ARow+(q.Depth-1)*q.ADepth], b[(q.Depth-1)*q.BDepth+(columns-1)*q.BColumn]
	_ = c[(rows-1)*q.CRow+columns-1]
	right, sums := scratch[:doubleDepth*p.width], scratch[doubleDepth*p.width:]
	k := doubleCall{rows: rows, leftStep: 8 * q.ARow, depthStep: 8 * q.ADepth, output: &c[0], outputStep: 8 * q.CRow}
	if !whole {
		k.output, k.outputStep = &sums[0], 8*p.width
	}
	for from := 0; from < q.Depth; from += doubleDepth {
		k.left, k.depth, k.accumulate = &a[from*q.ADepth], min(doubleDepth, q.Depth-from), from
		if whole && q.BColumn == 1 && rows <= 3*TileRows {
			k.right, k.rightStep = &b[from*q.BDepth], 8*q.BDepth
		} else {
			p.pack(right[:k.depth*p.width], b[from*q.BDepth:], columns)
			k.right, k.rightStep = &right[0], 8*p.width
		}
		k.run(q.ISA)
	}
	for row := 0; !whole && row < rows; row++ {
		copy(c[row*q.CRow:][:columns], sums[row*p.width:])
	}
}

func (p *DoublePlan) pack(panel, b []float64, columns int) {
	if columns < p.width {
		clear(panel)
	}
	depthStride, columnStride := p.problem.BDepth, p.problem.BColumn
	for at := 0; len(panel) > 0; panel, at = panel[p.width:], at+depthStride {
		if columnStride == 1 {
			copy(panel[:columns], b[at:])
			continue
		}
		for column := range panel[:columns] {
			panel[column] = b[at+column*columnStride]
		}
	}
}

// doubleCall is the argument of the kernel that multiplies rows by one panel. Steps are in bytes.
type doubleCall struct {
	rows, depth         int
	left                *float64
	leftStep, depthStep int
	right               *float64
	rightStep           int
	output              *float64
	outputStep          int
	accumulate          int // If not zero, sums start from the output.
}

// doublePortable is the twin of the assembly.
func doublePortable(c *doubleCall) {
	at := func(p *float64, bytes int) *float64 { return (*float64)(unsafe.Add(unsafe.Pointer(p), bytes)) }
	width := simd.Portable.Traits().DoubleWidth
	for row := range c.rows {
		sums := unsafe.Slice(at(c.output, row*c.outputStep), width)
		if c.accumulate == 0 {
			clear(sums)
		}
		for k := range c.depth {
			factor := *at(c.left, row*c.leftStep+k*c.depthStep)
			for j, weight := range unsafe.Slice(at(c.right, k*c.rightStep), width) {
				sums[j] += factor * weight
			}
		}
	}
}
