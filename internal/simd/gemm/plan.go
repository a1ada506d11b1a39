package gemm

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Axis is a dimension of a batch, with its stride in each operand. A stride of zero broadcasts.
type Axis struct{ Size, A, B, C int }

// Problem describes a batch of products C[Rows×Columns] = A[Rows×Depth]·B[Depth×Columns]. Strides count elements, and
// none is negative. The elements of a row of C are adjacent.
type Problem struct {
	ISA                  simd.ISA
	Rows, Depth, Columns int
	ARow, ADepth         int
	BDepth, BColumn      int  // Ignored if Packed.
	Packed               bool // Each matrix of B is in panels, and the batch's strides lead to their starts.
	CRow                 int
	Accumulate           bool   // The products are added to C.
	Batch                []Axis // Outermost first.
	// Pairing may be that of B, for one packed product that CanPair and doesn't accumulate, with an ADepth of 1.
	Pairing *Pairing
	Finite  func() bool // As in [Right].
}

// Dense returns the problem of one product of row-major matrices, on the active instruction set.
func Dense(rows, depth, columns int) Problem {
	return Problem{
		ISA: simd.Active(), Rows: rows, Depth: depth, Columns: columns,
		ARow: depth, ADepth: 1, BDepth: columns, BColumn: 1, CRow: columns,
	}
}

// Plan runs a Problem many times without allocating. It is for one goroutine at a time.
type Plan struct {
	Problem
	items   int
	threads int
	split   Split
	body    func(member, task int)
	scaled  []scaledRows // What each member's scratch memory holds.
	held    []copies     // By member.

	// The operands of the run in progress.
	team     *pool.Team
	a, b, c  []float32
	epilogue Epilogue
}

// copies says what a member's scratch memory holds from its earlier tasks of a run.
type copies struct {
	memory      *float32
	panelFloats int // Where the left operand begins.
	left, right part
	_           [64]byte // Members write theirs at once.
}

// part is some rows of A or columns of B, which begin at an offset. The zero value is none.
type part struct{ offset, count int }

// NewPlan prepares a problem.
func NewPlan(problem Problem) *Plan {
	p := &Plan{Problem: problem, items: 1}
	for _, axis := range p.Batch {
		p.items *= axis.Size
	}
	if p.body = p.task; p.Pairing != nil {
		p.body = p.pairedTask
	}
	return p
}

// Run computes c = e(a·b). It uses the scratch memory of the team's members, but not their shared memory.
func (p *Plan) Run(team *pool.Team, c, a, b []float32, e *Epilogue) {
	if p.threads != team.Size() {
		p.threads = team.Size()
		p.split = NewSplit(p.items, p.Rows, p.Depth, p.Depth, p.Columns, PanelWidth(p.ISA), p.threads)
		if p.Pairing != nil {
			p.split, p.scaled = pairedSplit(p.Rows, p.Depth, p.Columns, p.threads), make([]scaledRows, p.threads)
		}
		p.held = make([]copies, p.threads)
	}
	clear(p.scaled)
	p.team, p.a, p.b, p.c, p.epilogue = team, a, b, c, *e
	team.For(p.split.Tasks, p.body)
	p.team, p.a, p.b, p.c, p.epilogue = nil, nil, nil, nil, Epilogue{}
	clear(p.held)
}

// Offsets returns where an item of a batch starts in each operand.
func Offsets(batch []Axis, item int) (a, b, c int) {
	for i := len(batch) - 1; i >= 0; i-- {
		axis := &batch[i]
		index := item % axis.Size
		item /= axis.Size
		a, b, c = a+index*axis.A, b+index*axis.B, c+index*axis.C
	}
	return a, b, c
}

func (p *Plan) task(member, task int) {
	item, rows, columns := p.split.Task(task)
	a, b, c := Offsets(p.Batch, item)
	if p.takesDots() {
		p.dots(a, b, c, rows, columns)
		return
	}
	height := rows.Len()
	if p.gathersLeft() {
		height = blockRows(height, p.Depth)
	}
	for from := rows.From; from < rows.To; from += height {
		p.block(member, a+from*p.ARow, b, c+from*p.CRow, min(height, rows.To-from), columns)
	}
}

// takesDots reports whether to run vectors along the depth: one column would fill a single lane of a tile, and one or
// two rows would not pay for transposing B.
func (p *Plan) takesDots() bool {
	if p.Depth < 32 || p.ADepth != 1 || p.Accumulate {
		return false
	}
	if p.Packed {
		return p.Columns == 1
	}
	return p.BDepth == 1 && (p.Columns == 1 || p.Rows <= 2)
}

func (p *Plan) dots(a, b, c int, rows, columns Range) {
	for column := columns.From; column < columns.To; column++ {
		weights := p.b[b+column*p.BColumn:]
		for row := rows.From; row < rows.To; row++ {
			left := p.a[a+row*p.ARow:]
			need(left, p.Depth)
			p.c[c+row*p.CRow+column] = vec.Dot(left[:p.Depth], weights)
		}
	}
	e := p.epilogue.Skip(c, 0)
	Finish(p.ISA, &Output{Data: p.c[c:], Stride: p.CRow}, &e, rows, columns)
}

func (p *Plan) gathersLeft() bool { return p.ADepth != 1 && p.Depth > 1 }

// gathersRight reports whether to copy each panel of B before some rows use it. Strided rows crowd into a few sets of
// the cache, which matters only if they are read often.
func (p *Plan) gathersRight(rows int) bool {
	if p.Packed || p.Depth == 0 {
		return false
	}
	return p.BColumn != 1 && p.Columns > 1 || rows > 3*TileRows && p.BDepth > 2*PanelWidth(p.ISA)
}

// keepsRight reports whether to pack all of B once for several blocks of rows, which pays while it fits the cache.
func (p *Plan) keepsRight(rows int, columns Range) bool {
	return p.gathersRight(rows) && rows < p.Rows && columns.Len() == p.Columns &&
		p.Depth*p.Columns <= simd.FitCache(2*blockFloats)
}

// block computes some rows from the given starts of the operands, and first copies what the kernel can't read in place.
func (p *Plan) block(member, a, b, c, rows int, columns Range) {
	left := Left{Stride: p.ARow}
	right := Right{Depth: p.Depth, Columns: p.Columns, Packed: p.Packed, Stride: p.BDepth, Finite: p.Finite}
	if p.Depth > 0 {
		left.Data, right.Data = p.a[a:], p.b[b:]
	}
	width, panelFloats, leftFloats := PanelWidth(p.ISA), 0, 0
	keepsRight := p.keepsRight(rows, columns)
	if keepsRight {
		panelFloats = roundUp(p.Depth*p.Columns, 16)
	} else if p.gathersRight(rows) {
		panelFloats = roundUp(p.Depth*min(width, p.Columns), 16)
	}
	if p.gathersLeft() {
		leftFloats = rows * p.Depth
	}
	scratch := p.team.Scratch(member, panelFloats+leftFloats)
	held := &p.held[member]
	if len(scratch) > 0 && (held.memory != &scratch[0] || held.panelFloats != panelFloats) {
		*held = copies{memory: &scratch[0], panelFloats: panelFloats}
	}
	if leftFloats > 0 {
		if want := (part{a, rows}); held.left != want {
			gather(scratch[panelFloats:], left.Data, rows, p.Depth, p.ARow, p.ADepth)
			held.left = want
		}
		left = Left{Data: scratch[panelFloats:], Stride: p.Depth}
	}
	if keepsRight {
		layout := Layout{ISA: p.ISA, Depth: p.Depth, Columns: p.Columns, DepthStride: p.BDepth, ColumnStride: p.BColumn}
		if want := (part{b, p.Columns}); held.right != want {
			layout.Pack(scratch[:p.Depth*p.Columns], right.Data)
			held.right = want
		}
		right = layout.Matrix(scratch, 0)
	} else {
		held.right = part{}
	}
	out := Output{Data: p.c[c:], Stride: p.CRow, Accumulate: p.Accumulate}
	if panelFloats == 0 || keepsRight {
		e := p.epilogue.Skip(c, 0)
		Block(p.ISA, &out, &left, &right, &e, Range{0, rows}, columns)
		return
	}
	for column := columns.From; column < columns.To; column += width {
		n := min(width, columns.To-column)
		gather(scratch, right.Data[column*p.BColumn:], p.Depth, n, p.BDepth, p.BColumn)
		panel, e := Right{Data: scratch, Depth: p.Depth, Columns: n, Stride: n}, p.epilogue.Skip(c+column, column)
		out.Data = p.c[c+column:]
		Block(p.ISA, &out, &left, &panel, &e, Range{0, rows}, Range{0, n})
	}
}
